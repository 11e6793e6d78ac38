//! From a name whose objects may have been left wrong to what is to be done about it.

use std::sync::Arc;

use settle_converge::transition::Next;
use settle_converge::{StackContext, plan};
use settle_resources::Finding;
use settle_schema::{Map, Resource, Work};

use super::Stop;
use super::action::RunningAction;
use super::plan::Plan;
use crate::shared::Shared;

/// `late` is the work of which a call may have arrived after its claim had ended.
pub(super) async fn repair(
    worker: &Shared,
    context: &StackContext,
    name: &str,
    late: Option<Work>,
) -> Result<Plan, Stop> {
    let named = context.resources_named(&[name]).await?;
    let mut usable = Vec::new();
    if !named.iter().any(|resource| plan::has_worked(resource)) {
        for resource in named.iter().filter(|resource| plan::has_object(resource)) {
            let is_usable =
                compare(context, &mut resource.clone(), false).await? == Finding::Usable;
            usable.extend(is_usable.then_some(resource.id));
        }
    }
    let mut intent = plan::give_back(worker.engine.catalog(), &named, &usable)?;
    let current = named.iter().find(|resource| resource.current).cloned();
    if let (None, Some(late), Some(mut current)) = (&intent, late, current) {
        let kind = context.implementation(&current)?;
        intent = match late {
            Work::Suspend | Work::Resume => plan::redo_visit(&current, late),
            _ => {
                // Nobody has agreed to lose anything by a repair.
                let is_harmless = compare(context, &mut current, true).await? == Finding::Usable;
                is_harmless.then(|| plan::undo_drift(&current, &*kind)).flatten()
            }
        };
    }
    Ok(match intent {
        Some(intent) => Plan::Act(Box::new(RunningAction::begin(context, intent, None)?)),
        None => Plan::Report(Next::Pass),
    })
}

/// Compares a resource's object with the resource's own properties.
async fn compare(
    context: &StackContext,
    resource: &mut Arc<Resource>,
    observes: bool,
) -> Result<Finding, Stop> {
    let (id, kind) = (resource.id, context.implementation(resource)?);
    let mut own = Map::clone(&resource.properties);
    let named = std::slice::from_mut(resource);
    Ok(context.compare(named, &*kind, &mut own, observes, &[]).await?.of(id).clone())
}

//! From a name whose objects may have been left wrong to what is to be done about it.

use settle_converge::{StackContext, plan, transition::Next};
use settle_resources::Finding;
use settle_schema::{Map, Work};

use super::{Stop, action::Action, plan::Plan};
use crate::worker::Shared;

/// `late` is the work of which a call may have arrived after its claim had ended.
pub(super) async fn repair(
    worker: &Shared,
    context: &StackContext,
    name: &str,
    late: Option<Work>,
) -> Result<Plan, Stop> {
    let named = context.resources_named(&[name]).await?;
    let mut intent = plan::give_back(worker.engine.catalog(), &named)?;
    let current = named.iter().find(|resource| resource.current).cloned();
    if let (None, Some(late), Some(mut current)) = (&intent, late, current) {
        let kind = context.implementation(&current)?;
        intent = match late {
            Work::Suspend | Work::Resume => plan::redo_visit(&current, late),
            _ => {
                let mut wanted = Map::clone(&current.properties);
                let findings =
                    context.compare(vec![&mut current], &*kind, &mut wanted, true, &[]).await?;
                // Nobody has agreed to lose anything by a repair.
                let is_harmless = *findings.of(current.id) == Finding::Usable;
                is_harmless.then(|| plan::undo_drift(&current, &*kind)).flatten()
            }
        };
    }
    Ok(match intent {
        Some(intent) => Plan::Act(Box::new(Action::begin(context, intent, None)?)),
        None => Plan::Report(Next::Pass),
    })
}

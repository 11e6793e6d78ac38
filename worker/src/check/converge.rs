//! From a name in the template to what is to be done about it.

use std::sync::Arc;

use serde_json::Value;
use settle_converge::plan::{self, Findings, Intent, NextStep, Occasion, Target};
use settle_converge::transition::{Cause, Next};
use settle_converge::{Current, Detour, StackContext, instance};
use settle_resources::{Exported, Failure, lost};
use settle_schema::{Action, Hook, Map, Pause, Resource, ResourceId, SyncPoint, TraversalMode};

use super::Stop;
use super::action::RunningAction;
use super::plan::{Plan, lost, missing};
use crate::Stage;
use crate::shared::Shared;

pub(super) async fn converge(
    worker: &Shared,
    context: &StackContext,
    point: &SyncPoint,
    name: &str,
) -> Result<Plan, Stop> {
    let stack = context.record();
    if stack.traversal.id != point.traversal {
        // Superseded since it was claimed, and so dropped.
        return Err(Stop::Over);
    }
    let blueprint = context.blueprint().await?;
    let planned = blueprint.resources().get(name).ok_or_else(|| missing(point))?;
    let names: Vec<_> = planned.depends_on.iter().map(String::as_str).chain([name]).collect();
    let (mut known, mut others) = (Current::new(), Vec::new());
    for resource in context.resources_named(&names).await? {
        if resource.current {
            known.insert(resource.name.clone(), resource);
        } else if resource.name == name {
            others.push(resource);
        }
    }
    let Some(current) = known.remove(name) else { return Err(lost(context, point).await) };
    let mut requires: Vec<_> = known.values().map(|resource| resource.id).collect();
    requires.sort_unstable();

    let exported = context.exported(name).await?;
    if exported.as_ref().is_some_and(was_never_made) {
        return Ok(Plan::Report(Next::Pass));
    }
    worker.probe(Stage::Evaluate, point)?;
    let (options, properties) = context.definition(name, &mut known).await?;
    let hook = match (current.state.action, stack.state.action) {
        (Action::Init, Action::Create) => Some(Hook::PreCreate),
        (Action::Init, _) => None,
        _ => Some(Hook::PreUpdate),
    };
    if let Some(hook) = hook.filter(|it| point.pause == Pause::None && options.hooks.contains(it)) {
        return Ok(Plan::Report(Next::Pause(hook, current.id)));
    }
    let mut properties = properties?;
    let mut named = Vec::from_iter(std::iter::once(current).chain(others));
    let observes = stack.traversal.mode == TraversalMode::Observing;
    let kind = &*planned.implementation;
    // Before the comparison, which may refuse a resource that an import is to mend.
    if options.import_id.is_some() && exported.is_none() {
        let target =
            Target::new(&planned.type_name, kind, properties.clone().into(), options.clone());
        let target = Target { requires: requires.clone(), ..target };
        match context.to_import((name, &named), &target, point.traversal).await {
            Ok(None) => {}
            Ok(Some(record)) => {
                return Plan::of(context, Detour::Act(Intent::import(record).into()));
            }
            Err(failure) if failure.transient => return Err(failure.into()),
            Err(Failure { kind, message, .. }) => {
                return Ok(Plan::Report(Next::Refuse(Cause::new(kind, context.redact(message)))));
            }
        }
    }
    // A rollback returns to what its update was asked to replace.
    let (replace, restore) = match stack.traversal.mode {
        TraversalMode::RollingBack => (&[][..], &stack.traversal.replace[..]),
        _ => (&stack.traversal.replace[..], &[][..]),
    };
    let mut findings = match options.external_id {
        Some(_) => Findings::default(),
        None => context.compare(&mut named, kind, &mut properties, observes, replace).await?,
    };
    findings.restore(named.iter().filter(|own| restore.iter().any(|it| it.resource == own.id)));
    let occasion = match stack.traversal.mode {
        _ if point.must_replace => Occasion::NewObjectNeeded,
        TraversalMode::RollingBack => Occasion::Rollback,
        _ => Occasion::Update,
    };
    let target = Target::new(&planned.type_name, kind, properties.into(), options);
    let (target, current) = (Target { requires, findings, occasion, ..target }, &named[0]);
    let step = match exported {
        Some(exported) if target.options.external_id.is_none() => {
            let has_worked = kind.descriptor().holds_stack() || has_worked(&exported);
            let intent = adopt(current, target, &exported, has_worked)?;
            if !has_worked {
                return Ok(Plan::Report(Next::AdoptFailed(intent.resource.into())));
            }
            NextStep::Act(intent.into())
        }
        _ => {
            let decision = plan::decide(&named, target)?;
            let environment = &blueprint.source().environment;
            if let Err(refusal) =
                decision.check_restrictions(environment).and(decision.check_protection())
            {
                return Ok(Plan::Report(Next::Refuse(Cause::new(refusal.kind, refusal.message))));
            }
            for (how, resource) in decision.losses() {
                if let Some(cause) = context.missing_consent(how, &resource).await? {
                    return Ok(Plan::Report(Next::Refuse(cause)));
                }
            }
            if let Some(detour) = context.make_way(point, &decision).await? {
                return Plan::of(context, detour);
            }
            decision.into_step(current, ResourceId::generate())
        }
    };
    Ok(match step {
        NextStep::Keep(resource) => Plan::Report(Next::Keep(resource)),
        NextStep::Act(intent) => {
            Plan::Act(Box::new(RunningAction::begin(context, *intent, planned.template.clone())?))
        }
    })
}

fn has_worked(exported: &Value) -> bool {
    exported["action"] != "INIT"
        && (exported["action"] != "CREATE" || exported["status"] == "COMPLETE")
}

/// Whether its stack had failed before it had an object. Heat exports such a nested stack as `{}`.
fn was_never_made(exported: &Value) -> bool {
    let has_nothing = exported["resources"].is_null()
        && exported["resource_id"].as_str().is_none_or(str::is_empty);
    exported.as_object().is_some_and(Map::is_empty) || (has_nothing && !has_worked(exported))
}

/// The intent to take over what an export says of a resource.
fn adopt(
    current: &Resource,
    mut target: Target<'_>,
    exported: &Value,
    has_worked: bool,
) -> Result<Intent, Failure> {
    // A nested stack's export has the values that it was given.
    if let Some(given) = exported["environment"]["parameters"].as_object() {
        lost::reconcile(Arc::make_mut(&mut target.properties), &mut given.clone());
    }
    let implementation = target.implementation;
    let physical_id = exported["resource_id"].as_str().filter(|id| !id.is_empty());
    let members = exported["resources"].as_object();
    let physical_id = match (implementation.descriptor().holds_stack(), physical_id, members) {
        (true, _, Some(_)) => None,
        (false, Some(id), _) => Some(id.to_owned()),
        (false, None, _) if exported.is_object() && !implementation.descriptor().acts_outside() => {
            None
        }
        _ => return Err(Failure::new("Exception", "Resource ID was not provided.")),
    };
    let mut intent = plan::adopt(current.id, current, target, physical_id);
    let mut instance = instance(&intent.resource);
    let members: Vec<_> = members.into_iter().flat_map(Map::keys).cloned().collect();
    let data = exported["resource_data"].as_object().cloned().unwrap_or_default();
    let metadata = exported["metadata"].as_object();
    let exported = Exported { metadata, has_worked, ..Exported::new(&data, &members) };
    implementation.extensions().adoption.import(&mut instance, exported)?;
    (intent.resource.object.data, intent.resource.inbox) = (instance.data, instance.inbox);
    intent.resource.object.physical_id = instance.physical_id;
    Ok(intent)
}

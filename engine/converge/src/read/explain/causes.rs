//! The failures at the bottom of a failed stack.

use std::collections::HashSet;

use settle_resources::GENERATED;
use settle_schema::{Action, Event, FailureReason, Phase, Stack, Timestamp};
use settle_template::Position;

use super::advice::advice;
use crate::text::path;
use crate::{ANY_DEPTH, Engine, Error, EventFilter, ResourceFilter, Result, Retry};

/// The most that are told in full.
const MOST: usize = 20;

/// A failure that no other explains.
#[derive(Clone, Debug)]
pub struct RootCause {
    /// The failure. Its path starts at the root stack, and is empty if that itself is at fault.
    pub failure: FailureReason,
    /// The resource's type, if it is on record.
    pub type_name: Option<String>,
    /// Its physical id.
    pub physical_id: Option<String>,
    /// How many tries it had. Zero if that is not known.
    pub tries: u32,
    /// When it failed.
    pub time: Option<Timestamp>,
    /// The file and the place in it that define the resource, or else the group that holds it.
    pub place: Option<(String, Position)>,
    /// What to try next.
    pub advice: String,
}

impl RootCause {
    fn new(failure: FailureReason) -> Self {
        let (type_name, physical_id, tries, time, place, advice) = Default::default();
        Self { failure, type_name, physical_id, tries, time, place, advice }
    }
}

impl Engine {
    /// The first of them, and how many more there are.
    pub(super) async fn root_causes(&self, stack: &Stack) -> Result<(Vec<RootCause>, usize)> {
        let mut causes = Vec::new();
        if stack.state.action == Action::Rollback {
            causes.extend(self.cause_of_rollback(stack).await?.map(|cause| (cause, None)));
        }
        if stack.state.status.phase() != Phase::Complete {
            let failed = ResourceFilter {
                depth: ANY_DEPTH,
                phases: vec![Phase::Failed],
                ..Default::default()
            };
            let mut views = self.resources(stack, &failed).await?.items;
            // Those of earlier operations have been dealt with, or have not been reached.
            let began = stack.updated_at.unwrap_or(stack.created_at);
            views.retain(|view| view.resource.updated_at >= began);
            views.sort_by_key(|view| view.resource.updated_at);
            let holders: HashSet<_> =
                views.iter().flat_map(|view| prefixes(&view.stack_path)).collect();
            for view in &views {
                let (resource, outer) = (&view.resource, &view.stack_path);
                let own = [outer.as_slice(), std::slice::from_ref(&resource.name)].concat();
                let failure = resource.state.failure().filter(|_| !holders.contains(&own[..]));
                let Some(failure) = failure else { continue };
                let path = [outer.clone(), failure.path.clone()].concat();
                let is_own = path == own;
                let cause = RootCause {
                    type_name: is_own.then(|| resource.type_name.clone()),
                    physical_id: resource.object.physical_id.clone().filter(|_| is_own),
                    tries: if is_own { resource.tries } else { 0 },
                    time: Some(resource.updated_at),
                    ..RootCause::new(FailureReason { path, ..failure.clone() })
                };
                causes.push((cause, Some((resource.stack, resource.name.clone()))));
            }
        }
        // A resource that was refused its action keeps its state, and only its stack tells.
        if let Some(failure) = stack.state.failure() {
            let full = [path(stack), &failure.path].concat();
            if causes
                .iter()
                .all(|(cause, _)| !cause.failure.path.starts_with(&full) || failure.path.is_empty())
            {
                let resource = failure.path.first().map(|name| (stack.id, name.clone()));
                let cause = RootCause::new(FailureReason { path: full, ..failure.clone() });
                causes.insert(0, (cause, resource));
            }
        }

        let root = self.stack_by_id(stack.root, Retry::Brief).await?;
        let more = causes.len().saturating_sub(MOST);
        let mut told = Vec::new();
        for (mut cause, resource) in causes.into_iter().take(MOST) {
            if let Some((stack, name)) = resource {
                cause.place =
                    self.place_of(self.stack_by_id(stack, Retry::Brief).await?, name).await?;
            }
            told.push(RootCause { advice: advice(&root, &cause.failure), ..cause });
        }
        Ok((told, more))
    }

    async fn place_of(
        &self,
        mut stack: Stack,
        mut name: String,
    ) -> Result<Option<(String, Position)>> {
        while let Some(parent) =
            stack.parent.take().filter(|_| stack.definition.template_name.starts_with(GENERATED))
        {
            name = parent.path.last().cloned().unwrap_or_default();
            stack = self.stack_by_id(parent.stack, Retry::Brief).await?;
        }
        let template = match self.blueprint_of(&stack, Retry::Brief).await {
            Ok(blueprint) => blueprint.source().template.clone(),
            Err(Error::Template(_)) => return Ok(None),
            Err(error) => return Err(error),
        };
        Ok(template.resources.get(&name).map(|resource| (template.file.clone(), resource.position)))
    }

    /// A rollback removes what failed, so only the events tell. Each holder's failure comes after
    /// that of the resource within it.
    async fn cause_of_rollback(&self, stack: &Stack) -> Result<Option<RootCause>> {
        let failures = EventFilter {
            depth: ANY_DEPTH,
            phases: vec![Phase::Failed],
            newest_first: true,
            limit: Some(1000),
            ..EventFilter::default()
        };
        let events = self.events(stack, &failures).await?.items.into_iter();
        let is_own = |it: &Event| {
            it.stack == stack.id && it.resource.is_none() && it.action != Action::Rollback
        };
        let mut events = events.skip_while(|event| !is_own(event));
        let Some(mut deepest) = events.next() else { return Ok(None) };
        let (mut path, top) = (deepest.stack_path.clone(), deepest.stack_path.len());
        let told = deepest.reason.clone();
        for event in events.take_while(|event| !is_own(event)) {
            let Some(name) = event.resource.clone().filter(|_| event.stack_path == path) else {
                continue;
            };
            let deeper = [&path[top..], &[name]].concat();
            if names_resource(&told, &deeper) {
                path.extend(deeper.last().cloned());
                deepest = event;
            }
        }
        let Event { type_name, physical_id, action, reason, time, resource, .. } = deepest;
        // As `FailureReason` displays itself.
        let parts =
            reason.split_once(": ").and_then(|(kind, rest)| Some((kind, rest.split_once(": ")?.1)));
        let (kind, message) = parts.filter(|_| resource.is_some()).unwrap_or(("", &reason));
        let failure =
            FailureReason { kind: kind.to_owned(), path, message: message.to_owned(), action };
        let physical_id = physical_id.filter(|_| resource.is_some());
        Ok(Some(RootCause { type_name, physical_id, time: Some(time), ..RootCause::new(failure) }))
    }
}

/// Whether a stack's reason names the resource at this path, or one within it, after the failure's kind.
fn names_resource(reason: &str, path: &[String]) -> bool {
    let named = FailureReason::place(path);
    let rest = reason.splitn(3, ": ").nth(2).and_then(|rest| rest.strip_prefix(&named));
    rest.is_some_and(|rest| rest.starts_with(": ") || rest.starts_with(".resources"))
}

fn prefixes(path: &[String]) -> impl Iterator<Item = &[String]> {
    (1..=path.len()).map(|length| &path[..length])
}

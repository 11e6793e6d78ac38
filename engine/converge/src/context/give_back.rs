//! The next step in undoing a failed operation's hand-overs.
//!
//! A resource gets its claims back from a newcomer that has never worked, and from one whose update
//! has not completed. One that stays also gets them back from a newcomer that works, since nothing
//! else would do its work. A subnet or a server that was deleted to make way is made again with
//! another id, which then takes the place of the old one in the properties of those that follow.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use settle_resources::Failure;
use settle_schema::{
    HandOver, HandOverState, Key, Map, Ownership, Resource, SyncPoint, TraversalId, Work,
};

use super::{Detour, StackContext};
use crate::BoxResult;
use crate::plan::{self, Intent, Obstacle, claims_of, held_claims};
use crate::transition::Next;

impl StackContext {
    /// What the point that undoes the root's hand-overs does next.
    pub fn give_back<'a>(&'a self, point: &'a SyncPoint) -> BoxResult<'a, Detour, Failure> {
        Box::pin(async move {
            self.committed().await;
            let listed = self.stack_of_tree(point.root).await?.hand_overs;
            let mut last = listed.iter().rfind(|it| it.is_open());
            // An interface takes its port along, which then makes way first and must be back first.
            if let Some(resource) = last.map(|it| Key::Resource(it.resource)) {
                let requires = self
                    .read(&[resource])
                    .await?
                    .resources
                    .pop()
                    .map(|it| it.requires)
                    .unwrap_or_default();
                last = listed
                    .iter()
                    .rfind(|it| it.is_open() && requires.contains(&it.resource))
                    .or(last);
            }
            let close = |by: Option<&Resource>| {
                let successor = by.and_then(|it| it.object.physical_id.clone());
                Detour::Report(Next::GivenBack { resource: last.map(|it| it.resource), successor })
            };
            let Some(last) = last else { return Ok(close(None)) };
            let found = self.read(&[Key::Resource(last.resource)]).await?.resources.pop();
            let Some(mut resource) = found.filter(plan::has_object) else { return Ok(close(None)) };
            if resource.ownership == Ownership::Held {
                return Ok(close(Some(&resource)));
            }
            if let Some(release) = &resource.release
                && self.points_around(point).await?.can_await(release.point)
            {
                return Ok(Detour::wait(
                    release.point,
                    format!("the resource that {} has made way for", resource.name),
                    false,
                ));
            }
            let named = self.named_in(resource.stack, &resource.name).await?;
            if let Some(other) =
                plan::in_service(&named).filter(|it| it.id != resource.id && plan::has_worked(it))
            {
                return Ok(close(Some(other)));
            }
            let catalog = self.engine.catalog();
            if let Some((stack, name)) = &last.newcomer {
                for failed in self
                    .named_in(*stack, name)
                    .await?
                    .iter()
                    .filter(|it| it.id != resource.id && !plan::has_worked(it))
                {
                    let held = held_claims(catalog, failed);
                    if let Some(obstacle) =
                        Obstacle::of(failed, &held, &plan::declared_claims(catalog, failed))
                        && obstacle.check_retention(catalog, failed.retains_object()).is_ok()
                    {
                        return Ok(Detour::Act(obstacle.release().into()));
                    }
                }
            }
            follow_successors(&mut resource, &listed);
            // The tree is read once, and by then it has every newcomer of the operation.
            let (rivals, _) =
                self.holders_of(&claims_of(catalog, &resource), TraversalId(point.id.0)).await?;
            let mut first = None;
            for rival in rivals.into_iter().filter(|it| it.holder.id != resource.id) {
                let holder = &rival.holder;
                let had_it =
                    Obstacle::of(holder, &claims_of(catalog, holder), &rival.claims).is_some();
                let is_put_back = listed.iter().any(|it| it.resource == holder.id && !it.is_open());
                let gives = match (plan::has_worked(holder), had_it) {
                    (true, false) if is_put_back => continue,
                    (false, _) => rival.check_retention(catalog, holder.retains_object()).is_ok(),
                    // An operation has begun to go back to an earlier version of the same name.
                    (true, _) if named.iter().any(|it| it.id == holder.id) => {
                        rival.loss().is_none()
                    }
                    (true, false) => rival.loss().is_none(),
                    (true, true) => {
                        !resource.is_stale()
                            && holder.created_at >= last.since
                            && rival.loss().is_none()
                    }
                };
                if gives {
                    first = first.or(Some(rival));
                } else if resource.removed || rival.deletes(catalog) {
                    return Ok(close(
                        Some(&**holder).filter(|it| it.implementation == resource.implementation),
                    ));
                }
            }
            Ok(Detour::Act(
                first
                    .map_or_else(|| Intent::new(resource, Work::Reclaim, true), Obstacle::release)
                    .into(),
            ))
        })
    }

    async fn named_in(
        &self,
        stack: settle_schema::StackId,
        name: &str,
    ) -> crate::Result<Vec<Arc<Resource>>> {
        let named = self.read(&[Key::ResourcesNamed(stack, name.to_owned())]).await?.resources;
        named.iter().for_each(|resource| self.note(resource));
        Ok(named.into_iter().map(Arc::new).collect())
    }
}

/// Puts the id of each object's successor in the place of its own, among a resource's properties.
fn follow_successors(resource: &mut Resource, listed: &[HandOver]) {
    fn follow(value: &mut Value, successors: &HashMap<&String, &String>) {
        match value {
            Value::String(id) => {
                if let Some(new) = successors.get(&*id) {
                    id.clone_from(new);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| follow(item, successors)),
            Value::Object(map) => map.values_mut().for_each(|item| follow(item, successors)),
            _ => {}
        }
    }
    let successors = HashMap::from_iter(listed.iter().filter_map(|it| match &it.state {
        HandOverState::Closed { successor } => it.physical_id.as_ref().zip(successor.as_ref()),
        _ => None,
    }));
    for properties in resource.former_properties.iter_mut().chain([&mut resource.properties]) {
        Map::values_mut(Arc::make_mut(properties)).for_each(|value| follow(value, &successors));
    }
}

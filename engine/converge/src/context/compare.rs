//! Asking types about the objects that a name has, before anything is decided about them.

use std::sync::Arc;

use serde_json::Value;
use settle_resources::{
    Change, Context, Existing, Failure, Finding, Health, Instance, Observed, Provider, lost,
};
use settle_schema::{Map, Replacement, Resource};

use super::StackContext;
use crate::plan::{Findings, change, has_object, is_damaged};
use crate::{BoxResult, instance};

/// Refuses an `external_id` that names no working object.
pub async fn check_external(
    cx: &dyn Context,
    kind: &dyn Provider,
    instance: &Instance,
) -> Result<(), Failure> {
    match kind.extensions().observer.check(cx, instance).await? {
        Health::Broken(why) => {
            Err(Failure::new("StackValidationFailed", format!("Invalid external resource: {why}")))
        }
        Health::Healthy | Health::Unchecked => Ok(()),
    }
}

/// In how many properties two sets differ.
fn distance(held: &Map, wanted: &Map) -> usize {
    let dropped = held.keys().filter(|name| !wanted.contains_key(*name));
    dropped.count() + wanted.iter().filter(|(name, it)| held.get(*name) != Some(it)).count()
}

impl StackContext {
    /// Compares each resource of a name with the properties that the name is to have, and gives it
    /// their spelling where they mean the same. With `observes`, drift counts as a difference.
    /// One that the user has asked to `replace` can refuse nothing.
    pub fn compare<'a>(
        &'a self,
        named: &'a mut [Arc<Resource>],
        kind: &'a dyn Provider,
        wanted: &'a mut Map,
        observes: bool,
        replace: &'a [Replacement],
    ) -> BoxResult<'a, Findings, Failure> {
        Box::pin(async move {
            let mut findings = Findings::default();
            if self.stack.definition.had_owner_as_project_id
                && let Some(current) = named.iter().find(|it| it.current && has_object(it))
                && current.implementation == kind.descriptor().name
            {
                self.keep_owner_as_project_id(current, kind, wanted).await?;
            }
            // A definition that goes back after a failed replacement means the old object, even if the
            // new one could be changed to match.
            if let Some(new) = named.iter().find(|it| it.current).filter(|_| named.len() > 1) {
                let limit = distance(&new.properties, wanted);
                findings.restore(
                    named
                        .iter()
                        .filter(|it| distance(&it.properties, wanted) < limit && !is_damaged(it)),
                );
            }
            for resource in named {
                if resource.properties.values().chain(wanted.values()).any(lost::is_in) {
                    lost::reconcile(Arc::make_mut(&mut Arc::make_mut(resource).properties), wanted);
                }
                let is_to_replace = replace.iter().any(|it| it.resource == resource.id);
                findings.to_replace.extend(is_to_replace.then_some(resource.id));
                let observes = observes || resource.must_observe;
                if resource.must_observe {
                    Arc::make_mut(resource).must_observe = false;
                }
                if !has_object(resource) || resource.options.external_id.is_some() {
                    continue;
                }
                if observes && !self.observe(Arc::make_mut(resource)).await? {
                    findings.compared.push((resource.id, Finding::Gone));
                } else if resource.implementation == kind.descriptor().name
                    && (kind.descriptor().acts_outside() || kind.descriptor().plugin.is_some())
                    && !resource.is_marked_unhealthy()
                    && !is_to_replace
                    && change(resource, kind, wanted) != Ok(Change::None)
                {
                    let finding = match self.compare_one(resource, kind, wanted).await {
                        // One that awaits clean-up is only a candidate, and refuses nothing.
                        Err(refusal) if !refusal.transient && !resource.current => Finding::Gone,
                        outcome => outcome?,
                    };
                    findings.compared.push((resource.id, finding));
                }
            }
            Ok(findings)
        })
    }

    /// Leaves a resource the owner's name where it was made with that for `OS::project_id`, if the
    /// project's real id would cost it its object or its contents.
    async fn keep_owner_as_project_id(
        &self,
        current: &Arc<Resource>,
        kind: &dyn Provider,
        wanted: &mut Map,
    ) -> Result<(), Failure> {
        let (id, owner) = (self.stack.project_id(), &self.stack.project);
        let mut as_made = wanted.clone();
        for (name, value) in &mut as_made {
            let is_corrected = |held: &&Value| {
                value.to_string().replace(id, owner).as_str() == held.to_string().as_str()
            };
            if let Some(held) = current.properties.get(name).filter(is_corrected) {
                value.clone_from(held);
            }
        }
        if as_made == *wanted || change(current, kind, &as_made) == Ok(Change::Replace) {
            return Ok(());
        }
        let mut trial = current.clone();
        let finding = match self.compare_one(&mut trial, kind, wanted).await {
            Err(failure) if failure.transient => return Err(failure),
            outcome => outcome,
        };
        let in_place = matches!(change(&trial, kind, wanted), Ok(Change::None | Change::InPlace));
        if !in_place || matches!(finding, Err(_) | Ok(Finding::Erased(_))) {
            *wanted = as_made;
        }
        Ok(())
    }

    async fn compare_one(
        &self,
        resource: &mut Arc<Resource>,
        kind: &dyn Provider,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        self.committed().await;
        let mut held = Existing {
            instance: instance(resource),
            former_properties: resource.former_properties.clone(),
            failed: is_damaged(resource),
            is_busy: resource.state.is_in_progress(),
        };
        let observer = kind.extensions().observer;
        let finding = observer.compare(self, &mut held, wanted).await?;
        let resource = Arc::make_mut(resource);
        resource.properties = held.instance.properties;
        resource.object.data = held.instance.data;
        resource.former_properties = held.former_properties;
        if matches!(finding, Finding::Exchanged { .. })
            && let Some(owner) = self.owner_elsewhere(resource).await?
        {
            return Err(Failure::invalid(format!(
                "its new provider has an object with the same id, but {owner}"
            )));
        }
        Ok(finding)
    }

    /// Adds what the cloud shows to the properties that the object may have, unless that is nothing
    /// new. False if the object is gone.
    pub fn observe<'a>(&'a self, resource: &'a mut Resource) -> BoxResult<'a, bool, Failure> {
        Box::pin(async move {
            if !has_object(resource) || resource.options.external_id.is_some() {
                return Ok(true);
            }
            self.committed().await;
            let (kind, instance) = (self.implementation(resource)?, instance(resource));
            let Observed::Differs(drift) =
                kind.extensions().observer.observe(self, &instance).await?
            else {
                return Ok(false);
            };
            if !drift.is_empty() {
                let mut real = Arc::unwrap_or_clone(instance.properties);
                for (name, value) in drift {
                    match value {
                        Value::Null => real.shift_remove(&name),
                        value => real.insert(name, value),
                    };
                }
                resource.former_properties.push(real.into());
            }
            Ok(true)
        })
    }
}

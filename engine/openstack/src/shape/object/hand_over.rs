//! How an [`Object`] gives up its claims, and takes them back.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Claim, Context, Fields, Goal, HandOver, Instance, Result, Run, Step};
use settle_template::python;

use super::owner::wait_if_busy;
use super::{Api, Object};
use crate::claims;
use crate::client::lookup::unless_missing;
use crate::shape::RELEASED;
use crate::shape::steps::{forget_attributes, note, noted, physical_id};

/// Notes that the object is being made again, and that it has been.
const REMAKING: &str = "remaking";
const REMADE: &str = "remade";

impl Object {
    fn own_claims(&self, instance: &Instance) -> Vec<Claim> {
        let mut claims = self.hooks.claims(instance);
        // An object whose name is made up meets no other.
        let is_nameless =
            |key: &&str| matches!(*key, "name" | "id") && instance.property(key).is_unset();
        if !self.exclusive.is_empty() && !self.exclusive.iter().any(is_nameless) {
            let given = self.exclusive.iter().filter(|key| instance.property(key).is_set());
            let given =
                Vec::from_iter(given.map(|key| {
                    format!("{key} {}", python::to_text(instance.property(key).value()))
                }));
            let claim = claims::name(&format!(
                "the {} with {}",
                self.collection.one.replace('_', " "),
                given.join(", ")
            ));
            // A part can be made again just as it was.
            let is_remade = self.descriptor.is_part && self.descriptor.release_deletes;
            claims.push(Claim { deletes: !is_remade, ..claim.identifying() });
        }
        claims.extend(self.name_claim(&*instance.properties));
        // Only of a holder of some claim is it asked what blocks its delete.
        let id = instance.physical_id.as_ref().filter(|_| self.hooks.may_refuse_delete(instance));
        claims.extend(id.map(|id| Claim::new(format!("the {} {id}", self.collection.one))));
        claims
    }

    fn name_claim(&self, given: &impl Fields) -> Option<Claim> {
        let name = given.field("name").text().filter(|_| self.has_unique_name)?;
        let domain = given.field("domain").text().or(given.field("domain_id").text());
        let within = domain.map(|domain| format!(" in the domain {domain}")).unwrap_or_default();
        let what = self.collection.one.replace('_', " ");
        Some(claims::name(&format!("the {what} name {name}{within}")).identifying())
    }

    fn is_always_deleted_by_release(&self) -> bool {
        self.descriptor.release_deletes && !self.has_unique_name
    }
}

impl Api<'_> {
    /// Whether this release is one that deletes the object.
    pub(crate) fn is_deleted_by(&self, release: &Run) -> bool {
        self.kind.is_always_deleted_by_release() || release.claims.iter().any(|claim| claim.deletes)
    }
}

#[async_trait]
impl HandOver for Object {
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        claims::on_record(&self.descriptor, instance, |it| self.own_claims(it))
    }

    async fn needs(&self, cx: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        let Some(api) = unless_missing(Api::new(self, cx, &run.instance).await)? else {
            return Ok(Vec::new());
        };
        let mut needs =
            claims::declared(&self.descriptor, &api.cloud, run, |it| self.own_claims(it)).await?;
        needs.extend(self.hooks.needs(&api, run).await?);
        Ok(needs)
    }

    async fn blockers(&self, cx: &dyn Context, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        match unless_missing(Api::new(self, cx, &run.instance).await)? {
            Some(api) if run.instance.physical_id.is_some() => {
                if goal == Goal::Delete || (goal == Goal::Release && api.is_deleted_by(run)) {
                    self.hooks.check_deletable(&api, &physical_id(&run.instance)?).await?;
                }
                self.hooks.blockers(&api, run, goal).await
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.give_up(cx, run).await;
        wait_if_busy(run, step)
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.take_back(cx, run).await;
        wait_if_busy(run, step)
    }
}

impl Object {
    async fn give_up(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.physical_id.is_none() || run.instance.data.contains_key(RELEASED) {
            return Ok(Step::Done);
        }
        let api = Api::new(self, cx, &run.instance).await?;
        if self.has_unique_name
            && let Some(object) = api.show(&run.instance).await?
            && self.name_claim(&object).is_some_and(|name| run.gives_up(&name))
        {
            let name = format!("settle-{}-released", run.instance.id);
            api.put(&physical_id(&run.instance)?, json!({"name": name})).await?;
        }
        let step = self.hooks.release(&api, run).await?;
        if step == Step::Done && api.is_deleted_by(run) {
            run.instance.data.insert(RELEASED.to_owned(), true.into());
        }
        Ok(step)
    }

    async fn take_back(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let api = Api::new(self, cx, &run.instance).await?;
        if self.is_always_deleted_by_release() {
            return api.create_again(run).await;
        }
        let object = api.show(&run.instance).await?;
        let object = match object.filter(|_| !noted(run, REMAKING) || noted(run, REMADE)) {
            Some(object) => object,
            None => {
                note(run, REMAKING);
                let step = api.create_again(run).await?;
                if step != Step::Done {
                    return Ok(step);
                }
                note(run, REMADE);
                api.existing(&run.instance).await?
            }
        };
        let name = run.property("name").value().clone();
        if self.has_unique_name && object.field("name").value() != &name {
            api.put(&physical_id(&run.instance)?, json!({"name": name})).await?;
        }
        forget_attributes(run);
        self.hooks.reclaim(&api, run, &object).await
    }
}

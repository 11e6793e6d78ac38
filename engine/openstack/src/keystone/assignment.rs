//! `OS::Keystone::UserRoleAssignment` and `OS::Keystone::GroupRoleAssignment`.
//!
//! A role that its user or group had before the resource asked for it is never taken away.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Field, Fields, Instance, Observed, Provider, Result, Run, Step,
};
use settle_template::Map;

use super::grants::{self, Actor, Grants};
use crate::client::lookup::unless_missing;
use crate::client::{Cloud, Collection, KEYSTONE};
use crate::shape::link::{Link, link};
use crate::shape::steps::all_properties;

/// The key, in the resource's data, of a map from each role that it has asked for, in words, to
/// whether that was there first. A stored name.
const PREEXISTING: &str = "preexisting";

pub(super) fn resource_type(
    key: &'static str,
    title: &str,
    among: Collection,
) -> Arc<dyn Provider> {
    let name = format!("OS::Keystone::{title}RoleAssignment");
    let descriptor = Descriptor::new(name, format!("Roles for a {key} that exists."))
        .properties([
            among.property(key).about(format!("The {key}.")).required().updatable(),
            grants::roles(),
        ])
        .role("admin");
    link(KEYSTONE, descriptor.part(), Assignment(among))
}

struct Assignment(Collection);

impl Assignment {
    async fn actor_id(&self, cloud: &Cloud, properties: &Map) -> Result<String> {
        self.0.resolve(cloud, properties.field(self.0.one).str()).await
    }

    fn actor<'a>(&self, id: &'a str) -> Actor<'a> {
        Actor { among: self.0, id }
    }

    /// Takes away what the resource has given by these properties, but for what `stays` claims.
    async fn take(&self, cloud: &Cloud, run: &Run, held: &Map, stays: &[Claim]) -> Result<()> {
        let Some(id) = unless_missing(self.actor_id(cloud, held).await)? else { return Ok(()) };
        let (actor, mut grants) = (self.actor(&id), grants::given(cloud, [held]).await?);
        grants.retain(|grant| {
            let claim = actor.claim(grant);
            run.instance.data.field(PREEXISTING).field(&claim.what).is_unset()
                && !stays.contains(&claim)
        });
        actor.take(cloud, &grants).await
    }

    async fn held(&self, cloud: &Cloud, instance: &Instance) -> Result<Grants> {
        self.actor(&self.actor_id(cloud, &instance.properties).await?).roles(cloud).await
    }
}

#[async_trait]
impl Link for Assignment {
    const NOUN: &'static str = "role assignment";

    fn validate(&self, given: Field<'_>) -> Result<()> {
        grants::validate(given)
    }

    async fn id(&self, _: &Cloud, instance: &Instance) -> Result<String> {
        Ok(instance.id.clone())
    }

    async fn exists(&self, cloud: &Cloud, instance: &Instance) -> Result<bool> {
        Ok(self.observe(cloud, instance).await? == Observed::Differs(Map::new()))
    }

    async fn reserve(&self, cloud: &Cloud, instance: &mut Instance, is_new: bool) -> Result<()> {
        let (id, held) =
            (self.actor_id(cloud, &instance.properties).await?, self.held(cloud, instance).await?);
        let known = instance.data.field(PREEXISTING).value().as_object().filter(|_| !is_new);
        let mut known = known.cloned().unwrap_or_default();
        for grant in grants::wanted(cloud, &instance.properties).await? {
            known.entry(self.actor(&id).claim(&grant).what).or_insert(held.contains(&grant).into());
        }
        instance.data.insert(PREEXISTING.to_owned(), known.into());
        Ok(())
    }

    /// An adopted resource has given all that it names.
    fn adopt(&self, instance: &mut Instance) {
        let given = self.claims(instance).into_iter().map(|claim| (claim.what, json!(false)));
        instance.data.insert(PREEXISTING.to_owned(), given.collect());
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let id = self.actor_id(cloud, &run.instance.properties).await?;
        let (actor, wanted) =
            (self.actor(&id), grants::wanted(cloud, &run.instance.properties).await?);
        actor.give(cloud, &wanted).await?;
        let stays = Vec::from_iter(wanted.iter().map(|grant| actor.claim(grant)));
        for former in &run.former_properties {
            self.take(cloud, run, former, &stays).await?;
        }
        if let Some(known) =
            run.instance.data.get_mut(PREEXISTING).and_then(|it| it.as_object_mut())
        {
            known.retain(|what, _| stays.iter().any(|claim| claim.what == *what));
        }
        Ok(Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, run: &mut Run, _: &Map) -> Result<Step> {
        for held in all_properties(run) {
            self.take(cloud, run, &held, &[]).await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let actor = self.actor(instance.property(self.0.one).str());
        grants::written(&instance.properties)
            .iter()
            .map(|it| actor.claim(it).identifying())
            .collect()
    }

    async fn observe(&self, cloud: &Cloud, instance: &Instance) -> Result<Observed> {
        let Some(held) = unless_missing(self.held(cloud, instance).await)? else {
            return Ok(Observed::Gone);
        };
        grants::drift(cloud, &instance.properties, &held).await.map(Observed::Differs)
    }
}

//! `OS::Keystone::User`, `OS::Keystone::Group` and `OS::Keystone::Role`.

use async_trait::async_trait;
use settle_resources::{
    Claim, Descriptor, Field, Instance, Property, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value};

use super::grants::{self, Actor, GROUPS, ROLES};
use crate::client::Collection;
use crate::properties::{description, enabled, name};
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::{is_due, physical_id};

pub(super) fn user() -> Object {
    let descriptor = Descriptor::new("OS::Keystone::User", "Someone or something that logs in.")
        .properties([
            name(),
            description().default(""),
            enabled(),
            super::domain(),
            Property::string("email").about("Its address for mail.").updatable(),
            Property::string("password").about("Its password.").updatable(),
            Collection::PROJECTS
                .property("default_project")
                .about("The project of a login that names none.")
                .updatable(),
            Property::list_of(GROUPS, Collection::GROUPS.property(""))
                .about("The groups that it is in.")
                .unordered()
                .updatable(),
            grants::roles(),
        ])
        .attributes([
            ("name", "Its name."),
            ("domain_id", "The id of its domain."),
            ("default_project_id", "The id of its default project."),
            ("enabled", "Whether it may log in."),
            ("password_expires_at", "When its password ends."),
        ])
        .secrets(SecretFlow::default().password("password"))
        .role("admin");
    actor(Collection::USERS, descriptor)
        .rename("default_project", "default_project_id")
        .clear("default_project", Value::Null)
        .clear("email", Value::Null)
        .live(["password_expires_at"])
}

pub(super) fn group() -> Object {
    let descriptor = Descriptor::new("OS::Keystone::Group", "Users who share roles.")
        .properties([name(), description().default(""), super::domain(), grants::roles()])
        .role("admin");
    actor(Collection::GROUPS, descriptor)
}

fn actor(among: Collection, descriptor: Descriptor) -> Object {
    Object::new(among, descriptor)
        .rename("domain", "domain_id")
        .clear("description", "")
        .apart([ROLES, GROUPS])
        .uniquely_named()
        .hooks(Grantee(among))
}

struct Grantee(Collection);

impl Grantee {
    fn actor<'a>(&self, id: &'a str) -> Actor<'a> {
        Actor { among: self.0, id }
    }
}

#[async_trait]
impl Hooks for Grantee {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        grants::validate(given)
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        super::proof(run)
    }

    fn adjust(&self, body: &mut Map, run: &Run, _: Option<&Value>) -> Result<()> {
        super::shorten_name(body, run);
        Ok(())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        super::marked_namesakes(api, run).await
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, _: &mut Value) -> Result<Step> {
        if is_due(run, ROLES) || is_due(run, GROUPS) {
            let (id, cloud) = (physical_id(&run.instance)?, &api.cloud);
            let wanted = grants::wanted(cloud, &run.instance.properties).await?;
            let former = Vec::from_iter(run.former_properties.iter().map(|it| &**it));
            let former = grants::given(cloud, former).await?;
            self.actor(&id).give(cloud, &wanted).await?;
            self.actor(&id).take(cloud, &(&former - &wanted)).await?;
        }
        Ok(Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let held = self.actor(&physical_id(instance)?).held(&api.cloud).await?;
        let mut drift = api.drift(instance, it).await?;
        drift.extend(grants::drift(&api.cloud, &instance.properties, &held).await?);
        Ok(drift)
    }

    async fn undeclared(
        &self,
        api: &Api<'_>,
        instance: &Instance,
        _: &Value,
    ) -> Result<Vec<Claim>> {
        let id = physical_id(instance)?;
        let (actor, given) =
            (self.actor(&id), grants::given(&api.cloud, [&*instance.properties]).await?);
        Ok(actor.held(&api.cloud).await?.difference(&given).map(|it| actor.claim(it)).collect())
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let Some(id) = &instance.physical_id else { return Vec::new() };
        grants::written(&instance.properties).iter().map(|it| self.actor(id).claim(it)).collect()
    }

    async fn needs(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Claim>> {
        let (Some(id), false) = (
            &run.instance.physical_id,
            run.property(ROLES).has_unknown() || run.property(GROUPS).has_unknown(),
        ) else {
            return Ok(Vec::new());
        };
        let grants = grants::given(&api.cloud, [&*run.instance.properties]).await?;
        Ok(grants.iter().map(|it| self.actor(id).claim(it)).collect())
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        let asked = self.actor(&id).asked_of(&api.cloud, run).await?;
        self.actor(&id).take(&api.cloud, &asked).await.map(|()| Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, _: &Value) -> Result<Step> {
        let given = grants::given(&api.cloud, [&*run.instance.properties]).await?;
        self.actor(&physical_id(&run.instance)?).give(&api.cloud, &given).await.map(|()| Step::Done)
    }
}

pub(super) fn role() -> Object {
    let descriptor =
        Descriptor::new("OS::Keystone::Role", "What services' policies give rights to.")
            .properties([
                name(),
                Collection::DOMAINS
                    .property("domain")
                    .about("The one domain that knows it. By default, all do."),
            ])
            .role("admin");
    Object::new(Collection::ROLES, descriptor)
        .rename("domain", "domain_id")
        .uniquely_named()
        .hooks(Role)
}

struct Role;

#[async_trait]
impl Hooks for Role {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        super::proof(run)
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        super::marked_namesakes(api, run).await
    }
}

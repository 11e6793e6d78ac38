//! `OS::Keystone::Domain` and `OS::Keystone::Project`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Fields, Result, Run, Step};
use settle_template::{Map, Value};

use crate::client::lookup::pluck;
use crate::client::{Collection, NEUTRON};
use crate::properties::{description, enabled, name, tags};
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::physical_id;

pub(super) fn domain() -> Object {
    let descriptor =
        Descriptor::new("OS::Keystone::Domain", "A set of projects, users and groups.")
            .properties([name(), description(), enabled()])
            .role("admin");
    Object::new(Collection::DOMAINS, descriptor)
        .clear("description", "")
        .uniquely_named()
        .holds_all(Collection::PROJECTS, "domain_id")
        .holds_all(Collection::USERS, "domain_id")
        .holds_all(Collection::GROUPS, "domain_id")
        .holds_all(Collection::ROLES, "domain_id")
        .hooks(Tenancy)
}

pub(super) fn project() -> Object {
    let descriptor = Descriptor::new("OS::Keystone::Project", "The owner of a cloud's objects.")
        .properties([
            name(),
            description().default(""),
            enabled(),
            super::domain(),
            Collection::PROJECTS
                .property("parent")
                .about("The project that it is under.")
                .any_if_absent(),
            tags().default(json!([])),
        ])
        .attributes([
            ("name", "Its name."),
            ("domain_id", "The id of its domain."),
            ("parent_id", "The id of the project, or else the domain, that it is under."),
            ("enabled", "Whether it is in use."),
            ("is_domain", "Whether it acts as a domain."),
        ])
        .role("admin");
    Object::new(Collection::PROJECTS, descriptor)
        .rename("domain", "domain_id")
        .rename("parent", "parent_id")
        .clear("description", "")
        .uniquely_named()
        .hooks(Tenancy)
}

struct Tenancy;

#[async_trait]
impl Hooks for Tenancy {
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

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        let Some(object) = api.get(&id).await? else { return Ok(Step::Done) };
        if api.collection() == Collection::PROJECTS {
            delete_default_group(api, &id).await?;
        } else if object.field("enabled").is_set() {
            // Keystone deletes no domain that is in use.
            api.put(&id, json!({"enabled": false})).await?;
        }
        api.delete(run).await
    }
}

/// Neutron gives each project a security group unasked, which would outlive the project. One that a
/// port still has stays with that port.
async fn delete_default_group(api: &Api<'_>, project: &str) -> Result<()> {
    let call =
        api.cloud.get(NEUTRON, Collection::SECURITY_GROUPS.path).query("project_id", project);
    let mut groups = match Collection::SECURITY_GROUPS.filter(call, "name", &"default".into()).await
    {
        Err(failure) if failure.kind == "EndpointNotFound" => return Ok(()),
        groups => groups?,
    };
    groups.retain(|group| group["project_id"] == project);
    for id in pluck(&groups, "id") {
        match api
            .cloud
            .delete(NEUTRON, &Collection::SECURITY_GROUPS.at(&[id]))
            .send_if_present()
            .await
        {
            Err(failure) if failure.kind != "Conflict" => return Err(failure),
            _ => {}
        }
    }
    Ok(())
}

//! Keystone's types, which are all for administrators.
//!
//! The marker is the description, until the id is stored.

mod assignment;
mod catalog;
mod grants;
mod identity;
mod tenancy;

use std::sync::Arc;

use reqwest::Method;
use settle_resources::{Fields, Property, Provider, Result, Run};
use settle_template::{Map, Value};

use crate::client::Collection;
use crate::shape::object::{Api, Proof};
use crate::shape::steps::generated_name;

/// The longest name of a project, a domain or a group.
const MAX_NAME_CHARS: usize = 64;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        assignment::resource_type("user", "User", Collection::USERS),
        assignment::resource_type("group", "Group", Collection::GROUPS),
        catalog::endpoint().into(),
        catalog::region().into(),
        catalog::service().into(),
        identity::group().into(),
        identity::role().into(),
        identity::user().into(),
        tenancy::domain().into(),
        tenancy::project().into(),
    ]
}

/// Keystone moves nothing between domains, and a new user or project would lack all that the old had.
fn domain() -> Property {
    Collection::DOMAINS
        .property("domain")
        .about("Its domain.")
        .default("default")
        .update_unsupported()
}

fn proof(run: &Run) -> Proof {
    Proof::marker("description", run, Some(run.property("description").str().into()))
}

fn shorten_name(body: &mut Map, run: &Run) {
    if let Some(name) = body.get_mut("name").filter(|_| run.property("name").is_unset()) {
        *name = generated_name(run, MAX_NAME_CHARS).into();
    }
}

/// The objects with a create's name and marker. Keystone does not filter by description, and may
/// cut a long list short.
async fn marked_namesakes(api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
    let (body, collection) = (api.creation(run).await?, api.collection());
    let mut call = api.call(Method::GET, &[]).query("name", body.field("name").str());
    if let Some(domain) = body.field("domain_id").text() {
        call = call.query("domain_id", domain);
    }
    let mut found = call.list(collection.many).await?;
    found.retain(|it| it["description"] == run.marker);
    Ok(found)
}

//! The logins and the URLs that Heat has given to guests and alarms.

use std::collections::HashMap;

use serde_json::Value;
use settle_openstack::HeatLeftovers;
use settle_resources::guest::{HeatGuest, heat::Stored};
use settle_resources::{Descriptor, Fields, Instance};
use settle_schema::{Resource, Stack, heat};

use super::stacks::Conversion;
use crate::definition::identity;
use crate::signature;

impl Conversion<'_> {
    pub(super) fn import_guest(
        &self,
        stack: &Stack,
        row: &heat::Resource,
        kind: &Descriptor,
        instance: &mut Instance,
    ) {
        let keys = row.data.field("access_key").text().zip(row.data.field("secret_key").text());
        // Heat stores no alarm's URL, and signs it again whenever it is asked.
        let signed_url = keys.and_then(|(access, secret)| {
            self.signed_urls.get(access).cloned().or_else(|| {
                let base =
                    self.settings.waitcondition_url.as_ref()?.replace("/waitcondition", "/signal");
                let arn = identity(stack.id, &stack.name, &stack.project).arn();
                signature::signal_url(
                    &base,
                    &format!("{arn}/resources/{}", row.name),
                    access,
                    secret,
                )
            })
        });
        let project =
            self.by_id.get(&*row.stack_id).into_iter().copied().chain(self.heat.stacks.first());
        let stored = Stored {
            physical_id: row.nova_instance.as_deref(),
            data: &row.data,
            metadata: &row.rsrc_metadata,
            attributes: &row.attributes,
            project_id: project
                .filter_map(|it| it.stack_user_project_id.as_deref())
                .next()
                .unwrap_or_default(),
            signed_url,
        };
        HeatGuest::import(instance, kind, stored);
    }
}

/// The signed URLs that resources have been made from, by their access keys.
pub(super) fn signed_urls(tree: &heat::Tree) -> HashMap<String, String> {
    let maps = tree.resources.iter().flat_map(|it| [&it.properties_data, &it.attributes]);
    let (mut unread, mut found) = (Vec::from_iter(maps.flat_map(|it| it.values())), HashMap::new());
    while let Some(value) = unread.pop() {
        match value {
            Value::Array(items) => unread.extend(items),
            Value::Object(map) => unread.extend(map.values()),
            Value::String(text) if text.contains(signature::ACCESS_KEY) => {
                let words = text.split(|it: char| it.is_whitespace() || "\"'<>\\".contains(it));
                for url in words.filter_map(|word| word.find("http").map(|at| &word[at..])) {
                    found.extend(
                        signature::access_key(url).map(|key| (key.to_owned(), url.to_owned())),
                    );
                }
            }
            _ => {}
        }
    }
    found
}

/// What Heat would have removed with the stack.
pub(super) fn leftovers(tree: &heat::Tree, resources: &[Resource]) -> HeatLeftovers {
    // Without a domain for them, Heat puts its users into the stack's own project.
    let project = tree
        .stacks
        .first()
        .and_then(|root| root.stack_user_project_id.clone().filter(|it| *it != root.tenant));
    let guests = resources.iter().filter_map(|it| HeatGuest::of(&it.object.data));
    HeatLeftovers { project, guests: guests.collect() }
}

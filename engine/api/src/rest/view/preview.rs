//! Previews. Heat gives their resources in its engine's form: with identities in place of links,
//! and with the action apart from the status.

use serde_json::{Value, json};
use settle_converge::{Effect, Policy, Preview, ResourcePreview};
use settle_schema::{Action, Phase, Resource, Stack, StackId};

use super::{link, merged, stack::described, time};
use crate::{request::Context, rest::links::Links};

/// What Heat writes for the id of a stack that does not exist.
const NO_ID: &str = "None";

/// The stack that some previewed resources are in.
#[derive(Clone)]
struct PreviewedStack<'a> {
    project: &'a str,
    name: String,
    id: Option<StackId>,
    parent_resource: Option<&'a str>,
}

impl<'a> PreviewedStack<'a> {
    fn identity(&self, path: &str) -> Value {
        let id = self.id.map_or(NO_ID.to_owned(), |id| id.to_string());
        json!({ "tenant": self.project, "stack_name": self.name, "stack_id": id, "path": path })
    }

    fn below(&self, resource: &'a ResourcePreview) -> Self {
        let name = match &resource.existing {
            Some(existing) => settle_converge::physical_name(&self.name, existing),
            None => format!("{}-{}", self.name, resource.name),
        };
        let id = resource.nested.iter().find_map(|each| Some(each.existing.as_ref()?.stack));
        Self { project: self.project, name, id, parent_resource: Some(&resource.name) }
    }
}

/// The stack that a create would make.
pub(in crate::rest) fn stack(
    links: &Links,
    context: &Context,
    name: &str,
    policy: Policy,
    preview: Preview,
) -> Value {
    let project = context.project();
    let owner = PreviewedStack { project, name: name.to_owned(), id: None, parent_resource: None };
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now());
    let stack = json!({
        "id": NO_ID,
        "links": [link("self", &format!("{}/{name}/{NO_ID}", links.stacks(project)))],
        "stack_name": name,
        "creation_time": now.to_string(),
        "updated_time": null,
        "deletion_time": null,
        "stack_owner": context.caller.user_name(),
        "parent": null,
        "stack_user_project_id": null,
        "disable_rollback": policy.rollback != Some(true),
        "timeout_mins": policy.timeout.map(|timeout| timeout.as_secs() / 60),
        "tags": policy.tags.unwrap_or_default(),
        "outputs": [],
        "resources": tree(&owner, &preview.resources),
    });
    let mut view = merged(stack, described(preview.description));
    let is_hot = view["parameters"].get("AWS::Region").is_none();
    view["parameters"][if is_hot { "OS::stack_id" } else { "AWS::StackId" }] = NO_ID.into();
    view
}

/// A resource that has a nested stack is replaced by the list of that stack's resources.
fn tree<'a>(owner: &PreviewedStack<'a>, resources: &'a [ResourcePreview]) -> Value {
    let view = |each: &'a ResourcePreview| match each.nested.as_slice() {
        [] => merged(resource(owner, each), json!({ "properties": each.properties })),
        nested => tree(&owner.below(each), nested),
    };
    resources.iter().map(view).collect()
}

/// What an update would do, by its effect on each resource.
pub(in crate::rest) fn changes(stack: &Stack, preview: &Preview, nested: bool) -> Value {
    let (project, name) = (stack.project.as_str(), stack.name.clone());
    let root = PreviewedStack { project, name, id: Some(stack.id), parent_resource: None };
    let mut changes =
        json!({ "unchanged": [], "updated": [], "replaced": [], "added": [], "deleted": [] });
    let mut stacks = vec![(root, &preview.resources)];
    while let Some((owner, resources)) = stacks.pop() {
        for each in resources {
            let key = match each.effect {
                Effect::Unchanged => "unchanged",
                Effect::Updated => "updated",
                Effect::Replaced => "replaced",
                Effect::Added => "added",
                Effect::Deleted => "deleted",
            };
            if let Value::Array(list) = &mut changes[key] {
                list.push(resource(&owner, each));
            }
            stacks.extend(nested.then(|| (owner.below(each), &each.nested)));
        }
    }
    json!({ "resource_changes": changes })
}

fn resource(owner: &PreviewedStack<'_>, planned: &ResourcePreview) -> Value {
    let existing = planned.existing.as_ref();
    let physical_id = existing.and_then(|it| it.object.physical_id.as_deref());
    let mut view = json!({
        "resource_name": planned.name,
        "resource_type": planned.type_name,
        "resource_identity": owner.identity(&format!("/resources/{}", planned.name)),
        "stack_identity": owner.identity(""),
        "stack_name": owner.name,
        "physical_resource_id": physical_id.unwrap_or_default(),
        "resource_action": existing.map_or(Action::Init, |it| it.state.action).as_str(),
        "resource_status": existing.map_or(Phase::Complete, |it| it.state.status.phase()).as_str(),
        "resource_status_reason": existing.map(Resource::reason).unwrap_or_default(),
        "creation_time": existing.map(|it| time(it.created_at)),
        "updated_time": existing.map(|it| time(it.updated_at)),
        "required_by": planned.required_by,
        "description": "",
        "metadata": {},
        "attributes": Value::from_iter(planned.attributes.iter().map(|name| (name, Value::Null))),
    });
    if let Some(parent) = owner.parent_resource {
        view["parent_resource"] = parent.into();
    }
    view
}

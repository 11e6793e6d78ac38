//! One resource in full. Whatever cannot be worked out is null, and harms nothing else.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use settle_resources::{Context, Query};
use settle_schema::{Key, Map, Resource, Stack, Status};
use settle_template::Marks;

use super::ResourceView;
use super::reader::mask_map;
use crate::sensitivity::METADATA;
use crate::{BoxResult, Engine, Error, Result, Retry, StackContext, instance};

/// How long a read waits for a cloud to show an object.
const CLOUD_TIMEOUT: Duration = Duration::from_secs(10);

/// The most attributes that can be asked for by name.
const MAX_EXTRA: usize = 100;

/// A resource with all that can be said of it. Hidden values are masked, and for a reader all secrets.
#[derive(Clone, Debug)]
pub struct ResourceDetail {
    /// The resource.
    pub view: ResourceView,
    /// Its description in the template.
    pub description: Option<String>,
    /// Its object as the cloud shows it now, or else its attributes.
    pub attributes: Map,
    /// Its metadata.
    pub metadata: Map,
}

impl Engine {
    /// A stack's resource by name, with its usual attributes and the `extra` ones.
    pub fn resource<'a>(
        &'a self,
        stack: &'a Stack,
        name: &'a str,
        extra: &'a [String],
    ) -> BoxResult<'a, ResourceDetail> {
        Box::pin(async move {
            if extra.len() > MAX_EXTRA {
                return Err(Error::Invalid(format!(
                    "At most {MAX_EXTRA} attributes can be named."
                )));
            }
            let (stack, name) = self.locate(stack, name).await?;
            let stack = &stack;
            let key = [Key::ResourcesNamed(stack.id, name.to_owned())];
            let named = self.read(&key).await?.resources;
            let latest = named.into_iter().max_by_key(|resource| (resource.current, resource.id));
            let view =
                self.views(stack, 0, Vec::from_iter(latest), &mut HashMap::new()).await?.pop();
            let mut view = view.ok_or_else(|| Error::no_such_resource(name, &stack.name))?;

            let context = StackContext::to_show(self, stack);
            let mut attributes = attributes(&context, &view, extra).await;
            let description = match context.blueprint().await {
                Ok(blueprint) => {
                    let declared = blueprint.source().template.resources.get(name);
                    declared.and_then(|it| it.description.clone())
                }
                Err(Error::Template(_)) => None,
                Err(error) => return Err(error),
            };
            let mut secrets = &stack.definition.secrets.0 | &stack.former_secrets.0;
            if let Some((child, _)) = view.nested {
                secrets.extend(self.stack_by_id(child, Retry::Brief).await?.definition.secrets.0);
            }
            let secrets = settle_template::Redactor::new(secrets);
            let mask = |value: &mut Value| {
                secrets.mask(value);
                self.mask_urls_in(value);
            };
            attributes.values_mut().for_each(mask);
            let metadata = context.metadata(&view.resource, mask).await?;
            self.mask_views(stack.root, vec![&mut view]).await?;
            self.name_old_objects(std::slice::from_mut(&mut view)).await?;
            Ok(ResourceDetail { view, description, attributes, metadata })
        })
    }
}

impl StackContext {
    /// A resource's metadata: the template's, each value passed through `mask`, with its type's.
    pub(crate) async fn metadata(
        &self,
        resource: &Resource,
        mask: impl Fn(&mut Value) + Send,
    ) -> Result<Map> {
        let (stack, mut instance) = (self.record(), instance(resource));
        // A signal has changed something since the stack completed, which the metadata may refer to.
        let is_stale =
            stack.outputs.is_none() && stack.state.status == Status::Complete && resource.current;
        let fresh = if is_stale { self.evaluate_metadata(&resource.name).await.ok() } else { None };
        let (fresh, marks) = fresh.unzip();
        instance.metadata = fresh.unwrap_or(instance.metadata);
        if self.masks() {
            let marks = match marks {
                Some(marks) => marks,
                None => self.sensitivity(resource).await?.marks.part(METADATA).clone(),
            };
            mask_map(&marks, &mut instance.metadata);
        }
        instance.metadata.values_mut().for_each(mask);
        let Ok(kind) = self.implementation(resource) else { return Ok(instance.metadata) };
        let mut whole =
            kind.extensions().guest.metadata(self, &instance).await.map_err(Error::from_cloud)?;
        // What a type adds is for its guest, or from it: URLs, configs and signals.
        if self.masks() {
            Marks::between_maps(&whole, &instance.metadata).mask_values(&mut whole);
        }
        Ok(whole)
    }
}

async fn attributes(context: &StackContext, view: &ResourceView, extra: &[String]) -> Map {
    let Ok(kind) = context.implementation(&view.resource) else { return Map::new() };
    let ask = async |name: &str| {
        let query = Query::Attribute(vec![name.into()]);
        let answer = tokio::time::timeout(CLOUD_TIMEOUT, context.ask(Some(&view.resource), &query));
        answer.await.ok().and_then(Result::ok).unwrap_or_default()
    };

    let mut names: Vec<_> = extra.iter().map(String::as_str).collect();
    let mut attributes = Map::new();
    if let Some((child, _)) = &view.nested {
        let outputs = context.child(&child.to_string()).await;
        attributes.extend(outputs.into_iter().flat_map(|(_, outputs)| outputs.values));
    }
    // Of a nested stack, `show` would be taken for the name of an output or a member's attribute.
    match if view.nested.is_none() { ask("show").await } else { Value::Null } {
        Value::Object(shown) => attributes = shown,
        _ => names
            .extend(kind.descriptor().attributes.iter().map(|attribute| attribute.name.as_str())),
    }
    for name in names {
        if !attributes.contains_key(name) {
            attributes.insert(name.to_owned(), ask(name).await);
        }
    }
    attributes
}

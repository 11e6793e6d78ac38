//! A stack's export: all that an adoption needs, in the form that Heat writes and reads.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};
use settle_resources::Descriptor;
use settle_schema::{Action, Key, Map, Resource, Stack};
use settle_template::{MASK, Marks, Redactor, parse_document};

use crate::request::DEFAULT_TIMEOUT_SECS;
use crate::sensitivity::METADATA;
use crate::{BoxResult, Engine, Error, Result, Retry, StackContext, instance};

/// What becomes of hidden values in an export.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Secrecy {
    Masked,
    Whole,
}

impl Engine {
    /// A stack's export, with hidden values masked.
    pub fn export<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Value> {
        Box::pin(async move { self.export_with(stack, Secrecy::Masked).await })
    }

    pub(crate) async fn export_with(&self, stack: &Stack, secrecy: Secrecy) -> Result<Value> {
        let mut export = self.export_stack(stack, secrecy).await?;
        // Heat's form has no place for these two.
        if stack.timeout_secs != DEFAULT_TIMEOUT_SECS {
            export["timeout_secs"] = stack.timeout_secs.into();
        }
        if stack.rollback_on_failure {
            export["disable_rollback"] = false.into();
        }
        // Only here: every nested stack has the same files.
        export["files"] = match secrecy {
            Secrecy::Masked => json!(self.files(stack).await?),
            Secrecy::Whole => json!(self.stored_spec(stack).await?.files),
        };
        Ok(export)
    }

    fn export_stack<'a>(&'a self, stack: &'a Stack, secrecy: Secrecy) -> BoxResult<'a, Value> {
        async move {
            let (template, environment) = match secrecy {
                Secrecy::Masked => (self.template(stack).await?, self.environment(stack).await?),
                Secrecy::Whole => {
                    let mut stored = self.stored_spec(stack).await?;
                    stored.environment.parameters.extend(stored.parameters);
                    let template = parse_document(&stored.template.name, &stored.template.text)?;
                    (template, json!(stored.environment))
                }
            };
            let secrets = &stack.definition.secrets.0 | &stack.former_secrets.0;
            let secrets =
                Redactor::new(if secrecy == Secrecy::Masked { secrets } else { [].into() });
            let context = StackContext::new(self, stack.clone().into(), Retry::Brief);
            let mut resources = Map::new();
            for resource in context.read(&[Key::ResourcesOfStack(stack.id)]).await?.resources {
                if secrecy == Secrecy::Whole && stack.arrivals.contains(&resource.name) {
                    let message = format!("The move of {} is not done. Complete an update first.", resource.name);
                    return Err(Error::Precondition(message));
                } else if resource.current {
                    let exported = self.export_resource(&context, &resource, secrecy, &secrets);
                    resources.insert(resource.name.clone(), exported.await?);
                } else if let (Secrecy::Whole, Some(id)) = (secrecy, &resource.object.physical_id) {
                    return Err(Error::Precondition(format!(
                        "{} of stack {} was replaced, and an export has no place for its old object, \
                         {id}. Complete an update first.",
                        resource.name, stack.name
                    )));
                }
            }
            // What a delete has removed before it failed is adopted as never made.
            let declared = ["resources", "Resources"].into_iter().filter_map(|key| template[key].as_object());
            for name in declared.flat_map(Map::keys).filter(|_| stack.state.action == Action::Delete) {
                resources.entry(name).or_insert_with(|| json!({}));
            }
            Ok(json!({
                "name": stack.name,
                "id": stack.id,
                "action": stack.state.action.as_str(),
                "status": stack.state.status.phase().as_str(),
                "project_id": stack.project,
                "stack_user_project_id": null,
                "tags": stack.tags,
                "template": template,
                "environment": environment,
                "files": {},
                "resources": resources,
            }))
        }
        .boxed()
    }

    async fn export_resource(
        &self,
        context: &StackContext,
        resource: &Resource,
        secrecy: Secrecy,
        secrets: &Redactor,
    ) -> Result<Value> {
        let implementation = context.implementation(resource)?;
        let physical_id = resource.object.physical_id.as_deref();
        let child = physical_id
            .filter(|_| implementation.descriptor().holds_stack())
            .and_then(|id| id.parse().ok());
        let mut exported = match child {
            Some(id) => {
                self.export_stack(&self.stack_by_id(id, Retry::Brief).await?, secrecy).await?
            }
            None => json!({
                "name": resource.name,
                "resource_id": physical_id,
                "type": resource.type_name,
                "action": resource.state.action.as_str(),
                "status": resource.state.status.phase().as_str(),
                "metadata": resource.options.metadata,
            }),
        };
        let mut own = instance(resource);
        if secrecy == Secrecy::Masked && implementation.descriptor().plugin.is_some() {
            let marks = context.sensitivity(resource).await?.held(resource);
            marks.mask_values(Arc::make_mut(&mut own.properties));
            own.data.insert(Descriptor::MASKED.into(), true.into());
        }
        let mut data = implementation.extensions().adoption.export(&own);
        if self.is_for_reader() && child.is_none() {
            let own = context.sensitivity(resource).await?;
            let is_from_a_guest = !resource.inbox.is_empty();
            Marks::whole_if(
                own.held(resource).any()
                    || self
                        .catalog()
                        .secrets(&resource.implementation)
                        .is_in(&resource.object.data)
                    || is_from_a_guest,
            )
            .mask_values(&mut data);
            own.marks.part(METADATA).mask(&mut exported["metadata"]);
            self.mask_urls_in(&mut exported["metadata"]);
            if own.hides_id(self.catalog(), resource) {
                exported["resource_id"] = MASK.into();
            }
        }
        exported["resource_data"] = data.into();
        for key in ["metadata", "resource_data"] {
            exported.get_mut(key).into_iter().for_each(|value| secrets.mask(value));
        }
        Ok(exported)
    }
}

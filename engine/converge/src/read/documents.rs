//! What a stack was made from: its template, its environment and its files, all masked.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use settle_resources::Blueprint;
use settle_schema::Stack;
use settle_template::{Redactor, Version, parse_document};

use super::mask::{self, Hidden};
use crate::definition::blocking;
use crate::sensitivity::url::without_secrets;
use crate::sensitivity::{MEMBERS, PARAMETERS};
use crate::{BoxResult, Engine, Result, Retry};

/// The keys of a member's definition into which a group writes values.
const WRITTEN: [&str; 4] = ["properties", "metadata", "update_policy", "external_id"];

impl Engine {
    /// A stack's template.
    pub fn template<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Value> {
        Box::pin(async move {
            let blueprint = self.blueprint_of(stack, Retry::Brief).await?;
            let (definition, is_nested) = (stack.definition.clone(), stack.parent.is_some());
            let text = self.text_of(stack.root, stack.definition.template, Retry::Brief).await?;
            crate::memory::reserve(crate::memory::PARSED * text.len()).await?;
            let (engine, withheld) = (self.clone(), self.withheld_in(stack).await?);
            blocking(move || {
                let source = blueprint.source();
                let mut template = parse_document(&definition.template_name, &text)?;
                mask::defaults(&mut template, &source.environment.encrypted_param_names);
                // A group writes its members' values into a template of its own.
                if is_nested && !source.library.files().contains_key(&definition.template_name) {
                    let secrets = Redactor::new(definition.secrets.0);
                    let marks = withheld.unwrap_or_default().marks;
                    for (_, member) in mask::entries(&mut template, "resources") {
                        for key in WRITTEN {
                            let Some(value) = member.get_mut(key) else { continue };
                            marks.part(MEMBERS).part(key).mask(value);
                            secrets.mask(value);
                        }
                    }
                }
                engine.mask_urls_in(&mut template);
                Ok(template)
            })
            .await
        })
    }

    /// A stack's merged environment, with the values that were given for its parameters.
    pub fn environment<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Value> {
        Box::pin(async move {
            let (blueprint, hidden) = self.hidden(stack).await?;
            let source = blueprint.source();
            let mut shown = hidden.environment(source, &stack.definition.parameters);
            if stack.parent.is_some() {
                mask::values(&mut shown, &Redactor::new(stack.definition.secrets.0.clone()));
            }
            if let Some(given) = self.withheld_in(stack).await? {
                let marks = given.marks.part(PARAMETERS);
                mask::entries(&mut shown, "parameters")
                    .for_each(|(name, it)| marks.part(name).mask(it));
                self.mask_urls_in(&mut shown);
            }
            let names = source.environment.encrypted_param_names.iter();
            shown["encrypted_param_names"] = names.map(String::as_str).collect();
            Ok(shown)
        })
    }

    /// The files of a stack's tree. A template or an environment that holds a hidden value comes
    /// back as JSON; every other file is as it was sent.
    pub fn files<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, BTreeMap<String, String>> {
        Box::pin(async move {
            let (blueprint, hidden) = self.hidden(stack).await?;
            let (secrets, for_reader) = (stack.definition.secrets.0.clone(), self.is_for_reader());
            blocking(move || {
                // A nested stack may outlast the template that gave these values their hidden names.
                let (source, secrets) = (blueprint.source(), Redactor::new(secrets));
                let masked = |name, text| {
                    let mut document = parse_document(name, text).ok()?;
                    match Version::ALL.iter().find_map(|version| document.get(version.section())) {
                        Some(_) => {
                            mask::defaults(&mut document, &source.environment.encrypted_param_names)
                        }
                        None => {
                            hidden.mask_environment(&mut document)
                                | mask::values(&mut document, &secrets)
                        }
                    }
                    .then(|| document.to_string())
                };
                let files = source.library.files().iter().map(|(name, text)| {
                    let text = masked(name, text).unwrap_or_else(|| text.to_string());
                    (name.clone(), if for_reader { without_secrets(text) } else { text })
                });
                Ok(files.collect())
            })
            .await
        })
    }

    /// A nested stack has its root's files and defaults, and so keeps its root's secrets too.
    async fn hidden(&self, stack: &Stack) -> Result<(Arc<Blueprint>, Hidden)> {
        let own = self.blueprint_of(stack, Retry::Brief).await?;
        let root = match stack.parent {
            Some(_) => {
                let root = self.stack_by_id(stack.root, Retry::Brief).await?;
                self.blueprint_of(&root, Retry::Brief).await?
            }
            None => own.clone(),
        };
        blocking(move || {
            let hidden = Hidden::of(own.source()).and(Hidden::of(root.source()));
            Ok((own, hidden))
        })
        .await
    }
}

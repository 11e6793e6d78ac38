//! The five ways to write a config.

use std::collections::HashSet;

use serde_json::json;
use settle_template::{Constraint, Partial, Value, to_yaml};

use crate::config::{Config, UNGROUPED};
use crate::guest::{self, mime};
use crate::{Context, Descriptor, Failure, Field, Fields, Instance, Property, Result};

#[derive(Clone, Copy)]
pub(super) enum Form {
    Script,
    Structured,
    Cloud,
    Multipart,
    Component,
}

impl Form {
    pub(super) fn descriptor(self) -> Descriptor {
        let group = Property::string("group").about("The hook that runs it.").default(UNGROUPED);
        let options = Property::map("options").about("Settings for the hook.");
        let interface = [options, guest::inputs(), guest::outputs()];
        let descriptor = match self {
            Self::Script => {
                Descriptor::new("OS::Heat::SoftwareConfig", "A script for servers to run.")
                    .properties([group, Property::string("config").about("The script.")])
                    .properties(interface)
            }
            Self::Structured => {
                Descriptor::new("OS::Heat::StructuredConfig", "Data for a hook on a server.")
                    .properties([group, Property::map("config").about("The data.")])
                    .properties(interface)
            }
            Self::Cloud => Descriptor::new("OS::Heat::CloudConfig", "Settings for cloud-init.")
                .properties([Property::map("cloud_config").about("What follows #cloud-config.")]),
            Self::Multipart => {
                Descriptor::new("OS::Heat::MultipartMime", "Several configs as one MIME archive.")
                    .properties([group, parts()])
            }
            Self::Component => {
                Descriptor::new("OS::Heat::SoftwareComponent", "A script for each action.")
                    .properties([configs()])
                    .properties(interface)
            }
        };
        descriptor.attributes([("config", "What the server is given.")])
    }

    pub(super) fn validate(self, properties: &Partial) -> Result<()> {
        let mut taken = HashSet::new();
        for config in properties.field("configs").list() {
            let actions: HashSet<_> = config.field("actions").list().iter().collect();
            if let Some(action) = actions.into_iter().find(|action| !taken.insert(*action)) {
                let message = format!("more than one of its configs is for the action {action}");
                return Err(Failure::invalid(message));
            }
        }
        Ok(())
    }

    /// Makes a config of a resource's properties.
    pub(super) async fn fill(
        self,
        cx: &dyn Context,
        instance: &Instance,
        config: &mut Config,
    ) -> Result<()> {
        let given = |name| instance.property(name).value();
        config.group = Some(given("group").as_str().unwrap_or(UNGROUPED).to_owned());
        config.options = given("options").as_object().cloned().unwrap_or_default();
        config.declare(
            with_keys(given("inputs"), &["description", "default"]),
            with_keys(given("outputs"), &["description"]),
        )?;
        config.config = match self {
            Self::Script | Self::Structured => given("config").clone(),
            Self::Cloud => format!("#cloud-config\n{}", to_yaml(given("cloud_config"))).into(),
            Self::Multipart => archive(cx, Field::from(given("parts")).list()).await?.into(),
            Self::Component => {
                config.group = Some("component".to_owned());
                json!({ "configs": with_keys(given("configs"), &["config"]) })
            }
        };
        Ok(())
    }
}

/// A list of maps, each with null for those of these keys that it lacks.
fn with_keys(maps: &Value, keys: &[&str]) -> Value {
    let mut maps = Field::from(maps).list().to_vec();
    for map in maps.iter_mut().filter_map(Value::as_object_mut) {
        for key in keys {
            map.entry(*key).or_insert(Value::Null);
        }
    }
    maps.into()
}

fn parts() -> Property {
    let keys = [
        Property::string("config").about("The part's text, or the id of a config.").required(),
        Property::string("filename").about("The name that the part is given."),
        Property::string("type")
            .about("With multipart, the text is an archive whose parts are added.")
            .default("text")
            .constraint(Constraint::allowed_values(["text", "multipart"])),
        Property::string("subtype").about("What follows text/ in the part's content type."),
    ];
    Property::list_of_maps("parts", keys).about("What the archive holds.").default(json!([]))
}

fn configs() -> Property {
    let some = || Constraint::length(Some(1), None);
    let keys = [
        Property::list_of("actions", Property::string(""))
            .about("The actions that run it.")
            .default(json!(["CREATE", "UPDATE"]))
            .constraint(some()),
        Property::string("config").about("The script."),
        Property::string("tool").about("The hook that runs it.").required(),
    ];
    Property::list_of_maps("configs", keys).about("The scripts.").required().constraint(some())
}

async fn archive(cx: &dyn Context, given: &[Value]) -> Result<String> {
    /// A config may be named many times over, and no record could hold more.
    const MAX_BYTES: usize = 12 << 20;
    let (mut parts, mut bytes) = (Vec::new(), 0);
    for part in given {
        let field = |key: &str| part.field(key).str();
        let text = guest::text_of(cx, field("config")).await?;
        bytes += text.len();
        if bytes > MAX_BYTES {
            let message = format!("The parts take more than the limit of {} MiB", MAX_BYTES >> 20);
            return Err(Failure::new("RequestLimitExceeded", message));
        }
        if field("type") == "multipart" {
            parts.extend(mime::split(&text).unwrap_or_default());
            continue;
        }
        let subtype =
            if field("subtype").is_empty() { stem(field("filename")) } else { field("subtype") };
        parts.push(mime::part(&text, subtype, field("filename")));
    }
    Ok(mime::join(&parts))
}

/// A file's name without its extension. Templates rely on it for names like `cloud-config.txt`.
fn stem(filename: &str) -> &str {
    let extension = std::path::Path::new(filename).extension().map_or(0, |it| it.len() + 1);
    filename.get(..filename.len() - extension).unwrap_or(filename)
}

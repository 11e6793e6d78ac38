//! `settle types` and `settle schema`: what a template's author looks up.

use clap::Args;
use settle_template::suggestion;

use crate::{
    editor,
    error::Error,
    options::Global,
    ui::{Terminal, reference},
};

/// List the built-in resource types, or describe one
#[derive(Args)]
pub(crate) struct Types {
    /// A type's name, or a part of it
    #[arg(value_name = "TYPE")]
    name: Option<String>,
}

/// Print a JSON Schema of templates, for completion and checks in an editor
#[derive(Args)]
pub(crate) struct Schema;

impl Types {
    pub(super) fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let (catalog, name) = (settle_openstack::catalog(), self.name.unwrap_or_default());
        let mut kinds = Vec::from_iter(catalog.descriptors());
        if let Some(kind) = kinds.iter().find(|it| it.name == name || it.aliases.contains(&name)) {
            return match global.json {
                true => terminal.print_json(&reference::json(kind)),
                false => terminal.print(&reference::page(kind)),
            };
        }
        kinds.retain(|it| it.name.to_lowercase().contains(&name.to_lowercase()));
        kinds.sort_by_key(|it| &it.name);
        if kinds.is_empty() {
            let hint = suggestion(&name, catalog.descriptors().map(|it| it.name.as_str()));
            return Err(Error::Input(format!("no type has {name:?} in its name{hint}")));
        }
        match global.json {
            true => terminal.print_json(&kinds.into_iter().map(reference::json).collect()),
            false => terminal.print(&reference::list(&kinds)),
        }
    }
}

impl Schema {
    pub(super) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        terminal.print_json(&editor::schema(&settle_openstack::catalog()))
    }
}

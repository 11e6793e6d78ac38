//! `settle key`.

use clap::Subcommand;
use serde_json::json;
use settle_schema::{KeyFile, Options, Resealed};

use crate::{
    error::Error,
    node::{self, IfMissing},
    options::Global,
    ui::Terminal,
};

/// Rotate the key for stored secrets, while the deployment runs
#[derive(Subcommand)]
pub(crate) enum Key {
    /// Append a new key to the key file. Nothing is sealed with it yet
    Add,
    /// Seal everything with the file's last key. Every process must have that file first
    Reseal,
}

impl Key {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        global.refuse_server("key")?;
        let path = node::key_file(global)?;
        let file = path.display();
        match self {
            Self::Add => {
                KeyFile::add_key(&path)?;
                terminal.inform(&format!(
                    "added a key to {file}; back the file up and copy it to every machine, \
                     then run `settle key reseal`"
                ));
                terminal.print_json_if(global.json, &json!({ "key_file": file.to_string() }))
            }
            Self::Reseal => {
                // A key or a database that was made just now would not be the one that is meant.
                KeyFile::open(&path, false)?;
                let store = node::store(global, IfMissing::Refuse, Options::default()).await?;
                let Resealed { rows, damaged } = store.reseal().await?;
                terminal.inform(&format!(
                    "resealed {rows} rows; this database now needs only the last key in {file}"
                ));
                if damaged > 0 {
                    terminal.warn(&format!("{damaged} damaged rows were left as they were"));
                }
                let counts = json!({ "resealed": rows, "damaged": damaged });
                terminal.print_json_if(global.json, &counts)
            }
        }
    }
}

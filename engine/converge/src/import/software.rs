//! Heat's configs and deployments.

use serde_json::Value;
use settle_resources::Fields;
use settle_resources::guest::{self, Config, Deployment};
use settle_schema::{Changes, EntryKind, EntryQuery, Timestamp, heat};

use super::state::{id, time};
use crate::{BoxResult, Engine, Result, Retry};

fn shown(at: Timestamp) -> String {
    guest::time(at.since(Timestamp(0)))
}

pub(super) fn config(row: &heat::Config) -> Result<Config> {
    let list = |key| row.config.field(key).list().to_vec();
    Ok(Config {
        id: id(&row.id)?,
        name: row.name.clone(),
        group: row.group.clone(),
        creation_time: shown(time(row.created_at)),
        config: row.config["config"].clone(),
        inputs: list("inputs"),
        outputs: list("outputs"),
        options: row.config.get("options").and_then(Value::as_object).cloned().unwrap_or_default(),
    })
}

pub(super) fn deployment(row: &heat::Deployment) -> Result<Deployment> {
    let heat::Deployment {
        server_id,
        input_values,
        output_values,
        action,
        status,
        status_reason,
        ..
    } = row.clone();
    Ok(Deployment {
        id: id(&row.id)?,
        server_id,
        config_id: id(&row.config_id)?,
        input_values,
        output_values,
        action,
        status,
        status_reason,
        creation_time: shown(time(row.created_at)),
        updated_time: row.updated_at.map(shown),
    })
}

impl Engine {
    /// Stores those of a project's configs and deployments that it lacks. They belong to no stack.
    pub fn import_software<'a>(
        &'a self,
        project: &'a str,
        rows: &'a heat::Software,
    ) -> BoxResult<'a, ()> {
        Box::pin(async move {
            let mut entries = Vec::new();
            for row in &rows.configs {
                let config = config(row)?;
                entries.push(self.own(project, EntryKind::Config, config.id, None, &config)?);
            }
            for row in &rows.deployments {
                let (it, server) = (deployment(row)?, Some(&*row.server_id));
                entries.push(self.own(project, EntryKind::Deployment, it.id, server, &it)?);
            }
            let mut new = Vec::new();
            for entry in entries {
                let query = EntryQuery { id: Some(entry.id), ..EntryQuery::new(None, entry.kind) };
                let is_new = Retry::Brief.run(|| self.store().entries(&query)).await?.is_empty();
                new.extend(is_new.then_some(entry));
            }
            let put = |_| async {
                let mut changes = Changes::default();
                changes.entries.updated.clone_from(&new);
                Ok(((), changes))
            };
            if new.is_empty() { Ok(()) } else { self.commit_software(project, put).await }
        })
    }
}

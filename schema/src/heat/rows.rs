//! Heat's rows. Each field has its column's name, and a column that is NULL has its type's default.

#![allow(missing_docs, reason = "the fields are Heat's columns")]

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::reader::Row;
use crate::{Map, Timestamp};

type Time = Option<Timestamp>;

/// Each entry is `Name in "table" { column as "reader": Type, ... }`. Fields after `+` come from
/// other tables.
macro_rules! rows {
    ($($(#[$doc:meta])* $seen:vis $name:ident in $table:literal {
        $($column:ident as $read:literal: $kind:ty),* $(,)?
    } $(+ { $($(#[$about:meta])* $more:ident: $other:ty),* $(,)? })?)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, Deserialize)]
        $seen struct $name {
            $(#[serde(deserialize_with = $read)] $seen $column: $kind,)*
            $($($(#[$about])* #[serde(skip)] $seen $more: $other,)*)?
        }

        impl Row for $name {
            const TABLE: &'static str = $table;
            const COLUMNS: &'static [&'static str] = &[$(stringify!($column)),*];
        }
    )*};
}

rows! {
    pub(super) Revision in "alembic_version" { version_num as "plain": String }
    pub(super) Version in "migrate_version" { version as "plain": i64 }
    pub(super) Engine in "service" {
        host as "plain": String,
        report_interval as "plain": u64,
        created_at as "time": Time,
        updated_at as "time": Time,
    }
    /// What tells a root stack from the others.
    pub Root in "stack" {
        id as "plain": String,
        name as "plain": String,
        tenant as "plain": String,
        created_at as "time": Time,
    }
    /// A stack. In one from before convergence, a backup holds what an update has replaced.
    pub Stack in "stack" {
        id as "plain": String,
        name as "plain": String,
        tenant as "plain": String,
        username as "plain": Option<String>,
        owner_id as "plain": Option<String>,
        parent_resource_name as "plain": String,
        raw_template_id as "plain": i64,
        prev_raw_template_id as "plain": Option<i64>,
        user_creds_id as "plain": Option<i64>,
        stack_user_project_id as "plain": Option<String>,
        timeout as "plain": u64,
        disable_rollback as "flag": bool,
        backup as "flag": bool,
        convergence as "flag": bool,
        action as "plain": String,
        status as "plain": String,
        status_reason as "plain": String,
        created_at as "time": Time,
        updated_at as "time": Time,
        deleted_at as "time": Time,
    } + { tags: Vec<String> }
    pub(super) Tag in "stack_tag" {
        id as "plain": i64,
        stack_id as "plain": String,
        tag as "plain": String,
    }
    pub(super) RawTemplate in "raw_template" {
        id as "plain": i64,
        template as "json": Value,
        environment as "json": Map,
        files as "json": Map,
        files_id as "plain": Option<i64>,
    }
    pub(super) Files in "raw_template_files" { id as "plain": i64, files as "json": Map }
    /// A version of a resource. `nova_instance` is its physical id.
    pub Resource in "resource" {
        id as "plain": i64,
        uuid as "plain": String,
        name as "plain": String,
        stack_id as "plain": String,
        nova_instance as "plain": Option<String>,
        action as "plain": String,
        status as "plain": String,
        status_reason as "plain": String,
        rsrc_metadata as "json": Map,
        rsrc_prop_data_id as "plain": Option<i64>,
        attr_data_id as "plain": Option<i64>,
        properties_data as "json": Map,
        properties_data_encrypted as "flag": bool,
        requires as "json": Vec<i64>,
        replaced_by as "plain": Option<i64>,
        current_template_id as "plain": Option<i64>,
        created_at as "time": Time,
        updated_at as "time": Time,
    } + {
        /// Its `resource_data`.
        data: Map,
        /// Those of its attributes that Heat has cached.
        attributes: Map,
    }
    pub(super) Properties in "resource_properties_data" {
        id as "plain": i64,
        data as "json": Map,
        encrypted as "flag": bool,
    }
    pub(super) Datum in "resource_data" {
        resource_id as "plain": i64,
        key as "plain": String,
        value as "plain": Option<String>,
        redact as "flag": bool,
        decrypt_method as "plain": String,
    }
    /// An event.
    pub Event in "event" {
        id as "plain": i64,
        uuid as "plain": String,
        stack_id as "plain": String,
        resource_name as "plain": String,
        resource_type as "plain": String,
        physical_resource_id as "plain": Option<String>,
        resource_action as "plain": String,
        resource_status as "plain": String,
        resource_status_reason as "plain": String,
        created_at as "time": Time,
    }
    /// A snapshot. Its data has the form of an export.
    pub Snapshot in "snapshot" {
        id as "plain": String,
        name as "plain": Option<String>,
        data as "json": Map,
        status as "plain": String,
        status_reason as "plain": String,
        created_at as "time": Time,
    } + { action: String }
    pub(super) SnapshotAction in "snapshot" { id as "plain": String, action as "plain": String }
    pub(super) SnapshotPart in "resource_snapshot" {
        snapshot_id as "plain": String,
        resource_name as "plain": String,
        data as "json": Value,
    }
    /// What Heat acts with when no request is under way: a trust, or else a password.
    pub Login in "user_creds" {
        username as "plain": Option<String>,
        password as "plain": Option<String>,
        decrypt_method as "plain": String,
        auth_url as "plain": String,
        region_name as "plain": Option<String>,
        trust_id as "plain": Option<String>,
        trustor_user_id as "plain": String,
    }
    /// A software config. `config` has its text, inputs, outputs and options.
    pub Config in "software_config" {
        id as "plain": String,
        tenant as "plain": String,
        name as "plain": Option<String>,
        group as "plain": Option<String>,
        config as "json": Value,
        created_at as "time": Time,
    }
    /// A software deployment.
    pub Deployment in "software_deployment" {
        id as "plain": String,
        tenant as "plain": String,
        config_id as "plain": String,
        server_id as "plain": String,
        input_values as "json": Option<Map>,
        output_values as "json": Option<Map>,
        action as "plain": String,
        status as "plain": String,
        status_reason as "plain": String,
        created_at as "time": Time,
        updated_at as "time": Time,
    }
    pub(super) LooseConfig in "software_config" { id as "plain": String, tenant as "plain": String }
    pub(super) LooseDeployment in "software_deployment" {
        id as "plain": String,
        tenant as "plain": String,
    }
}

/// A template, with its environment and its files.
#[derive(Clone, Default)]
pub struct Template {
    pub template: Value,
    pub environment: Map,
    pub files: Arc<BTreeMap<String, String>>,
}

impl Template {
    /// The texts of files, which a client may also have sent as JSON.
    pub fn texts(files: Map) -> Arc<BTreeMap<String, String>> {
        let text = |(name, file)| match file {
            Value::String(text) => (name, text),
            other => (name, other.to_string()),
        };
        Arc::new(files.into_iter().map(text).collect())
    }
}

fn plain<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(column: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(column)?.unwrap_or_default())
}

/// Only PostgreSQL has booleans.
fn flag<'a, D: Deserializer<'a>>(column: D) -> Result<bool, D::Error> {
    Value::deserialize(column).map(|it| it == true || it == 1)
}

fn json<'a, D: Deserializer<'a>, T: DeserializeOwned + Default>(column: D) -> Result<T, D::Error> {
    let text: Option<String> = Option::deserialize(column)?;
    let value: Option<T> =
        serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(D::Error::custom)?;
    Ok(value.unwrap_or_default())
}

/// Heat's times are in UTC.
fn time<'a, D: Deserializer<'a>>(column: D) -> Result<Time, D::Error> {
    let Some(text) = Option::<String>::deserialize(column)? else { return Ok(None) };
    let time = humantime::parse_rfc3339_weak(&text).map_err(D::Error::custom)?;
    Ok(Some(Timestamp(0) + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()))
}

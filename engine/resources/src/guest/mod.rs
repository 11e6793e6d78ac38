//! What the types that deal with guests share with the engine.
//!
//! A config, a deployment or a server lives in its resource's record, like all else that a type
//! stores. A type only says by which [`Entry`] its project may find it. So a server's metadata is
//! never written: it is put together, when it is read, from the deployments that name the server.

mod config;
mod deployment;
#[cfg(test)]
pub(crate) mod fake;
pub(crate) mod mime;
pub(crate) mod server;

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
pub use config::Config;
pub(crate) use config::{UNGROUPED, inputs, outputs, text_of};
pub(crate) use deployment::{Answer, Fetched, Offer};
pub use deployment::{Deployment, unfetched};
use serde::{Serialize, de::DeserializeOwned};
pub use server::{has_polled, note_fetch, note_poll};
use settle_template::{Map, Value};
use uuid::Uuid;

use crate::{Failure, Instance};

/// What a type can find in its project.
#[async_trait]
pub trait Guests: Send + Sync {
    /// The secret URL of one door of the resource whose record has this id.
    async fn url(&self, resource: &str, door: Door) -> Result<String, Failure>;

    /// The config with this id.
    async fn config(&self, id: &str) -> Result<Option<Config>, Failure>;

    /// The configs that are deployed to a server, in the order in which they are to run.
    async fn deployed(&self, server: &str) -> Result<Vec<Config>, Failure>;

    /// The servers with this physical id.
    async fn servers(&self, id: &str) -> Result<Vec<Found>, Failure>;

    /// The resource of this tree whose record has this id, or whose signals go to this URL.
    async fn signalled(&self, reference: &str) -> Result<Option<Found>, Failure>;
}

/// A project in which nothing can be looked up, for a resource that does not exist.
pub struct NoGuests;

#[async_trait]
impl Guests for NoGuests {
    async fn url(&self, _resource: &str, _door: Door) -> Result<String, Failure> {
        Err(Failure::new("NotFound", "A resource that does not exist has no URL"))
    }

    async fn config(&self, _id: &str) -> Result<Option<Config>, Failure> {
        Ok(None)
    }

    async fn deployed(&self, _server: &str) -> Result<Vec<Config>, Failure> {
        Ok(Vec::new())
    }

    async fn servers(&self, _id: &str) -> Result<Vec<Found>, Failure> {
        Ok(Vec::new())
    }

    async fn signalled(&self, _reference: &str) -> Result<Option<Found>, Failure> {
        Ok(None)
    }
}

/// What a secret URL opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    /// Reading the resource's metadata.
    Metadata,
    /// Sending it signals.
    Signal,
}

/// A resource that may be in another stack.
#[derive(Clone)]
pub struct Found {
    /// The id of its stack.
    pub stack: String,
    /// The schema name of its type.
    pub implementation: String,
    /// The resource.
    pub instance: Instance,
}

/// The parts of a resource's record that its entries follow from.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    /// The record's id.
    pub id: Uuid,
    /// The id of its object.
    pub physical_id: Option<&'a str>,
    /// What its type chose to remember.
    pub data: &'a Map,
}

/// What a project can find a resource by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// It holds the config with this id, which [`Config::of`] reads.
    Config(Uuid),
    /// It is a deployment to the server with this id, which [`Deployment::of`] reads.
    Deployment(String),
    /// It is the server with this id.
    Server(String),
    /// It waits for signals to the resource whose record has this id.
    Wait(String),
}

/// A time since 1970, as Heat writes it.
pub fn time(since_epoch: Duration) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_epoch).to_string()
}

/// What [`put`] stored under a key.
pub(crate) fn get<T: DeserializeOwned>(map: &Map, key: &str) -> Option<T> {
    T::deserialize(map.get(key)?).ok()
}

pub(crate) fn put(map: &mut Map, key: &str, value: &impl Serialize) {
    map.insert(key.to_owned(), serde_json::json!(value));
}

/// A property, which is null if it is missing.
pub(crate) fn property<'a>(instance: &'a Instance, name: &str) -> &'a Value {
    instance.properties.get(name).unwrap_or(&Value::Null)
}

/// A property's text, which is empty if it is missing.
pub(crate) fn text<'a>(instance: &'a Instance, name: &str) -> &'a str {
    property(instance, name).as_str().unwrap_or_default()
}

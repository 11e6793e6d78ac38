//! What a type can find among its project's software, and what it is found by.

use async_trait::async_trait;
use settle_template::Map;
use uuid::Uuid;

use crate::config::Config;
use crate::{Failure, Instance, Result};

/// What a type can find in its project.
#[async_trait]
pub trait Guests: Send + Sync {
    /// The secret URL of one endpoint of the resource whose record has this id.
    async fn url(&self, resource: &str, endpoint: Endpoint) -> Result<String>;

    /// The config with this id.
    async fn config(&self, id: &str) -> Result<Option<Config>>;

    /// The configs that are deployed to a server, in the order in which they are to run.
    async fn deployed(&self, server: &str) -> Result<Vec<Config>>;

    /// The servers with this physical id.
    async fn servers(&self, id: &str) -> Result<Vec<Found>>;

    /// Writes a server's metadata to where its agent reads it, if Heat has sent that to Swift or Zaqar.
    async fn announce(&self, _server: &str) -> Result<()> {
        Ok(())
    }

    /// The resource of this tree whose record has this id, or whose signals go to this URL.
    async fn signalled(&self, reference: &str) -> Result<Option<Found>>;
}

/// A project in which nothing can be looked up, for a resource that does not exist.
pub struct NoGuests;

#[async_trait]
impl Guests for NoGuests {
    async fn url(&self, _resource: &str, _door: Endpoint) -> Result<String> {
        Err(Failure::new("NotFound", "A resource that does not exist has no URL"))
    }

    async fn config(&self, _id: &str) -> Result<Option<Config>> {
        Ok(None)
    }

    async fn deployed(&self, _server: &str) -> Result<Vec<Config>> {
        Ok(Vec::new())
    }

    async fn servers(&self, _id: &str) -> Result<Vec<Found>> {
        Ok(Vec::new())
    }

    async fn signalled(&self, _reference: &str) -> Result<Option<Found>> {
        Ok(None)
    }
}

/// What a secret URL opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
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
    /// The name of its type.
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
    /// It is a deployment to the server with this id, which [`Deployment::of`](crate::guest::Deployment::of) reads.
    Deployment(String),
    /// It is the server with this id.
    Server(String),
    /// It waits for signals to the resource whose record has this id.
    Wait(String),
}

//! What a resource type may read.

use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Map, Value};

use super::Failure;
use crate::openstack::Cloud;

/// A resource type's only view of the world.
#[async_trait]
pub trait Context: Send + Sync {
    /// The stack that holds the resource.
    fn stack(&self) -> &StackInfo;

    /// The cloud, with the tree's credential.
    async fn cloud(&self) -> Result<Arc<Cloud>, Failure>;

    /// A nested stack and its outputs.
    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs), Failure>;

    /// Asks the same of each named resource of a nested stack, and answers in the same order.
    /// A name that the stack lacks is an error.
    async fn members(
        &self,
        child: &str,
        names: &[String],
        query: &Query,
    ) -> Result<Vec<Value>, Failure>;
}

/// The identity of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackInfo {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The project that owns it.
    pub project: String,
}

/// A stack's outputs.
#[derive(Clone, Default)]
pub struct Outputs {
    /// The values, by name. Null for an output that failed.
    pub values: Map,
    /// The name and the error of each output that failed.
    pub errors: Vec<(String, String)>,
}

/// What to ask of a resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// Its `get_resource` value.
    Reference,
    /// Its `get_attr` value along this path.
    Attribute(Vec<Value>),
}

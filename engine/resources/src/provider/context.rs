//! What a resource type may read.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use settle_template::{Map, Value};

use super::guests::Guests;
use crate::{Failure, Query, Result, Source};

/// A login to the cloud that holds a tree's objects. That cloud's providers know its real type.
#[async_trait]
pub trait Connection: std::any::Any + Send + Sync {
    /// Whether an object exists, such as one among the `servers` of `nova`.
    async fn has(&self, service: &str, collection: &str, id: &str) -> Result<bool>;

    /// What another instance needs to be like this one, as the properties of a launch configuration.
    async fn launch_properties(&self, instance: &str) -> Result<Map>;

    /// Gives an object this text, and makes its container if there is none.
    async fn write_object(&self, object: StoredObject<'_>, text: &str) -> Result<()>;

    /// The signals that have been put to a temporary URL of the cloud's store, by their numbers.
    async fn stored_signals(&self, url: &str) -> Result<Map>;

    /// Deletes an object if it has `proof` in its text.
    async fn delete_object(&self, object: StoredObject<'_>, proof: &str) -> Result<()>;

    /// Makes a user who is alone in a project, unless there is one of this name.
    async fn make_guest_user(&self, name: &str, password: &str) -> Result<GuestLogin>;

    /// The body of each message in one of that user's queues by its id, oldest first.
    async fn guest_messages(&self, guest: &GuestLogin, queue: &str) -> Result<Map>;

    /// Deletes the user and its project and, if its login is known, its queue.
    async fn delete_guest_user(
        &self,
        name: &str,
        guest: Option<&GuestLogin>,
        queue: &str,
    ) -> Result<()>;
}

/// The login of a user that was made for a guest. Its serde form is Heat's, and is stored.
#[derive(Clone, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are Keystone's")]
pub struct GuestLogin {
    pub auth_url: String,
    pub username: String,
    pub user_id: String,
    pub password: String,
    pub project_id: String,
    pub domain_id: String,
}

impl GuestLogin {
    /// What a resource [calls](crate::Property::calls) for that needs such a user and its queues.
    pub const SERVICE: &str = "guest queues";
}

/// The place of an object in the cloud's store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredObject<'a> {
    /// Its container.
    pub container: &'a str,
    /// Whether that is only for it, and goes with it.
    pub owns_container: bool,
    /// Its name there.
    pub name: &'a str,
}

/// A resource type's only view of the world.
#[async_trait]
pub trait Context: Send + Sync {
    /// The stack that holds the resource.
    fn stack(&self) -> &StackInfo;

    /// The cloud, with the tree's credential.
    async fn cloud(&self) -> Result<Arc<dyn Connection>>;

    /// What the stack that holds the resource is made from. A stack that is only previewed has none.
    async fn source(&self) -> Result<Source> {
        Err(Failure::new("NotFound", "The stack does not exist yet"))
    }

    /// The project's software, and the means by which guests reach the engine.
    fn guests(&self) -> &dyn Guests;

    /// The resources of this tree, at any depth, that stand for the object with this id. An
    /// object that the running operation has made may be missed.
    async fn peers(&self, _physical_id: &str) -> Result<Vec<super::Peer>> {
        Ok(Vec::new())
    }

    /// For a [plug-in's](crate::Descriptor::plugin) object, those that stay in any tree of
    /// the project. It misses none.
    async fn staying_peers(&self, _physical_id: &str) -> Result<Vec<super::Peer>> {
        Ok(Vec::new())
    }

    /// The resources of plug-ins that stay in this tree, and whose objects have this id or name.
    async fn called(&self, _name: &str) -> Result<Vec<super::Peer>> {
        Ok(Vec::new())
    }

    /// Those that stay in any tree of the project, and [link](crate::Descriptor::ENDS) these two.
    async fn links(&self, _ends: [&str; 2]) -> Result<Vec<super::Peer>> {
        Ok(Vec::new())
    }

    /// How many objects of plug-ins this tree has yet to delete. It reads all of the tree.
    async fn count_going(&self) -> Result<usize> {
        Ok(0)
    }

    /// The type that carries out a peer.
    fn provider(&self, _implementation: &str) -> Option<Arc<dyn super::Provider>> {
        None
    }

    /// The resources of a plug-in's type that stay in this tree and have not failed, and whose properties
    /// differ from this one's at most in lists, flags, a `_type` and configuration. One stands for all that
    /// are equal. For a type with [scopes](crate::Descriptor::SCOPES) they come from all of the project, also
    /// those that go, and those with no item in common may be left out.
    async fn look_alikes(
        &self,
        _kind: &str,
        _instance: &super::Instance,
    ) -> Result<Vec<super::Peer>> {
        Ok(Vec::new())
    }

    /// Whether a plug-in's object in this tree has this id or name, and its predecessor awaits clean-up.
    async fn is_remade(&self, _name: &str) -> Result<bool> {
        Ok(false)
    }

    /// The other resources of this stack that have the name of this one: those that it replaces,
    /// or that replace it.
    async fn namesakes(&self, _instance: &super::Instance) -> Result<Vec<super::Peer>> {
        Ok(Vec::new())
    }

    /// Keeps a root stack of the project from being deleted. A resource that
    /// [reads](crate::Descriptor::reads_stack) it must be on record by then. It fails if that is too late.
    async fn hold_stack(&self, _id: &str) -> Result<()> {
        Ok(())
    }

    /// A nested stack and its outputs.
    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs)>;

    /// The resources that a stack of this tree is meant to have, oldest first.
    async fn list_resources(&self, stack: &str) -> Result<Vec<Member>>;

    /// The members of a group of this stack that its present files and environment would change,
    /// even if their definitions stayed the same. `child` is the group's nested stack.
    async fn outdated(&self, _group: &str, _child: &str) -> Result<HashSet<String>> {
        Ok(HashSet::new())
    }

    /// The text of the template that a group's stack was last given. Members whose batch has not
    /// begun are in it as they were before.
    async fn template(&self, child: &str) -> Result<Arc<str>>;

    /// Asks the same of each named resource of a nested stack, and answers in the same order.
    /// A name that the stack lacks is an error.
    async fn members(&self, child: &str, names: &[String], query: &Query) -> Result<Vec<Value>>;
}

/// The identity of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackInfo {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The id of its tree's root.
    pub root: String,
    /// The project that owns it.
    pub project: String,
    /// How long one of its operations may take.
    pub timeout: Duration,
}

/// One resource in a [stack's list](Context::list_resources).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name in the template.
    pub name: String,
    /// The id of its object.
    pub physical_id: Option<String>,
    /// What has become of it.
    pub state: MemberState,
    /// Whether no action on it is under way, and no stopped operation has left what it has replaced.
    pub settled: bool,
}

/// The state of a [`Member`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberState {
    /// No operation has reached it.
    Unbuilt,
    /// Its latest action has completed, or is under way.
    Healthy,
    /// It has been made, and a later action or a check failed. It may well be running.
    Impaired,
    /// A user has marked it as unhealthy.
    Marked,
    /// Its create or its delete failed.
    Failed,
}

/// A stack's outputs.
#[derive(Clone, Default)]
pub struct Outputs {
    /// The values, by name. Null for an output that failed.
    pub values: Map,
    /// The name and the error of each output that failed.
    pub errors: Vec<(String, String)>,
}

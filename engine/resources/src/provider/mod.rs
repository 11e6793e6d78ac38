//! The contract between the engine and a resource type.
//!
//! A provider is a small state machine over stored progress. The engine calls it one step at a
//! time, perhaps on a different worker each time, and any step may be repeated after a crash. It
//! reads through a [`Context`] and answers with data; it never calls the engine or the database.
//!
//! The engine, not the provider, makes a create safe to repeat. It commits a marker before the
//! first step, and the provider puts that marker into its create call. If the call's outcome is
//! unknown, the engine asks [`Provider::find`] before it lets the provider create again, and again
//! before and after a delete.
//!
//! A create that fails as `ResourceInError` or `Conflict` is deleted and tried again by the engine.

mod cascade;
mod claim;
mod comparison;
mod context;
mod extensions;
pub(crate) mod guests;
mod members;
mod observation;
mod signal;
mod step;

use async_trait::async_trait;
use serde_json::Value;
use settle_template::{Map, Partial, Template, select};

use crate::{Before, Change, Descriptor, Invalid, Result};

pub use cascade::{AlsoDeleted, Names};
pub use claim::{Claim, Goal};
pub use comparison::{Existing, Finding, Peer};
pub use context::{
    Connection, Context, GuestLogin, Member, MemberState, Outputs, StackInfo, StoredObject,
};
pub use extensions::{
    Adoption, Cascade, Extensions, GuestAccess, HandOver, Nesting, Observe, Signals, Snapshots,
    Suspend,
};
pub use members::{Members, NamedTemplate, Remote, Sample};
pub use observation::{CopyResource, Exported, Health, HeatRecord, Observed};
pub use signal::{Signal, SignalOutcome};
pub use step::{Child, Instance, Run, Step, shorten_name};

/// What carries out one type of resource. It holds no state of its own.
///
/// Only `descriptor` and `create` must be written. A type that makes something outside the
/// database also writes `find`, `update` and `delete`.
///
/// ```
/// use std::sync::Arc;
///
/// use async_trait::async_trait;
/// use settle_resources::{Context, Descriptor, Property, Provider, Result, Run, Step};
///
/// struct Shout(Descriptor);
///
/// #[async_trait]
/// impl Provider for Shout {
///     fn descriptor(&self) -> &Descriptor {
///         &self.0
///     }
///
///     async fn create(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
///         run.instance.physical_id = Some(run.property("text").str().to_uppercase());
///         Ok(Step::Done)
///     }
/// }
///
/// let descriptor = Descriptor::new("Example::Shout", "Its id is its text, in capitals.")
///     .properties([Property::string("text").required()]);
/// let catalog = settle_resources::heat_catalog().with(Arc::new(Shout(descriptor)));
/// assert!(catalog.get("Example::Shout").is_some());
/// ```
#[async_trait]
pub trait Provider: Send + Sync {
    /// The type's declaration.
    fn descriptor(&self) -> &Descriptor;

    /// The optional operations that it has.
    fn extensions(&self) -> Extensions<'_> {
        Extensions::NONE
    }

    /// Converts and checks properties, which may have holes. For a type whose descriptor cannot
    /// tell the whole story, as when they are the parameters of the `nested` template.
    fn convert(&self, properties: Partial, _nested: Option<&Template>) -> Result<Partial, Invalid> {
        self.descriptor().convert(properties)
    }

    /// Checks rules that span properties. It is asked early, with holes, and again without.
    fn validate(&self, _properties: &Partial) -> Result<()> {
        Ok(())
    }

    /// How to bring an existing object to these properties. An error refuses the update.
    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        self.descriptor().change(before, properties)
    }

    /// One step of making the object. With a physical id, the object exists: carry on from there,
    /// even if there is no progress, since the engine may have found it by its marker.
    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step>;

    /// The physical ids of the objects that bear the run's marker, oldest first.
    async fn find(&self, _cx: &dyn Context, _run: &Run) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// One step of changing the object in place.
    async fn update(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step> {
        Ok(Step::Done)
    }

    /// One step of removing the object. Only called with a physical id. "Not found" is done.
    async fn delete(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let has_child = self.descriptor().holds_stack() && !run.child_complete;
        Ok(if has_child { Step::DeleteChild } else { Step::Done })
    }

    /// The attributes to store, read once a create, an update or an adoption is done.
    async fn read_attributes(&self, _cx: &dyn Context, _run: &Run) -> Result<Map> {
        Ok(Map::new())
    }

    /// The value of `get_attr`. The path starts with the attribute's name; if empty, it means all.
    async fn attribute(&self, _cx: &dyn Context, it: &Instance, path: &[Value]) -> Result<Value> {
        Ok(select(&Value::Object(it.attributes.clone()), path))
    }

    /// The value of `get_resource`.
    async fn reference(&self, _cx: &dyn Context, instance: &Instance) -> Result<Value> {
        Ok(instance.physical_id.as_deref().unwrap_or(&instance.name).into())
    }
}

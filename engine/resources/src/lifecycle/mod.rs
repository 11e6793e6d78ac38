//! The contract between the engine and a resource type.
//!
//! A type is a small state machine over stored progress. The engine calls it one step at a time,
//! perhaps on a different worker each time, and any step may be repeated after a crash. A type
//! reads through a [`Context`] and answers with data; it never calls the engine or the database.
//!
//! The engine, not the type, makes a create safe to repeat. It commits a marker before the first
//! step, and the type puts that marker into its create call. If the call's outcome is unknown, the
//! engine asks [`ResourceType::find`] before it lets the type create again, and again before and
//! after a delete.
//!
//! A create that fails as `ResourceInError` or `Conflict` is deleted and tried again by the engine.

mod comparison;
mod context;
mod failure;
mod members;
mod reality;
mod siblings;
mod signal;
mod step;

use async_trait::async_trait;
pub use comparison::{Finding, Held, Peer};
pub use context::{Context, Member, Outputs, Query, StackInfo, Standing};
pub use failure::Failure;
pub use members::{Members, Sample};
pub use reality::{Exported, Health, Observed, Part};
use settle_template::{Map, Partial, Template, Value, select};
pub use siblings::{Sibling, Siblings, Target};
pub use signal::{Reception, Signal};
pub use step::{Before, Change, Child, ChildTemplate, Instance, Run, Step, shorten_name};

use crate::guest::{Entry, Stored};
use crate::openstack::Remote;
use crate::schema::{Invalid, Schema};

/// One kind of resource, such as `OS::Neutron::Net`. It holds no state of its own.
#[async_trait]
pub trait ResourceType: Send + Sync {
    /// Its name, properties and attributes.
    fn schema(&self) -> &Schema;

    /// Whether its steps have effects beyond the database, so that an intent must precede them.
    fn acts_outside(&self) -> bool;

    /// The catalog's name for the cloud service that it needs, such as `network`.
    fn service(&self) -> Option<&'static str> {
        None
    }

    /// The custom constraint that holds for the names of its objects, such as `neutron.network`.
    fn constraint(&self) -> Option<&'static str> {
        None
    }

    /// The role that a caller must have to use it, such as `admin`.
    fn role(&self) -> Option<&'static str> {
        None
    }

    /// Whether its object is a nested stack. The engine then suspends, resumes, checks, exports and
    /// snapshots that stack, and asks the type nothing.
    fn holds_stack(&self) -> bool {
        false
    }

    /// Whether it has any use for properties. If not, they only order it after what they refer to,
    /// and are neither evaluated nor checked.
    fn reads_properties(&self) -> bool {
        true
    }

    /// Converts and checks properties, which may have holes. For a type whose schema cannot tell
    /// the whole story, as when they are the parameters of the `nested` template.
    fn convert(&self, properties: Partial, _nested: Option<&Template>) -> Result<Partial, Invalid> {
        self.schema().convert(properties)
    }

    /// Checks rules that span properties. It is asked early, with holes, and again without.
    fn validate(&self, _properties: &Partial) -> Result<(), Failure> {
        Ok(())
    }

    /// For a group, what it would hold with these converted properties, if anything is known.
    fn members(&self, _properties: &Partial) -> Option<Members> {
        None
    }

    /// For a stack in another region, what that region is to check, if the region is known.
    fn remote(&self, _properties: &Partial) -> Option<Remote> {
        None
    }

    /// Whether `get_attr` may ask for this name. `nested` is its nested template, if that is to be
    /// consulted.
    fn has_attribute(&self, name: &str, _nested: Option<&Template>) -> bool {
        self.schema().has_attribute(name)
    }

    /// For a group, the attribute of its members that this attribute reads.
    fn member_attribute<'a>(&self, _name: &'a str) -> Option<&'a str> {
        None
    }

    /// The siblings that must exist before `me` although the template does not say so, such as the
    /// subnets of a port's network. Repeats, and any that would close a cycle, are dropped.
    fn hidden_dependencies(&self, _me: Sibling<'_>, _siblings: &Siblings<'_>) -> Vec<String> {
        Vec::new()
    }

    /// How to bring an existing object to these properties. An error refuses the update.
    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        if before.failed { Ok(Change::Replace) } else { self.schema().change(before, properties) }
    }

    /// Looks at the object, and changes nothing in it. A plan and an update both ask this whenever
    /// [`Self::change`] answers anything but [`Change::None`], and then ask that again.
    ///
    /// Where the object already is what `wanted` asks for, it gives `held` the spelling of
    /// `wanted`. In a plan, parts of `wanted` may be [unknown](crate::is_unknown). An error refuses
    /// the update.
    async fn compare(
        &self,
        _cx: &dyn Context,
        _held: &mut Held,
        _wanted: &Map,
    ) -> Result<Finding, Failure> {
        Ok(Finding::Usable)
    }

    /// Whether its object is a part of other objects, as a rule is of its group. The cloud deletes
    /// it with them, and their own resources may declare it too. So an update deletes it only after
    /// what it requires has converged, and it cannot be retained without the objects that it names.
    fn is_part(&self) -> bool {
        false
    }

    /// What else the cloud deletes along with the object, each in words for the plan.
    async fn deleted_with(
        &self,
        _cx: &dyn Context,
        _instance: &Instance,
    ) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    /// Whether an update to these properties, which [`Self::change`] allows, may yet answer
    /// [`Step::Replace`] although the object is sound.
    fn may_replace(&self, _held: &Instance, _properties: &Map) -> bool {
        false
    }

    /// One step of making the object. With a physical id, the object exists: carry on from there,
    /// even if there is no progress, since the engine may have found it by its marker.
    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure>;

    /// One step of changing the object in place.
    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure>;

    /// One step of removing the object. Only called with a physical id. "Not found" is done.
    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure>;

    /// Whether [`Self::delete`] honours [`Instance::snapshot_on_delete`].
    fn can_snapshot_on_delete(&self) -> bool {
        false
    }

    /// One step of pausing the object.
    async fn suspend(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    /// One step of undoing a suspension, whole or partial.
    async fn resume(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    /// Looks at the object's health, and changes nothing.
    async fn check(&self, _cx: &dyn Context, _instance: &Instance) -> Result<Health, Failure> {
        Ok(Health::Unchecked)
    }

    /// Compares the object with the instance's properties, and changes nothing.
    async fn observe(&self, _cx: &dyn Context, _instance: &Instance) -> Result<Observed, Failure> {
        Ok(Observed::Differs(Map::new()))
    }

    /// Decides what comes of a signal. It runs under the tree's lock, so it must be quick. A failure
    /// refuses the signal, and changes nothing.
    fn receive(&self, instance: &Instance, _signal: Signal<'_>) -> Result<Reception, Failure> {
        let message = format!("{} takes no signals.", instance.name);
        Err(Failure::new("ResourceActionNotSupported", message))
    }

    /// One step of carrying out [`Run::request`], outside any operation on the stack. The state of
    /// the resource stays as it is. An operation may interrupt it, and then updates the resource.
    async fn adjust(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let message = format!("{} cannot be scaled.", run.instance.name);
        Err(Failure::new("ResourceActionNotSupported", message))
    }

    /// What a snapshot must make to keep the object's contents, if it has any.
    fn snapshot_part(&self, _instance: &Instance) -> Option<Part> {
        None
    }

    /// Changes properties so that the object gets back the contents that `part` has kept.
    fn restore(&self, _properties: &mut Map, _part: &Instance) {}

    /// The `resource_data` of an export, in Heat's form.
    fn export(&self, _instance: &Instance) -> Map {
        Map::new()
    }

    /// Fills in the `data` of an instance whose object is adopted. A type that holds a stack then
    /// takes the steps of a create, and must ask for the members that were exported.
    fn import(&self, _instance: &mut Instance, _exported: Exported<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether an adoption takes the steps of a create, as a type does whose object is all in its
    /// properties. One that holds a stack always does.
    fn is_remade_on_adoption(&self) -> bool {
        false
    }

    /// The physical ids of the objects that bear the run's marker, oldest first.
    async fn find(&self, _cx: &dyn Context, _run: &Run) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    /// Removes what a create made on the way to an object that it may never have made. Called when
    /// a search for twins is over, so the object on record may still be in use.
    async fn tidy(&self, _cx: &dyn Context, _run: &Run) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether what [`Self::find`] finds is surely this resource's. A type that can carry no marker
    /// finds its object by other signs, and the engine then never deletes a find as a twin.
    fn carries_marker(&self) -> bool {
        true
    }

    /// Whether the object holds something, such as an address, that a replacement with these
    /// properties needs. If so, [`Self::release`] runs before the replacement is made.
    fn hands_over(&self, _held: &Map, _wanted: &Map) -> bool {
        false
    }

    /// Whether [`Self::release`] removes the object, so that one which is to be retained cannot.
    fn release_deletes(&self) -> bool {
        false
    }

    /// One step of giving up what the replacement needs.
    async fn release(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    /// One step of undoing a release, whole or partial, when the object is put back to use.
    async fn reclaim(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    /// The attributes to store, read once a create or an update is done.
    async fn read_attributes(&self, _cx: &dyn Context, _run: &Run) -> Result<Map, Failure> {
        Ok(Map::new())
    }

    /// The value of `get_attr`. The path starts with the attribute's name; if empty, it means all.
    async fn attribute(
        &self,
        _cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        Ok(select(&Value::Object(instance.attributes.clone()), path))
    }

    /// What its project can find it by, from any stack.
    fn entries(&self, _stored: Stored<'_>) -> Vec<Entry> {
        Vec::new()
    }

    /// Its metadata, as guests and clients read it.
    async fn metadata(&self, _cx: &dyn Context, instance: &Instance) -> Result<Map, Failure> {
        Ok(instance.metadata.clone())
    }

    /// The value of `get_resource`.
    async fn reference(&self, _cx: &dyn Context, instance: &Instance) -> Result<Value, Failure> {
        Ok(instance.physical_id.as_deref().unwrap_or(&instance.name).into())
    }
}

//! The operations that only some providers have, each group a trait of its own.
//!
//! The default methods say what happens for a type without them.

use std::time::Duration;

use async_trait::async_trait;
use settle_template::{Map, Partial, Value};

use super::guests::{Entry, Stored};
use crate::{
    AlsoDeleted, Claim, Context, CopyResource, Existing, Exported, Failure, Finding, Goal, Health,
    Instance, Members, NamedTemplate, Names, Observed, Remote, Result, Run, Signal, SignalOutcome,
    Step,
};

/// A provider's optional operations. It names itself for each trait that it implements, as in
/// `Extensions { suspension: self, ..Extensions::NONE }`.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each field is its trait")]
pub struct Extensions<'a> {
    pub observer: &'a dyn Observe,
    pub cascade: &'a dyn Cascade,
    pub hand_over: &'a dyn HandOver,
    pub suspension: &'a dyn Suspend,
    pub snapshots: &'a dyn Snapshots,
    pub signals: &'a dyn Signals,
    pub adoption: &'a dyn Adoption,
    pub guest: &'a dyn GuestAccess,
    pub nesting: &'a dyn Nesting,
}

impl Extensions<'_> {
    /// Those of a type that has none.
    pub const NONE: Self = Self {
        observer: &(),
        cascade: &(),
        hand_over: &(),
        suspension: &(),
        snapshots: &(),
        signals: &(),
        adoption: &(),
        guest: &(),
        nesting: &(),
    };
}

impl Observe for () {}
impl Cascade for () {}
impl HandOver for () {}
impl Suspend for () {}
impl Snapshots for () {}
impl Signals for () {}
impl Adoption for () {}
impl GuestAccess for () {}
impl Nesting for () {}

/// Looking at an object as it really is. None of these changes it.
#[async_trait]
pub trait Observe: Sync {
    /// Compares the object with new properties. A plan and an update both ask this whenever
    /// [`change`](crate::Provider::change) finds a difference, and then ask that again.
    ///
    /// Where the object already is what `wanted` asks for, it gives `held` the spelling of
    /// `wanted`. In a plan, parts of `wanted` may be [unknown](crate::is_unknown). An error refuses
    /// the update.
    async fn compare(
        &self,
        _cx: &dyn Context,
        _held: &mut Existing,
        _wanted: &Map,
    ) -> Result<Finding> {
        Ok(Finding::Usable)
    }

    /// For a preview, a [plug-in's](crate::Descriptor::plugin) resource as its create would leave it,
    /// or the update of one that is `held`. An error refuses the operation.
    async fn foresee(
        &self,
        _cx: &dyn Context,
        _held: Option<&Instance>,
        _wanted: &Map,
    ) -> Result<Option<Instance>> {
        Ok(None)
    }

    /// For a preview, a remark on what the create of a plug-in's resource would meet. An error refuses
    /// the operation.
    async fn foresee_create(
        &self,
        _cx: &dyn Context,
        _wanted: &Instance,
    ) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether one physical id may mean the same object to two resources of the type.
    async fn is_same_place(&self, _a: &Instance, _b: &Instance) -> bool {
        true
    }

    /// Whether an update in place to these properties may yet answer [`Step::Replace`] although
    /// the object is healthy.
    fn may_replace(&self, _held: &Instance, _properties: &Map) -> bool {
        false
    }

    /// The object's drift from the instance's properties.
    async fn observe(&self, _cx: &dyn Context, _instance: &Instance) -> Result<Observed> {
        Ok(Observed::Differs(Map::new()))
    }

    /// For an import, the object that the instance's physical id names: those of the properties that
    /// no update can change which it has otherwise. What the cloud does not show is taken on trust.
    async fn identify(&self, _cx: &dyn Context, _instance: &Instance) -> Result<Observed> {
        Err(Failure::unsupported("an import_id is not supported by its type"))
    }

    /// What the object has that its properties do not ask for, such as a rule that was added by
    /// hand. It is drift unless a resource of the tree claims it, and no repair removes it.
    async fn undeclared(&self, _cx: &dyn Context, _instance: &Instance) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// The object's health.
    async fn check(&self, _cx: &dyn Context, _instance: &Instance) -> Result<Health> {
        Ok(Health::Unchecked)
    }
}

/// Other objects that come and go with a resource's own.
#[async_trait]
pub trait Cascade: Sync {
    /// What else the cloud deletes along with the object, for the plan.
    async fn deleted_with(
        &self,
        _cx: &dyn Context,
        _instance: &Instance,
    ) -> Result<Vec<AlsoDeleted>> {
        Ok(Vec::new())
    }

    /// For a [plug-in's](crate::Descriptor::plugin) type, which cannot tell that, what a plan infers it
    /// from. The instance may have new properties, and no object yet.
    fn names(&self, _instance: &Instance) -> Option<Names> {
        None
    }

    /// Whether a plug-in's object, or one just like it, is found through another [configuration](Names::configuration).
    async fn is_found_through(
        &self,
        _cx: &dyn Context,
        _instance: &Instance,
        _configuration: &Value,
    ) -> Result<bool> {
        Ok(true)
    }

    /// Gives a [link](crate::Descriptor::ENDS) back what an update of one of its ends has taken.
    async fn restore(
        &self,
        _cx: &dyn Context,
        _instance: &Instance,
        _time_left: Duration,
    ) -> Result<()> {
        Ok(())
    }

    /// Removes what a create made on the way to an object that it may never have made. Called when
    /// a search for duplicates is over, so the object on record may still be in use.
    async fn delete_leftovers(&self, _cx: &dyn Context, _run: &Run) -> Result<()> {
        Ok(())
    }
}

/// Passing on what only one object can have, such as an address. See [`Claim`].
#[async_trait]
pub trait HandOver: Sync {
    /// What an object with this record has, or will have once it is made.
    fn claims(&self, _instance: &Instance) -> Vec<Claim> {
        Vec::new()
    }

    /// What a create or an update to the run's properties needs. Unlike [`Self::claims`], it may
    /// ask the cloud what a name means, or who has an address. A plan asks this too.
    async fn needs(&self, _cx: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        Ok(self.claims(&Instance {
            properties: run.instance.properties.clone(),
            ..Instance::default()
        }))
    }

    /// What others must give up for the cloud to allow this, in the order in which they must. They
    /// take it back afterwards. A plan asks this too, and an error refuses the update.
    async fn blockers(&self, _cx: &dyn Context, _run: &Run, _goal: Goal) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// One step of giving up [`Run::claims`].
    async fn release(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step> {
        Ok(Step::Done)
    }

    /// After a release, whole or partial, one step of taking what the run's properties claim. Those
    /// may be new ones, and an update then follows.
    async fn reclaim(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step> {
        Ok(Step::Done)
    }
}

/// Suspending and resuming.
#[async_trait]
pub trait Suspend: Sync {
    /// One step of pausing the object.
    async fn suspend(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step> {
        Ok(Step::Done)
    }

    /// One step of undoing a suspension, whole or partial.
    async fn resume(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step> {
        Ok(Step::Done)
    }
}

/// Keeping an object's contents in a stack's snapshot.
pub trait Snapshots: Sync {
    /// The resource that a snapshot must make to keep a copy of them.
    fn snapshot_copy(&self, _instance: &Instance) -> Option<CopyResource> {
        None
    }

    /// Changes properties so that the object gets back the contents of this copy.
    fn restore(&self, _properties: &mut Map, _copy: &Instance) {}
}

/// Taking signals, and scaling in answer to them.
#[async_trait]
pub trait Signals: Sync {
    /// Decides what comes of a signal. It runs under the tree's lock, so it must be quick. A failure
    /// refuses the signal, and changes nothing.
    fn receive(&self, instance: &Instance, _signal: Signal<'_>) -> Result<SignalOutcome> {
        let message = format!("{} takes no signals.", instance.name);
        Err(Failure::new("ResourceActionNotSupported", message))
    }

    /// One step of carrying out [`Run::request`], outside any operation on the stack. The state of
    /// the resource stays as it is. An operation may interrupt it, and then updates the resource.
    async fn adjust(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let message = format!("{} cannot be scaled.", run.instance.name);
        Err(Failure::new("ResourceActionNotSupported", message))
    }
}

/// Carrying a resource's private data through an export and an adoption.
pub trait Adoption: Sync {
    /// The `resource_data` of an export, in Heat's form.
    fn export(&self, _instance: &Instance) -> Map {
        Map::new()
    }

    /// Fills in the `data` of an instance whose object is adopted. A type that holds a stack then
    /// takes the steps of a create, and must ask for the members that were exported, unless it has
    /// come with a [record](Exported::record).
    fn import(&self, _instance: &mut Instance, _exported: Exported<'_>) -> Result<()> {
        Ok(())
    }

    /// Brings the attributes that an import has read in line with those that Heat had `cached`, from
    /// which other resources were made.
    fn align_attributes(&self, _attributes: &mut Map, _cached: &Map) {}
}

/// Being found and read by guests.
#[async_trait]
pub trait GuestAccess: Sync {
    /// What its project can find it by, from any stack.
    fn entries(&self, _stored: Stored<'_>) -> Vec<Entry> {
        Vec::new()
    }

    /// Its metadata, as guests and clients read it.
    async fn metadata(&self, _cx: &dyn Context, instance: &Instance) -> Result<Map> {
        Ok(instance.metadata.clone())
    }
}

/// Saying what a stack below the resource would hold, so that it is validated before it exists.
pub trait Nesting: Sync {
    /// For a group, its members with these converted properties, if anything is known of them.
    fn members(&self, _properties: &Partial) -> Option<Members> {
        None
    }

    /// For a group, the attribute of its members that this attribute reads.
    fn member_attribute<'a>(&self, _name: &'a str) -> Option<&'a str> {
        None
    }

    /// For a type whose properties name its template, that, if it is known.
    fn named_template(&self, _properties: &Partial) -> Option<NamedTemplate> {
        None
    }

    /// For a stack in another region, what that region is to check, if the region is known.
    fn remote(&self, _properties: &Partial) -> Option<Remote> {
        None
    }
}

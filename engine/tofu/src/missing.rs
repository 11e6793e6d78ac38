//! What stands in for a stored resource's type while its plug-in is missing.
//!
//! The resource can still be read, exported, retained and abandoned. Nothing is done to its object.

use async_trait::async_trait;
use settle_resources::{
    Adoption, AlsoDeleted, Backing, Cascade, Context, Descriptor, Exported, Extensions, Failure,
    Instance, Observe, Observed, Provider, Result, Run, Step,
};
use settle_template::{Map, Value};

use crate::plugin::{CONFIGURATION, DATA_SOURCE};
use crate::state;

pub(crate) struct Missing {
    descriptor: Descriptor,
    failure: Failure,
}

impl Missing {
    pub(crate) fn new(name: &str, why: &str) -> Self {
        let is_record = [CONFIGURATION, DATA_SOURCE].iter().any(|it| name.starts_with(it));
        let backing = if is_record { Backing::Record } else { Backing::Outside };
        let descriptor = Descriptor {
            carries_marker: false,
            plugin: Some(CONFIGURATION.into()),
            ..Descriptor::new(name, "").backing(backing)
        };
        Self {
            descriptor,
            failure: Failure::new(
                "ResourceTypeUnavailable",
                format!("{name} cannot be used: {why}"),
            ),
        }
    }

    fn refuse<T: Default>(&self) -> Result<T> {
        if self.descriptor.acts_outside() { Err(self.failure.clone()) } else { Ok(T::default()) }
    }
}

#[async_trait]
impl Provider for Missing {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, cascade: self, adoption: self, ..Extensions::NONE }
    }

    async fn create(&self, _: &dyn Context, _: &mut Run) -> Result<Step> {
        Err(self.failure.clone())
    }

    async fn update(&self, _: &dyn Context, _: &mut Run) -> Result<Step> {
        Err(self.failure.clone())
    }

    async fn delete(&self, _: &dyn Context, _: &mut Run) -> Result<Step> {
        self.refuse().map(|()| Step::Done)
    }

    async fn attribute(&self, _: &dyn Context, _: &Instance, _: &[Value]) -> Result<Value> {
        Err(self.failure.clone())
    }

    async fn reference(&self, _: &dyn Context, it: &Instance) -> Result<Value> {
        state::reference(it)
    }
}

#[async_trait]
impl Observe for Missing {
    async fn observe(&self, _: &dyn Context, _: &Instance) -> Result<Observed> {
        self.refuse().map(Observed::Differs)
    }
}

#[async_trait]
impl Cascade for Missing {
    async fn deleted_with(&self, _: &dyn Context, _: &Instance) -> Result<Vec<AlsoDeleted>> {
        self.refuse()
    }
}

impl Adoption for Missing {
    fn export(&self, instance: &Instance) -> Map {
        state::exported(instance)
    }

    fn import(&self, _: &mut Instance, _: Exported<'_>) -> Result<()> {
        Err(self.failure.clone())
    }
}

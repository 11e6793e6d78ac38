//! `Tofu::Data::TYPE`: something that is only read, by each plan and each update.

use std::sync::Arc;

use async_trait::async_trait;
use settle_resources::gate::{self, Access};
use settle_resources::{
    Before, Change, Context, Descriptor, Existing, Extensions, Finding, Instance, Invalid, Observe,
    Provider, Result, Run, Step, has_unknown,
};
use settle_template::{Map, Partial, Template, Value};

use crate::plugin::{DATA_SOURCE, Kind};
use crate::session::{Session, Sharing};
use crate::state;

pub(crate) struct DataSource {
    kind: Arc<Kind>,
    descriptor: Descriptor,
}

impl DataSource {
    pub(crate) fn new(kind: Kind) -> Self {
        let descriptor = Descriptor { is_remade_on_adoption: true, ..kind.describe(DATA_SOURCE) };
        Self { kind: kind.into(), descriptor }
    }

    /// The data of a record that has just read it. `None` in a preview that lacks a property.
    async fn read(&self, cx: &dyn Context, properties: &Map) -> Result<Option<Map>> {
        if properties.values().any(has_unknown) {
            return Ok(None);
        }
        // Its step may have begun before its claim is committed.
        gate::pass(Access::Read).await?;
        let configuration = self.kind.plugin.known_configuration_in(properties)?;
        let mut session = Session::open(&self.kind, cx, Some(&configuration), Sharing::All).await?;
        let object = session.read_data(&self.kind.config(properties)?).await?;
        Ok(Some(self.kind.data(object, false)))
    }
}

#[async_trait]
impl Provider for DataSource {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, ..Extensions::NONE }
    }

    fn convert(&self, properties: Partial, _: Option<&Template>) -> Result<Partial, Invalid> {
        self.kind.convert(&self.descriptor, properties)
    }

    fn change(&self, _: Before<'_>, _: &Map) -> Result<Change> {
        Ok(Change::InPlace)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        run.instance.data = self.read(cx, &run.instance.properties).await?.unwrap_or_default();
        Ok(Step::Done)
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create(cx, run).await
    }

    async fn attribute(&self, _: &dyn Context, it: &Instance, path: &[Value]) -> Result<Value> {
        Ok(state::attribute(&self.kind.block.attributes(&state::state_of(it)?), path))
    }

    async fn reference(&self, _: &dyn Context, it: &Instance) -> Result<Value> {
        state::reference(it)
    }
}

#[async_trait]
impl Observe for DataSource {
    /// A new answer to the same question is no change in itself. What uses it may change.
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        if *held.instance.properties != *wanted {
            return Ok(Finding::Usable);
        }
        let Some(data) = self.read(cx, wanted).await? else { return Ok(Finding::Usable) };
        held.instance.data = data;
        Ok(Finding::planned(Change::None))
    }

    async fn foresee(
        &self,
        cx: &dyn Context,
        _: Option<&Instance>,
        wanted: &Map,
    ) -> Result<Option<Instance>> {
        let properties = Arc::new(wanted.clone());
        Ok(self.read(cx, wanted).await?.map(|data| Instance {
            properties,
            data,
            ..Instance::default()
        }))
    }
}

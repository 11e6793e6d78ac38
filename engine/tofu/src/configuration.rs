//! `Tofu::Provider::NAME`: a configuration of a plug-in.
//!
//! A change of its [place](crate::place) makes a new record, since it may lead to another server. So
//! what is left on the old server is deleted before the old record, and that before the server. Any
//! other change, such as a new secret, is made in place.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Before, Change, Context, Descriptor, Extensions, Failure, Instance, Invalid, Observe, Property,
    Provider, Result, Run, SecretFlow, Step, has_unknown,
};
use settle_template::{Map, Partial, Template, Value};

use crate::place::is_about_connecting;
use crate::plugin::{CONFIGURATION, Configuration, FORMERLY, Plugin, convert};

pub(crate) struct ConfigurationType {
    plugin: Arc<Plugin>,
    descriptor: Descriptor,
}

impl ConfigurationType {
    pub(crate) fn new(plugin: Arc<Plugin>) -> Self {
        let name = format!("{CONFIGURATION}{}", plugin.name());
        let mut own = plugin.configuration.describe(name.clone(), |attribute, it| {
            let stays = attribute.is_sensitive || is_about_connecting(&attribute.name);
            if stays { it.updatable() } else { it.replacing() }
        });
        let about = "The old values of the properties that have changed, if it still leads to the same objects.";
        own.properties.push(Property::map(FORMERLY).about(about).updatable());
        let descriptor = Descriptor {
            description: format!("A configuration of the provider {}.", plugin.name()),
            attributes: Vec::new(),
            secrets: SecretFlow::by_reference(own.secrets.clone(), true),
            plugin: Some(name),
            ..own
        };
        Self { plugin, descriptor }
    }
}

#[async_trait]
impl Provider for ConfigurationType {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, ..Extensions::NONE }
    }

    fn convert(&self, properties: Partial, _: Option<&Template>) -> Result<Partial, Invalid> {
        let block = &self.plugin.configuration;
        convert(block, &self.descriptor, properties, |all| {
            let mut names =
                all.get(FORMERLY).and_then(Value::as_object).into_iter().flat_map(Map::keys);
            match names.find(|name| block.attribute(name).is_none_or(|it| it.is_sensitive)) {
                Some(name) => Err(Failure::invalid(format!(
                    "{FORMERLY} takes this type's own properties, but no secrets, and so not {}",
                    name.escape_debug()
                ))),
                None => Ok(()),
            }
        })
    }

    /// A block may have both a secret and an address.
    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let place = self.plugin.place(properties);
        match before.properties.iter().all(|it| self.plugin.place(it) == place) {
            true => self.descriptor.change(before, properties).map(|it| it.min(Change::InPlace)),
            false => Ok(Change::Replace),
        }
    }

    async fn create(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        run.instance.physical_id = Some(run.instance.id.clone());
        Ok(Step::Done)
    }

    async fn reference(&self, _: &dyn Context, it: &Instance) -> Result<Value> {
        let (provider, id) = (self.plugin.name().to_owned(), it.physical_id.clone());
        let own = Configuration { provider, id, properties: Map::clone(&it.properties) };
        Ok(json!(own).to_string().into())
    }
}

#[async_trait]
impl Observe for ConfigurationType {
    /// Until a new secret is known, a preview reaches the objects with the old one.
    async fn foresee(
        &self,
        _: &dyn Context,
        held: Option<&Instance>,
        wanted: &Map,
    ) -> Result<Option<Instance>> {
        let known = |(name, value): (&String, &Value)| {
            let old = held.and_then(|it| it.properties.get(name)).filter(|_| has_unknown(value));
            (name.clone(), old.unwrap_or(value).clone())
        };
        let properties = Arc::new(wanted.iter().map(known).collect());
        Ok(Some(Instance { properties, ..held.cloned().unwrap_or_default() }))
    }
}

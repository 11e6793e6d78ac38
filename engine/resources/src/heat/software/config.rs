//! The life of every type that holds one config. A config never changes, so any edit replaces it.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Partial, Value, select};
use uuid::Uuid;

use super::forms::Form;
use crate::config::Config;
use crate::descriptor::Passes;
use crate::provider::guests::{Entry, Stored};
use crate::{
    Adoption, Context, Descriptor, Exported, Extensions, GuestAccess, Instance, Provider, Result,
    Run, SecretFlow, Step, guest, shorten_name,
};

pub(super) struct ConfigResource {
    form: Form,
    descriptor: Descriptor,
}

impl ConfigResource {
    pub(super) fn new(form: Form) -> Self {
        let descriptor = form.descriptor().secrets(SecretFlow::passes(Passes::ToConfig));
        Self { form, descriptor: Descriptor { is_remade_on_adoption: true, ..descriptor } }
    }
}

#[async_trait]
impl Provider for ConfigResource {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { guest: self, adoption: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        self.form.validate(properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let mut config = Config::new(Uuid::now_v7(), run.now);
        config.name = Some(shorten_name(&run.physical_name, 255));
        self.form.fill(cx, &run.instance, &mut config).await?;
        config.store(&mut run.instance.data);
        run.instance.physical_id = Some(config.id.to_string());
        Ok(Step::Done)
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let config = match (Config::of(&instance.data), &instance.physical_id) {
            // It stands for a config that it did not make.
            (None, Some(id)) => cx.guests().config(id).await?,
            (config, _) => config,
        };
        let config = json!(config);
        let all = match path.first().is_some_and(|name| name == "show") {
            true => json!({ "show": config }),
            false => json!({ "config": config["config"] }),
        };
        Ok(select(&all, path))
    }
}

impl Adoption for ConfigResource {
    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        exported.record.and_then(|it| it.config).inspect(|it| it.store(&mut instance.data));
        Ok(())
    }
}

impl GuestAccess for ConfigResource {
    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        Vec::from_iter(guest::config_entry(stored))
    }
}

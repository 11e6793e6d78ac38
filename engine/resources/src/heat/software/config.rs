//! The life of every type that holds one config. A config never changes, so any edit replaces it.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Partial, Value, select};
use uuid::Uuid;

use super::forms::Form;
use crate::guest::{Config, Entry, Stored};
use crate::{Context, Failure, Instance, ResourceType, Run, Schema, Step, shorten_name};

pub(super) struct Holder {
    form: Form,
    schema: Schema,
}

impl Holder {
    pub(super) fn new(form: Form) -> Self {
        Self { form, schema: form.schema() }
    }
}

#[async_trait]
impl ResourceType for Holder {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        false
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        self.form.validate(properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let mut config = Config::new(Uuid::now_v7(), run.now);
        config.name = Some(shorten_name(&run.physical_name, 255));
        self.form.fill(cx, &run.instance, &mut config).await?;
        config.store(&mut run.instance.data);
        run.instance.physical_id = Some(config.id.to_string());
        Ok(Step::Done)
    }

    async fn update(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    async fn delete(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    fn is_remade_on_adoption(&self) -> bool {
        true
    }

    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        Vec::from_iter(Config::entry(stored))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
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

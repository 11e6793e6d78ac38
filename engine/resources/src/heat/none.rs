//! `OS::Heat::None`: stands in for a resource that an environment has switched off.

use async_trait::async_trait;
use settle_template::{Map, Template};
use uuid::Uuid;

use crate::lifecycle::{Context, Failure, Instance, ResourceType, Run, Step};
use crate::schema::Schema;

pub(super) struct Placeholder(Schema);

impl Placeholder {
    pub(super) fn new() -> Self {
        let about = "Does nothing. It takes any properties, and every attribute is null.";
        Self(Schema::new("OS::Heat::None", about))
    }
}

#[async_trait]
impl ResourceType for Placeholder {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    fn reads_properties(&self) -> bool {
        false
    }

    fn has_attribute(&self, _name: &str, _nested: Option<&Template>) -> bool {
        true
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        run.instance.physical_id.get_or_insert_with(|| Uuid::new_v4().to_string());
        Ok(Step::Done)
    }

    async fn update(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    async fn delete(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Done)
    }

    /// Heat marks a placeholder so, lest it be taken for the real thing.
    fn export(&self, _instance: &Instance) -> Map {
        Map::from_iter([("is_placeholder".to_owned(), "True".into())])
    }
}

//! `OS::Heat::None`: stands in for a resource that an environment has switched off.

use async_trait::async_trait;
use settle_template::Map;
use uuid::Uuid;

use crate::{
    Adoption, Backing, Context, Descriptor, Extensions, Instance, Provider, Result, Run, Step,
};

pub(super) struct Placeholder(Descriptor);

impl Placeholder {
    pub(super) fn new() -> Self {
        let about = "Does nothing. It takes any properties, and every attribute is null.";
        Self(Descriptor::new("OS::Heat::None", about).backing(Backing::Nothing).any_attribute())
    }
}

#[async_trait]
impl Provider for Placeholder {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { adoption: self, ..Extensions::NONE }
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        run.instance.physical_id.get_or_insert_with(|| Uuid::new_v4().to_string());
        Ok(Step::Done)
    }
}

impl Adoption for Placeholder {
    /// Heat marks a placeholder so, lest it be taken for the real thing.
    fn export(&self, _instance: &Instance) -> Map {
        Map::from_iter([("is_placeholder".to_owned(), "True".into())])
    }
}

//! `OS::Manila::ShareType`. Its description holds the marker until its id is stored.

use async_trait::async_trait;
use settle_resources::{Descriptor, Instance, Property, Result, Run, Step};
use settle_template::{Map, Value, python};

use crate::client::Collection;
use crate::shape::object::{Api, Hooks, Object, Proof};
use crate::shape::steps::physical_id;

const SPECS: &str = "extra_specs";
/// Properties that Manila keeps among the extra specs.
const FLAGS: [&str; 2] = ["driver_handles_share_servers", "snapshot_support"];

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Manila::ShareType", "A class of shared storage.")
        .properties([
            Property::string("name").about("Its name.").required(),
            Property::boolean("is_public").about("Whether all projects may use it.").default(true),
            Property::boolean(FLAGS[0])
                .about("Whether Manila makes the servers that export its shares.")
                .required(),
            Property::boolean(FLAGS[1])
                .about("Whether its shares can have snapshots.")
                .default(true),
            Property::map(SPECS).about("Keys and values for the scheduler.").updatable(),
        ])
        .role("admin");
    Object::new(Collection::SHARE_TYPES, descriptor)
        .rename("is_public", "share_type_access:is_public")
        .apart([SPECS, FLAGS[0], FLAGS[1]])
        .additive(SPECS, SPECS)
        .known_by(&["name"])
        .hooks(ShareType)
}

struct ShareType;

#[async_trait]
impl Hooks for ShareType {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker("description", run, Some("".into()))
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        let mut specs = run.property(SPECS).text_map();
        specs.extend(
            FLAGS.map(|key| (key.to_owned(), python::to_text(run.property(key).value()).into())),
        );
        body.extend(held.is_none().then(|| (SPECS.to_owned(), specs.into())));
        Ok(())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        api.set_specs([&physical_id(&run.instance)?, SPECS], &it[SPECS], run, SPECS)
            .await
            .map(|()| Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        api.drift_from(instance, serde_json::json!({SPECS: it[SPECS]})).await
    }
}

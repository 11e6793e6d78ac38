//! `OS::Blazar::Host`. Its marker is one more capability.

use async_trait::async_trait;
use settle_resources::{Descriptor, Failure, Field, Fields, Instance, Property, Result, Run};
use settle_template::{Map, Value};

use crate::client::{BLAZAR, Collection};
use crate::shape::object::{Api, Condition, Hooks, Object, Proof};

const HOSTS: Collection = Collection::new(BLAZAR, &["os-hosts"], "host", "hosts");
const CAPABILITIES: &str = "extra_capability";
const MARKER: &str = "settle_marker";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new("OS::Blazar::Host", "A compute host that can be reserved.")
        .properties([
            Property::string("name").about("The host, which must have no servers.").required(),
            Property::map(CAPABILITIES).about("Keys and values that leases can ask for."),
        ])
        .attributes([
            ("hypervisor_hostname", "The name of its hypervisor."),
            ("hypervisor_type", "The kind of that."),
            ("hypervisor_version", "Its version."),
            ("vcpus", "How many processors it has."),
            ("cpu_info", "What they are like."),
            ("memory_mb", "Its memory, in MiB."),
            ("local_gb", "Its disk, in GiB."),
            ("service_name", "The name of its compute service."),
            ("reservable", "Whether it can be reserved."),
            ("status", "Its status."),
            ("trust_id", "The id of the trust that Blazar manages it with."),
            (CAPABILITIES, "The capabilities that the template has given it."),
            ("created_at", "When it was enrolled."),
            ("updated_at", "When it last changed."),
        ])
        .role("admin");
    Object::new(HOSTS, descriptor)
        .apart([CAPABILITIES])
        .known_by(&["name"])
        .live(["reservable", "status", "updated_at"])
        .hooks(Host)
}

struct Host;

#[async_trait]
impl Hooks for Host {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        // Blazar would take these for the host to enrol.
        match ["name", "id"].iter().find(|key| given.field(CAPABILITIES).field(key).is_set()) {
            Some(key) => Err(Failure::invalid(format!("{key} cannot be a capability"))),
            None => Ok(()),
        }
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, None)
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        if held.is_none() {
            body.extend(run.property(CAPABILITIES).text_map());
        }
        Ok(())
    }

    fn condition(&self, _: &Api<'_>, _: &Instance, _: &Value) -> Condition {
        // Its `status` is the hypervisor's.
        Condition::Ready
    }

    async fn attribute(&self, api: &Api<'_>, host: &Value, name: &str) -> Result<Value> {
        let given = api.property(CAPABILITIES).entries();
        Ok(match name {
            CAPABILITIES => given.map(|(key, _)| (key, host.field(key).value().clone())).collect(),
            _ => host[name].clone(),
        })
    }
}

//! `OS::Blazar::Lease`. Its name holds the marker until its id is stored.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Fields, Instance, Property, Result, Run};
use settle_template::{Constraint, Map, Value};

use crate::client::Collection;
use crate::properties::{at_least, bounded, matching, one_of};
use crate::shape::object::{Api, Hooks, Object};

const HOSTS: &str = "physical:host";
const SERVERS: &str = "virtual:instance";
const FILTERS: [&str; 2] = ["hypervisor_properties", "resource_properties"];
const FOR_HOSTS: [&str; 4] = ["min", "max", "before_end", FILTERS[0]];
const FOR_SERVERS: [&str; 5] = ["amount", "vcpus", "memory_mb", "disk_gb", "affinity"];

pub(super) fn resource_type() -> Object {
    let time = |name| matching(name, r"\d{4}-\d{2}-\d{2}\s\d{2}:\d{2}");
    let size = |name| bounded(name, 0, i32::MAX);
    let reservation = [
        one_of("resource_type", [SERVERS, HOSTS]).about("What it reserves.").required(),
        at_least("min", 1).about("The fewest hosts."),
        at_least("max", 1).about("The most hosts."),
        Property::string(FILTERS[0]).about("What their hypervisors must be like, as JSON."),
        Property::string(FILTERS[1]).about("The capabilities that hosts must have, as JSON."),
        one_of("before_end", ["default", "snapshot"])
            .about("What happens to the hosts' servers before the end.")
            .default("default"),
        size("amount").about("How many servers."),
        size("vcpus").about("The processors of each."),
        size("memory_mb").about("Its memory, in MiB."),
        size("disk_gb").about("Its disk, in GiB."),
        Property::boolean("affinity").about("Whether they share a host.").default(false),
    ];
    let event = [
        Property::string("event_type").about("Its kind.").required(),
        Property::string("time").about("When it happens.").required(),
    ];
    let descriptor = Descriptor::new("OS::Blazar::Lease", "Hosts or servers, kept for a time.")
        .properties([
            Property::string("name").about("Its name.").required().updatable(),
            time("start_date").about("When it begins, in UTC.").required(),
            time("end_date").about("When it ends.").required().updatable(),
            time("before_end_date").about("When before_end is carried out."),
            Property::list_of_maps("reservations", reservation)
                .about("What it keeps.")
                .constraint(Constraint::length(Some(1), None))
                .required(),
            Property::list_of_maps("events", event).about("More events.").default(json!([])),
        ])
        .attributes([
            ("name", "Its name."),
            ("start_date", "When it begins."),
            ("end_date", "When it ends."),
            ("created_at", "When it was made."),
            ("updated_at", "When it last changed."),
            ("status", "Its status."),
            ("degraded", "Whether a host of it has failed."),
            ("user_id", "The id of its user."),
            ("project_id", "The id of its project."),
            ("trust_id", "The id of the trust that Blazar acts with."),
            ("reservations", "Its reservations, with their ids."),
            ("events", "Its events."),
        ]);
    Object::new(Collection::LEASES, descriptor)
        .marked_in("name")
        .live(["status", "degraded", "updated_at", "events"])
        .hooks(Lease)
}

struct Lease;

#[async_trait]
impl Hooks for Lease {
    fn adjust(&self, body: &mut Map, _: &Run, _: Option<&Value>) -> Result<()> {
        let reservations = body.get_mut("reservations").and_then(Value::as_array_mut);
        for reservation in reservations.into_iter().flatten().filter_map(Value::as_object_mut) {
            // Blazar wants these even if they are empty.
            for key in FILTERS {
                reservation.entry(key).or_insert("".into());
            }
            let is_for_hosts = reservation.field("resource_type").str() == HOSTS;
            let foreign = if is_for_hosts { &FOR_SERVERS[..] } else { &FOR_HOSTS };
            reservation.retain(|key, _| !foreign.contains(&key.as_str()));
        }
        Ok(())
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, lease: &Value) -> Result<Map> {
        // It shows a time with a T, and with seconds.
        let end = lease.field("end_date").str().replace('T', " ");
        let end = end.get(.."YYYY-MM-DD hh:mm".len());
        api.drift_from(instance, json!({"name": lease["name"], "end_date": end})).await
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let is_running = api.get(id).await?.is_some_and(|lease| api.status(&lease) == "ACTIVE");
        Ok(Vec::from_iter(is_running.then(|| "any servers on its reservations".to_owned())))
    }
}

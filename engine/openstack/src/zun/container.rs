//! `OS::Zun::Container`. Its marker is a label.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::networks;
use crate::claims;
use crate::client::{Collection, ZUN};
use crate::properties::{name, one_of};
use crate::shape::dependencies::subnets_of;
use crate::shape::object::{Api, Condition, Created, Hooks, Object, Proof};
use crate::shape::steps::{has_worked, physical_id, wait};

const CONTAINERS: Collection = Collection::new(ZUN, &["containers"], "container", "containers");
const MARKER: &str = "settle_marker";
const RESTART: &str = "restart_policy";

pub(super) fn resource_type() -> Object {
    let mount = [
        Collection::VOLUMES.property("volume_id").about("A volume that exists."),
        Property::integer("volume_size").about("The GiB of a new one, which goes with it."),
        Property::string("mount_path").about("Where it is mounted.").required(),
    ];
    let descriptor = Descriptor::new("OS::Zun::Container", "A container that runs by itself.")
        .properties([
            name(),
            Property::string("image").about("Its image.").required(),
            one_of("image_driver", ["docker", "glance"])
                .about("Where that is from.")
                .any_if_absent(),
            one_of("image_pull_policy", ["ifnotpresent", "always", "never"])
                .about("When it is fetched.")
                .any_if_absent(),
            Property::string("command").about("What it runs, split as a shell would."),
            Property::string("workdir").about("The folder that it runs in."),
            Property::map("environment").about("Its environment."),
            Property::string("hostname").about("Its host name.").any_if_absent(),
            Property::number("cpu").about("How many processors it may use.").updatable(),
            Property::integer("memory").about("Its memory, in MiB.").updatable(),
            Property::map("labels").about("Its labels."),
            Property::string(RESTART).about("no, always, unless-stopped or on-failure[:TIMES]."),
            Property::boolean("interactive").about("Whether its input stays open.").implied(false),
            Property::boolean("tty").about("Whether it has a terminal; else as interactive."),
            Property::map("hints").about("Hints on which host to pick.").any_if_absent(),
            Property::list_of("security_groups", Collection::SECURITY_GROUPS.property(""))
                .about("Its security groups.")
                .unordered()
                .default(json!([])),
            Property::list_of_maps("mounts", mount).about("Its volumes."),
            networks::property(),
        ])
        .attributes([
            ("name", "Its name."),
            ("addresses", "Its addresses with their ports, by network name and id."),
        ])
        .depends_on(|me, siblings| subnets_of(me, &["networks", "*", "network"], siblings));
    Object::new(CONTAINERS, descriptor)
        .rename("networks", "nets")
        .rename("mounts.volume_id", "source")
        .rename("mounts.volume_size", "size")
        .rename("mounts.mount_path", "destination")
        .hooks(Container)
}

fn restart_policy(text: &str) -> Result<Value> {
    let (policy, times) = text.split_once(':').unwrap_or((text, ""));
    let times = if times.is_empty() { Some(0) } else { times.parse::<u32>().ok() };
    match (policy, times) {
        ("on-failure", Some(times)) | ("no" | "always" | "unless-stopped", Some(times @ 0)) => {
            Ok(json!({"Name": policy, "MaximumRetryCount": times.to_string()}))
        }
        _ => Err(Failure::invalid(format!(
            "{RESTART} must be no, always, unless-stopped or on-failure[:TIMES]"
        ))),
    }
}

fn words(command: &str) -> Result<Value> {
    let words = shlex::split(command).map(Value::from);
    words.ok_or_else(|| Failure::invalid("command has a quote that is not closed"))
}

struct Container;

#[async_trait]
impl Hooks for Container {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.field(RESTART).text().map(restart_policy).transpose()?;
        given.field("command").text().map(words).transpose()?;
        for mount in given.field("mounts").items() {
            mount.at_least_one(&["volume_id", "volume_size"])?;
            mount.not_both("volume_id", "volume_size")?;
        }
        networks::validate(given)
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, None)
    }

    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<()> {
        body.retain(|key, _| held.is_none() || key != "nets");
        Ok(())
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut body = api.creation(run).await?;
        body.retain(|key, it| key == "tty" || Field::from(&*it).is_set());
        body.entry("tty").or_insert(run.property("interactive").is_set().into());
        let mut body = Value::from(body);
        for key in ["environment", "labels"] {
            body[key] = run.property(key).text_map().into();
        }
        body["labels"][MARKER] = run.marker.as_str().into();
        if let Some(text) = run.property(RESTART).text() {
            body[RESTART] = restart_policy(text)?;
        }
        if let Some(text) = run.property("command").text() {
            body["command"] = words(text)?;
        }
        for net in body.get_mut("nets").and_then(Value::as_array_mut).into_iter().flatten() {
            *net = networks::for_create(net);
        }
        let call = api.call(Method::POST, &[]).query("run", "true").body(body);
        Ok(call.object("").await?.id.into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut containers = api.call(Method::GET, &[]).list(CONTAINERS.many).await?;
        containers.retain(|it| it["labels"][MARKER] == run.marker);
        Ok(containers)
    }

    /// A container that is not interactive may have done its work and stopped.
    fn condition(&self, api: &Api<'_>, me: &Instance, container: &Value) -> Condition {
        match api.status(container) {
            "Stopped" if container["interactive"] == true && !has_worked(me) => {
                Condition::NeverWorked
            }
            _ => Condition::by_status(api, me, container),
        }
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        if run.changes("networks") { networks::step(api, run, it).await } else { Ok(Step::Done) }
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        match api.status(&api.get(&id).await?.unwrap_or_default()) {
            "Creating" | "Restarting" | "Rebuilding" => Ok(wait(run, "the container to be idle")),
            "Paused" => {
                api.call(Method::POST, &[&id, "unpause"]).send().await?;
                Ok(wait(run, "the container to be idle"))
            }
            _ => api.delete_by(api.call(Method::DELETE, &[&id]).query("stop", "true"), run).await,
        }
    }

    async fn deleted_with(&self, api: &Api<'_>, _: &str) -> Result<Vec<String>> {
        let own =
            api.property("mounts").list().iter().filter(|it| it.field("volume_size").is_set());
        Ok(own.map(|it| format!("its volume at {}", it.field("mount_path").str())).collect())
    }

    async fn drift(&self, api: &Api<'_>, me: &Instance, container: &Value) -> Result<Map> {
        let mut drift = api.drift(me, container).await?;
        drift.extend(networks::drift(api, me, container).await?.map(|it| ("networks".into(), it)));
        Ok(drift)
    }

    async fn undeclared(&self, api: &Api<'_>, me: &Instance, it: &Value) -> Result<Vec<Claim>> {
        networks::undeclared(api, me, it).await
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let mounts = instance.property("mounts").list().iter();
        let volumes = mounts.filter_map(|it| it.field("volume_id").text()).map(claims::volume);
        volumes.chain(networks::claims(instance)).map(Claim::inseparable).collect()
    }

    async fn attribute(&self, api: &Api<'_>, container: &Value, name: &str) -> Result<Value> {
        match name {
            "addresses" => networks::addresses(api, container).await,
            _ => Ok(container[name].clone()),
        }
    }
}

//! `AWS::ElasticLoadBalancing::LoadBalancer`: one of Octavia's, with all that is in it.
//!
//! Each step looks at what is there and makes one change. What is new is made before what is old goes.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use super::pools::{self, Pool, member_for};
use crate::client::lookup::pluck;
use crate::client::{Call, Cloud, Collection, NEUTRON, OCTAVIA};
use crate::octavia::BALANCER;
use crate::properties::{at_least, bounded, one_of, port_number};
use crate::shape::object::{Api, Created, Hooks, Object};
use crate::shape::steps::{name, physical_id, wait};

const MONITORS: Collection =
    Collection::new(OCTAVIA, &["lbaas", "healthmonitors"], "healthmonitor", "healthmonitors");
const LISTENERS: &str = "Listeners";
const INSTANCES: &str = "Instances";
const CHECK: &str = "HealthCheck";
const PORT: &str = "LoadBalancerPort";
/// The name of each listener that it has made, and the tag of each member that `Instances` has asked
/// for. It is stored in the cloud.
const OWN: &str = "elb";

pub(super) fn resource_type() -> Object {
    let listener = [
        port_number(PORT).about("The port that it listens on.").required(),
        port_number("InstancePort").about("The port that instances listen on.").required(),
        one_of("Protocol", ["TCP", "HTTP"]).about("The protocol of both.").required(),
        Property::string("SSLCertificateId").unsupported(),
        Property::list("PolicyNames").unsupported(),
    ];
    let check = [
        Property::string("Target").about("What is asked: TCP:PORT, or HTTP:PORT/PATH."),
        at_least("Interval", 1).about("The seconds between checks."),
        at_least("Timeout", 1).about("The seconds that one may take."),
        bounded("HealthyThreshold", 1, 10)
            .about("How many must pass for an instance to get traffic."),
        bounded("UnhealthyThreshold", 1, 10).about("How many must fail for it to get none."),
    ];
    let properties = [
        Property::list("AvailabilityZones")
            .about("A note, as in Heat: Octavia places it.")
            .required(),
        Property::list_of_maps(LISTENERS, listener).about("What it passes on.").required(),
        Property::map_of(CHECK, check.map(Property::required)).about("How instances are checked."),
        Property::list_of(INSTANCES, Collection::SERVERS.property(""))
            .about("Its instances, besides its groups'."),
        Property::list_of("SecurityGroups", Collection::SECURITY_GROUPS.property(""))
            .about("The security groups of its address, which need Octavia 2025.1."),
    ];
    let empty = [
        "CanonicalHostedZoneName",
        "CanonicalHostedZoneNameID",
        "SourceSecurityGroup.GroupName",
        "SourceSecurityGroup.OwnerAlias",
    ];
    let descriptor = Descriptor::new(
        "AWS::ElasticLoadBalancing::LoadBalancer",
        "Spreads traffic over instances.",
    )
    .properties(properties.map(Property::updatable))
    .properties([
        Property::list_of("Subnets", Collection::SUBNETS.property(""))
            .about(
                "The subnet of its address; else its first instance's, or the project's only one.",
            )
            .constraint(Constraint::length(None, Some(1)))
            .any_if_absent(),
        Property::string("AppCookieStickinessPolicy").unsupported(),
        Property::string("LBCookieStickinessPolicy").unsupported(),
    ])
    .attributes([("DNSName", "Its address.")])
    .attributes(empty.map(|name| (name, "Empty, as in Heat.")))
    .depends_on(|_, siblings| super::routes(siblings));
    Object::new(Collection::LOAD_BALANCERS, descriptor)
        .apart(["AvailabilityZones", LISTENERS, CHECK, INSTANCES, "Subnets"])
        .rename("SecurityGroups", "vip_sg_ids")
        .clear("SecurityGroups", json!([]))
        .owned_by(&BALANCER)
        .hooks(LoadBalancer)
}

/// A health check's protocol, port and path.
fn target(text: &str) -> Option<(&str, u16, &str)> {
    let (protocol, rest) =
        text.split_once(':').filter(|it| ["TCP", "HTTP", "HTTPS"].contains(&it.0))?;
    let (port, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    Some((protocol, port.parse().ok()?, if path.is_empty() { "/" } else { path }))
}

fn monitor(check: Field<'_>) -> Option<Value> {
    let (protocol, _, path) = target(check.field("Target").str())?;
    let given = [
        ("delay", "Interval"),
        ("timeout", "Timeout"),
        ("max_retries", "HealthyThreshold"),
        ("max_retries_down", "UnhealthyThreshold"),
    ];
    let mut monitor =
        Value::from_iter(given.map(|(field, key)| (field, check.field(key).value().clone())));
    monitor["type"] = protocol.into();
    if protocol != "TCP" {
        monitor["url_path"] = path.into();
    }
    Some(monitor)
}

fn pool_name(properties: &Map, listener: &Value) -> String {
    let [own, instance] =
        [PORT, "InstancePort"].map(|key| listener.field(key).count().unwrap_or_default());
    let checked =
        target(properties.field(CHECK).field("Target").str()).map_or(instance, |it| it.1.into());
    pools::name(listener.field("Protocol").str(), [own, instance, checked])
}

/// What is in a load balancer, and what these properties ask for.
struct Contents<'a> {
    cloud: &'a Cloud,
    id: &'a str,
    wanted: &'a Map,
    instances: Vec<String>,
    pools: Vec<Pool>,
    listeners: Vec<Value>,
}

impl<'a> Contents<'a> {
    async fn read(cloud: &'a Cloud, id: &'a str, wanted: &'a Map) -> Result<Self> {
        let mut instances = Vec::new();
        for name in wanted.field(INSTANCES).list() {
            instances.push(Collection::SERVERS.resolve(cloud, Field::from(name).str()).await?);
        }
        let listed = cloud.get(OCTAVIA, Collection::LISTENERS.path).query("loadbalancer_id", id);
        let mut listeners = listed.list(Collection::LISTENERS.many).await?;
        listeners.retain(|it| it["loadbalancers"][0]["id"] == id);
        Ok(Self { cloud, id, wanted, instances, pools: Pool::all(cloud, id).await?, listeners })
    }

    fn pool_of(&self, listener: &Value) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.shown["name"] == pool_name(self.wanted, listener))
    }

    fn has(&self, listener: &Value) -> bool {
        self.pool_of(listener)
            .is_some_and(|pool| self.listeners.iter().any(|it| it["default_pool_id"] == pool.id()))
    }

    fn post(&self, among: Collection, fields: Value) -> Option<Call<'a>> {
        Some(self.cloud.post(OCTAVIA, among.path).wrapping(among.one, fields))
    }

    fn delete(&self, among: Collection, object: &Value) -> Option<Call<'a>> {
        Some(self.cloud.delete(OCTAVIA, &among.at(&[object.field("id").str()])))
    }

    async fn next_change(&self) -> Result<Option<Call<'a>>> {
        let wanted = self.wanted.field(LISTENERS).list();
        for listener in wanted {
            let Some(pool) = self.pool_of(listener) else {
                let name = pool_name(self.wanted, listener);
                let pool = json!({"name": name, "loadbalancer_id": self.id, "protocol": listener["Protocol"], "lb_algorithm": "ROUND_ROBIN"});
                return Ok(self.post(Collection::POOLS, pool));
            };
            if let Some(change) =
                self.next_in(pool).await?.or_else(|| self.next_for(listener, pool))
            {
                return Ok(Some(change));
            }
        }
        let is_wanted =
            |it: &Value| wanted.iter().any(|wanted| wanted[PORT] == it["protocol_port"]);
        if let Some(stale) = self.listeners.iter().find(|it| it["name"] == OWN && !is_wanted(it)) {
            return Ok(self.delete(Collection::LISTENERS, stale));
        }
        let is_used =
            |pool: &Pool| wanted.iter().any(|it| pool.shown["name"] == pool_name(self.wanted, it));
        Ok(self
            .pools
            .iter()
            .find(|pool| !is_used(pool))
            .and_then(|pool| self.delete(Collection::POOLS, &pool.shown)))
    }

    /// The next change to a pool's monitor or members. A new pool gets the groups' members from the others.
    async fn next_in(&self, pool: &Pool) -> Result<Option<Call<'a>>> {
        let held = match pool.shown.field("healthmonitor_id").text() {
            Some(id) => MONITORS.show(self.cloud, id).await?,
            None => None,
        };
        match (monitor(self.wanted.field(CHECK)), held) {
            (Some(mut wanted), None) => {
                wanted["pool_id"] = pool.id().into();
                return Ok(self.post(MONITORS, wanted));
            }
            (wanted, Some(held))
                if wanted.as_ref().is_none_or(|it| {
                    Field::from(it).entries().any(|(key, it)| held[key] != *it)
                }) =>
            {
                return Ok(self.delete(MONITORS, &held));
            }
            _ => {}
        }
        if let Some(instance) = self.instances.iter().find(|it| pool.member(it).is_none()) {
            return Ok(Some(
                pool.add(self.cloud, &member_for(self.cloud, instance, &[OWN]).await?),
            ));
        }
        let is_listed = |member: &Value| member.field("tags").texts().contains(OWN);
        let mut others = self
            .pools
            .iter()
            .flat_map(|it| &it.members)
            .filter(|_| pool.shown.field("listeners").is_unset());
        let missing =
            others.find(|it| !is_listed(it) && pool.member(it.field("name").str()).is_none());
        let stale = pool
            .members
            .iter()
            .find(|it| is_listed(it) && !self.instances.iter().any(|id| it["name"] == *id));
        Ok(missing
            .map(|it| pool.add(self.cloud, it))
            .or(stale.map(|it| pool.remove(self.cloud, it))))
    }

    /// The next change that leads a listener's port to its pool.
    fn next_for(&self, listener: &Value, pool: &Pool) -> Option<Call<'a>> {
        let among = Collection::LISTENERS;
        match self.listeners.iter().find(|it| it["name"] == OWN && it["protocol_port"] == listener[PORT]) {
            None => self.post(among, json!({"name": OWN, "loadbalancer_id": self.id, "protocol": listener["Protocol"], "protocol_port": listener[PORT], "default_pool_id": pool.id()})),
            Some(held) if held["protocol"] != listener["Protocol"] => self.delete(among, held),
            Some(held) if held["default_pool_id"] == pool.id() => None,
            Some(held) => {
                let call = self.cloud.put(OCTAVIA, &among.at(&[held.field("id").str()]));
                Some(call.wrapping(among.one, json!({"default_pool_id": pool.id()})))
            }
        }
    }
}

async fn subnet(cloud: &Cloud, run: &Run) -> Result<Value> {
    let first = |key| run.property(key).list().first().and_then(Value::as_str);
    if let Some(subnet) = first("Subnets") {
        return Ok(Collection::SUBNETS.resolve(cloud, subnet).await?.into());
    }
    if let Some(instance) = first(INSTANCES) {
        let instance = Collection::SERVERS.resolve(cloud, instance).await?;
        return Ok(member_for(cloud, &instance, &[]).await?["subnet_id"].take());
    }
    let call = cloud.get(NEUTRON, Collection::SUBNETS.path).query("ip_version", "4");
    let own = call.query("project_id", &cloud.account().await?.project_id).list("subnets").await?;
    match pluck(&own, "id")[..] {
        [id] => Ok(id.into()),
        _ => Err(Failure::invalid(format!("the project has {} subnets; give Subnets", own.len()))),
    }
}

struct LoadBalancer;

#[async_trait]
impl Hooks for LoadBalancer {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let check = given.field(CHECK);
        if check.field("Target").text().is_some_and(|text| target(text).is_none()) {
            return Err(Failure::invalid(
                "Target must be TCP:PORT, HTTP:PORT/PATH or HTTPS:PORT/PATH",
            ));
        }
        let [interval, timeout] = ["Interval", "Timeout"].map(|key| check.field(key).count());
        if interval.is_some() && interval < timeout {
            return Err(Failure::invalid("Timeout is above Interval"));
        }
        let mut ports = std::collections::HashSet::new();
        let all =
            given.field(LISTENERS).items().into_iter().filter_map(|it| it.field(PORT).count());
        match all.into_iter().find(|port| !ports.insert(*port)) {
            Some(port) => Err(Failure::invalid(format!("two listeners have the port {port}"))),
            None => Ok(()),
        }
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut body = api.creation(run).await?;
        body.retain(|_, it| Field::from(&*it).is_set());
        body.insert("name".to_owned(), name(run).into());
        body.insert("vip_subnet_id".to_owned(), subnet(&api.cloud, run).await?);
        api.post(run, body).await
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        if api.status(it) != "ACTIVE" {
            return Ok(Step::Done);
        }
        let contents =
            Contents::read(&api.cloud, it.field("id").str(), &run.instance.properties).await?;
        let Some(change) = contents.next_change().await? else { return Ok(Step::Done) };
        api.in_turn(change.send()).await?;
        Ok(wait(run, "its listeners and members to be made"))
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let call = api.call(Method::DELETE, &[&physical_id(&run.instance)?]);
        api.delete_by(call.query("cascade", "true"), run).await
    }

    async fn deleted_with(&self, api: &Api<'_>, id: &str) -> Result<Vec<String>> {
        let listeners = Contents::read(&api.cloud, id, &Map::new()).await?.listeners;
        api.foreign("listener", pluck(listeners.iter().filter(|it| it["name"] != OWN), "id")).await
    }

    async fn drift(&self, api: &Api<'_>, me: &Instance, it: &Value) -> Result<Map> {
        let contents = Contents::read(&api.cloud, it.field("id").str(), &me.properties).await?;
        let listeners = me.property(LISTENERS).list().iter().filter(|it| contents.has(it));
        let instances = me.property(INSTANCES).list().iter().zip(&contents.instances);
        let instances =
            instances.filter(|(_, id)| contents.pools.iter().all(|pool| pool.member(id).is_some()));
        let present = [
            (LISTENERS, Vec::from_iter(listeners)),
            (INSTANCES, instances.map(|it| it.0).collect()),
        ];
        let mut drift = api.drift(me, it).await?;
        let lacking =
            present.into_iter().filter(|(key, left)| left.len() < me.property(key).list().len());
        drift.extend(lacking.map(|(key, left)| (key.to_owned(), json!(left))));
        let is_unchecked =
            contents.pools.iter().any(|pool| pool.shown["healthmonitor_id"].is_null());
        drift.extend(
            (me.property(CHECK).is_set() && is_unchecked).then(|| (CHECK.to_owned(), Value::Null)),
        );
        Ok(drift)
    }

    async fn attribute(&self, _: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        Ok(if name == "DNSName" { it["vip_address"].clone() } else { "".into() })
    }
}

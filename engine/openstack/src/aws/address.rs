//! `AWS::EC2::EIP` and `AWS::EC2::EIPAssociation`.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Context, Descriptor, Failure, Field, Fields, Instance, Property, Provider, Result, Run,
    Step,
};
use settle_template::{Map, Value};

use super::route_table::way_out;
use super::{gateway, routes, subnet, vpc};
use crate::claims;
use crate::client::lookup::{not_found, pluck, unless_missing};
use crate::client::{Cloud, Collection, NEUTRON};
use crate::neutron::floating_ip_condition;
use crate::neutron::routing::{self, Floating};
use crate::nova::{first_address, only_external_network};
use crate::properties::{formatted, one_of};
use crate::shape::link::{Link, link};
use crate::shape::object::{Api, Condition, Created, Hooks, Object};
use crate::shape::steps::{all_properties, is_due};

const ADDRESSES: Collection = Collection::FLOATING_IPS;
const INSTANCE: &str = "InstanceId";
const CARD: &str = "NetworkInterfaceId";
const ALLOCATION: &str = "AllocationId";

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("AWS::EC2::EIP", "A floating IP. A reference to it is its address.")
            .properties([
                Collection::SERVERS
                    .property(INSTANCE)
                    .about("The instance that it leads to.")
                    .updatable(),
                one_of("Domain", ["vpc"])
                    .about("Where it serves, which is always a VPC.")
                    .implied("vpc"),
            ])
            .attributes([(ALLOCATION, "Its id.")])
            .depends_on(|me, siblings| {
                if me.targets(&[INSTANCE]).is_empty() { Vec::new() } else { routes(siblings) }
            });
    Object::new(ADDRESSES, descriptor)
        .apart([INSTANCE, "Domain"])
        .referred_to_by("floating_ip_address")
        .hooks(ElasticIp)
}

/// The id of the port that these properties lead an address to, and that port's address.
async fn target(cloud: &Cloud, properties: &Map) -> Result<Option<(String, Option<String>)>> {
    if let Some(card) = properties.field(CARD).text() {
        return Ok(Some((Collection::PORTS.resolve(cloud, card).await?, None)));
    }
    let Some(name) = properties.field(INSTANCE).text() else { return Ok(None) };
    let server = Collection::SERVERS.resolve(cloud, name).await?;
    Ok(first_address(cloud, &server).await?.map(|(port, address)| (port, Some(address))))
}

/// Whether an address leads where these properties say.
async fn leads_to(cloud: &Cloud, address: &Value, properties: &Map) -> Result<bool> {
    let Some(port) = address.field("port_id").text() else { return Ok(false) };
    let (key, among, field) = match properties.field(CARD).is_set() {
        true => (CARD, Collection::PORTS, "id"),
        false => (INSTANCE, Collection::SERVERS, "device_id"),
    };
    let id = unless_missing(among.resolve(cloud, properties.field(key).str()).await)?;
    let port = Collection::PORTS.show(cloud, port).await?.unwrap_or_default();
    Ok(id.is_some_and(|id| port[field] == id))
}

/// A VPC's own router gets its gateway when the first address needs it.
async fn bind(cloud: &Cloud, address: &Value, properties: &Map) -> Result<()> {
    let (port, fixed) = target(cloud, properties).await?.ok_or_else(|| {
        let message =
            format!("The instance {} has no IPv4 address", properties.field(INSTANCE).str());
        Failure::new("InterfaceNotFound", message)
    })?;
    let shown =
        Collection::PORTS.show(cloud, &port).await?.ok_or_else(|| not_found("port", &port))?;
    let router = vpc::router(cloud, shown.field("network_id").str()).await?;
    if let Some(router) = router.filter(|it| way_out(it).is_none()) {
        let subnets = pluck(shown.field("fixed_ips").list(), "subnet_id");
        let serving = subnet::routers_of(cloud, subnets.first().unwrap_or(&"")).await?;
        if serving.iter().any(|id| router["id"] == *id) {
            gateway::set(cloud, &router, address.field("floating_network_id").text()).await?;
        }
    }
    let call = cloud.put(NEUTRON, &ADDRESSES.at(&[address.field("id").str()]));
    call.wrapping(ADDRESSES.one, json!({"port_id": port, "fixed_ip_address": fixed})).send().await
}

/// What the port that is to have this address needs of others.
async fn rivals(cloud: &Cloud, id: Option<&str>, run: &Run, needs: &mut Vec<Claim>) -> Result<()> {
    let is_known = [INSTANCE, CARD].iter().all(|key| !run.property(key).has_unknown());
    if is_known
        && let Some(Some((port, fixed))) =
            unless_missing(target(cloud, &run.instance.properties).await)?
    {
        routing::insist_on_binding(cloud, id, &port, needs).await?;
        needs.extend(
            routing::rivals(cloud, Floating { id, network: None }, &port, fixed.as_deref()).await?,
        );
    }
    Ok(())
}

struct ElasticIp;

#[async_trait]
impl Hooks for ElasticIp {
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        api.post(run, json!({"floating_network_id": only_external_network(&api.cloud).await?}))
            .await
    }

    fn condition(&self, _: &Api<'_>, instance: &Instance, it: &Value) -> Condition {
        floating_ip_condition(instance, it)
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        if !is_due(run, INSTANCE) {
            return Ok(Step::Done);
        }
        if run.property(INSTANCE).is_set() {
            return bind(&api.cloud, it, &run.instance.properties).await.map(|()| Step::Done);
        }
        self.release(api, run).await
    }

    async fn drift(&self, api: &Api<'_>, me: &Instance, it: &Value) -> Result<Map> {
        let differs =
            me.property(INSTANCE).is_set() && !leads_to(&api.cloud, it, &me.properties).await?;
        Ok(Map::from_iter(differs.then(|| (INSTANCE.to_owned(), Value::Null))))
    }

    async fn attribute(&self, _: &Api<'_>, it: &Value, _: &str) -> Result<Value> {
        Ok(it["id"].clone())
    }

    fn claims(&self, me: &Instance) -> Vec<Claim> {
        let bound = me.physical_id.as_deref().filter(|_| me.property(INSTANCE).is_set());
        Vec::from_iter(bound.map(|id| claims::binding(id).yielding()))
    }

    async fn needs(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Claim>> {
        let mut needs = self.claims(&run.instance);
        rivals(&api.cloud, run.instance.physical_id.as_deref(), run, &mut needs)
            .await
            .map(|()| needs)
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let it = api.show(&run.instance).await?.unwrap_or_default();
        for properties in all_properties(run) {
            if leads_to(&api.cloud, &it, &properties).await? {
                return routing::unbind(&api.cloud, &it).await.map(|()| Step::Done);
            }
        }
        Ok(Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, it: &Value) -> Result<Step> {
        if run.property(INSTANCE).is_set() {
            bind(&api.cloud, it, &run.instance.properties).await?;
        }
        Ok(Step::Done)
    }
}

pub(super) fn association() -> Arc<dyn Provider> {
    let properties = [
        Property::string(ALLOCATION).about("The floating IP's id."),
        formatted("EIP", "ip_addr").about("Its address, in place of that."),
        Collection::SERVERS.property(INSTANCE).about("The instance that it leads to."),
        Collection::PORTS.property(CARD).about("The port that it leads to, in place of that."),
    ];
    let descriptor =
        Descriptor::new("AWS::EC2::EIPAssociation", "Leads a floating IP to an instance.")
            .properties(properties.map(Property::updatable))
            .part()
            .depends_on(|_, siblings| routes(siblings));
    link(NEUTRON, descriptor, Association)
}

/// The floating IP that an association's properties name.
async fn address(cloud: &Cloud, properties: &Map) -> Result<Option<Value>> {
    match (properties.field(ALLOCATION).text(), properties.field("EIP").text()) {
        (Some(id), _) => ADDRESSES.show(cloud, id).await,
        (None, Some(ip)) => Ok(ADDRESSES.having(cloud, "floating_ip_address", ip).await?.pop()),
        (None, None) => Ok(None),
    }
}

fn named(properties: &Map) -> &str {
    properties.field(ALLOCATION).text().unwrap_or(properties.field("EIP").str())
}

/// The key, in an association's data, of the id of a floating IP that it names by address. A stored name.
const ID: &str = "floatingip_id";

struct Association;

#[async_trait]
impl Link for Association {
    const NOUN: &'static str = "association";
    const MOVES: bool = true;

    fn validate(&self, given: Field<'_>) -> Result<()> {
        given.at_least_one(&[ALLOCATION, "EIP"])?;
        given.not_both(ALLOCATION, "EIP")?;
        given.at_least_one(&[INSTANCE, CARD])
    }

    /// The cloud gives it no id, so it keeps the first that it had, also through an adoption.
    async fn id(&self, _: &Cloud, me: &Instance) -> Result<String> {
        Ok(me.physical_id.as_ref().unwrap_or(&me.id).clone())
    }

    /// It takes the place of any association that the address has.
    async fn reserve(&self, _: &Cloud, _: &mut Instance, _: bool) -> Result<()> {
        Ok(())
    }

    async fn exists(&self, cloud: &Cloud, me: &Instance) -> Result<bool> {
        Ok(self.show(cloud, &me.properties).await?.is_some())
    }

    async fn show(&self, cloud: &Cloud, properties: &Map) -> Result<Option<Value>> {
        let Some(it) = address(cloud, properties).await? else { return Ok(None) };
        Ok(leads_to(cloud, &it, properties).await?.then_some(it))
    }

    async fn connect(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let properties = run.instance.properties.clone();
        let it = address(cloud, &properties)
            .await?
            .ok_or_else(|| not_found("floating IP", named(&properties)))?;
        run.instance.data.insert(ID.to_owned(), it["id"].clone());
        bind(cloud, &it, &properties).await.map(|()| Step::Done)
    }

    async fn disconnect(&self, cloud: &Cloud, _: &mut Run, held: &Map) -> Result<Step> {
        if let Some(it) = self.show(cloud, held).await? {
            routing::unbind(cloud, &it).await?;
        }
        Ok(Step::Done)
    }

    fn claims(&self, me: &Instance) -> Vec<Claim> {
        let names = [named(&me.properties)].into_iter().chain(me.data.field(ID).text());
        names.map(|name| claims::binding(name).identifying().yielding()).collect()
    }

    async fn needs(&self, cloud: &Cloud, run: &Run, needs: &mut Vec<Claim>) -> Result<()> {
        let is_known = [ALLOCATION, "EIP"].iter().all(|key| !run.property(key).has_unknown());
        let it = if is_known { address(cloud, &run.instance.properties).await? } else { None };
        let id = it.as_ref().and_then(|it| it.field("id").text());
        needs.extend(
            id.filter(|_| run.property("EIP").is_set()).map(|id| claims::binding(id).yielding()),
        );
        rivals(cloud, id, run, needs).await
    }

    async fn is_left(&self, cx: &dyn Context, me: &Instance) -> Result<bool> {
        let id = me.data.field(ID).text().unwrap_or(named(&me.properties));
        let hosts = cx.peers(id).await?;
        Ok(hosts.iter().any(|host| host.stays && host.instance.property(INSTANCE).is_set()))
    }
}

//! `OS::Neutron::Router`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Existing, Failure, Field, Fields, Goal, Instance, Property, Result, Run,
    Step,
};
use settle_template::{Map, Value};

use super::agents::Agents;
use super::{blockers, common, extra_route, router_gateway, routing};
use crate::claims;
use crate::client::Collection;
use crate::client::lookup::{pluck, unless_missing};
use crate::properties::formatted;
use crate::shape::dependencies::subnets_of;
use crate::shape::object::{Api, Hooks, Object};
use crate::shape::steps::physical_id;

pub(super) const NAME: &str = "OS::Neutron::Router";
pub(super) const GATEWAY_NETWORK: &[&str] = &["external_gateway_info", "network"];

const GATEWAY: &str = "external_gateway_info";
const AGENT: &str = "l3_agent_id";
const AGENTS: &str = "l3_agent_ids";

pub(super) fn resource_type() -> Object {
    let address = [
        formatted("ip_address", "ip_addr").about("The address."),
        Collection::SUBNETS.property("subnet").about("The subnet to take it from."),
    ];
    let gateway = [
        Collection::NETWORKS.property("network").about("An external network.").required(),
        Property::boolean("enable_snat")
            .about("Whether to translate the source of outgoing traffic."),
        Property::list_of_maps("external_fixed_ips", address).about("Its addresses there."),
    ];
    let descriptor = Descriptor::new(NAME, "A router between subnets, and to the outside.")
        .properties([
            common::name(),
            common::admin_state_up(),
            Property::map_of("external_gateway_info", gateway).about("Its way out.").updatable(),
            Property::boolean("distributed")
                .about("Whether it runs on every compute host.")
                .any_if_absent(),
            Property::boolean("ha").about("Whether it has a standby.").any_if_absent(),
            common::availability_zone_hints().updatable(),
            common::tags(),
            common::tenant_id(),
            common::value_specs().updatable(),
            Property::list_of(AGENTS, Property::string(""))
                .about("The ids of the agents that host it. For administrators.")
                .updatable(),
            Property::string(AGENT).about("The old form of a single l3_agent_ids.").updatable(),
        ])
        .attributes([
            ("admin_state_up", "Whether it is switched on."),
            ("external_gateway_info", "Its way out."),
            ("name", "Its name."),
            ("status", "Its status."),
            ("tenant_id", "The id of its project."),
        ])
        .depends_on(|me, siblings| subnets_of(me, GATEWAY_NETWORK, siblings));
    Object::new(Collection::ROUTERS, descriptor)
        .rename("external_gateway_info.network", "network_id")
        .rename("external_gateway_info.external_fixed_ips.subnet", "subnet_id")
        .clear("external_gateway_info", json!({}))
        .clear("availability_zone_hints", json!([]))
        .apart([AGENT, AGENTS])
        .shares(&["external_gateway_info"], &[router_gateway::PART])
        .hooks(Router)
}

struct Router;

#[async_trait]
impl Hooks for Router {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        for (a, b) in [(AGENT, AGENTS), ("distributed", AGENT), ("distributed", AGENTS)] {
            given.not_both(a, b)?;
        }
        if given.field(AGENTS).items().len() > 1 && given.field("ha").is_unset() {
            return Err(Failure::invalid("only a router with ha can have several l3_agent_ids"));
        }
        given.not_both("distributed", "ha")
    }

    /// Only administrators see these two, and only they can make a router that differs in them.
    async fn actual(&self, _: &Api<'_>, _: &mut Existing, router: &Value, _: &Map) -> Result<Map> {
        Ok(["distributed", "ha"]
            .map(|key| (key.to_owned(), json!(router[key] == true)))
            .into_iter()
            .collect())
    }

    async fn undeclared(
        &self,
        api: &Api<'_>,
        instance: &Instance,
        router: &Value,
    ) -> Result<Vec<Claim>> {
        let id = router.field("id").str();
        let mut found = extra_route::claims_on(id, &extra_route::routes(&router["routes"]));
        found.retain(|_| instance.property("value_specs").field("routes").known().is_none());
        let is_asked = instance.property(GATEWAY).is_set();
        found.extend((router.field(GATEWAY).is_set() && !is_asked).then(|| claims::gateway(id)));
        for port in routing::interfaces(&api.cloud, id).await? {
            let subnets = pluck(port.field("fixed_ips").list(), "subnet_id");
            found.extend(subnets.into_iter().map(|subnet| routing::interface(&port, subnet)));
        }
        found.dedup();
        Ok(found)
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let gateway = instance.property(GATEWAY);
        let addresses = pluck(gateway.field("external_fixed_ips").list(), "ip_address");
        addresses
            .iter()
            .filter_map(|it| claims::address(gateway.field("network").str(), it))
            .map(Claim::identifying)
            .collect()
    }

    async fn blockers(&self, api: &Api<'_>, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        let matters =
            if goal == Goal::Converge { run.changes(GATEWAY) } else { !run.claims.is_empty() };
        let Some(router) = (if matters { api.show(&run.instance).await? } else { None }) else {
            return Ok(Vec::new());
        };
        // A network that is not known yet is another one.
        let changes = if goal == Goal::Converge {
            unless_missing(api.changes(run, &router).await)?
        } else {
            None
        };
        match &changes {
            Some(body) if !body.contains_key(GATEWAY) => Ok(Vec::new()),
            _ => {
                routing::gateway_users(
                    &api.cloud,
                    &router,
                    changes.as_ref().and_then(|it| it[GATEWAY]["network_id"].as_str()),
                )
                .await
            }
        }
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if api.show(&run.instance).await?.is_some() {
            api.put(&physical_id(&run.instance)?, json!({GATEWAY: {}})).await?;
        }
        Ok(Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, _: &Value) -> Result<Step> {
        if let Some(gateway) = api.creation(run).await?.remove(GATEWAY) {
            api.put(&physical_id(&run.instance)?, json!({GATEWAY: gateway})).await?;
        }
        Ok(Step::Done)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        blockers::delete(api, run).await
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, _: &mut Value) -> Result<Step> {
        let properties = &run.instance.properties;
        let agents =
            properties.field(AGENTS).texts().into_iter().chain(properties.field(AGENT).text());
        let agents = Vec::from_iter(agents);
        if agents.is_empty() && !run.changes(AGENTS) && !run.changes(AGENT) {
            return Ok(Step::Done);
        }
        Agents::L3.assign(&api.cloud, &physical_id(&run.instance)?, &agents).await
    }
}

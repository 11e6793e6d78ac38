//! `OS::Neutron::FloatingIP`.

use async_trait::async_trait;
use settle_resources::{
    Claim, Context, Descriptor, Existing, Failure, Field, Fields, Instance, Result, Run, Sibling,
    Siblings, Step, Target,
};
use settle_template::{Map, Value};

use super::routing::{self, Floating};
use super::{common, router, router_gateway, router_interface};
use crate::address;
use crate::claims::{self, id_if_known};
use crate::client::Collection;
use crate::client::lookup::unless_missing;
use crate::properties::formatted;
use crate::shape::compare::as_wanted;
use crate::shape::dependencies::{may_meet, pointing_at, subnets_of};
use crate::shape::object::{Api, Condition, Hooks, Object};
use crate::shape::steps::{has_worked, physical_id};
use crate::shape::takeover;

const NAME: &str = "OS::Neutron::FloatingIP";

const BINDING: [&str; 2] = ["port_id", "fixed_ip_address"];

/// The key, in the resource's data, of the port that it still led to when an association was to take
/// the place of its `port_id`. A stored name.
const LEFT_AT: &str = "left_at";

/// The types that lead a floating IP to a port, each with its property that names the address.
const ASSOCIATIONS: &[(&str, &str)] = &[
    ("OS::Neutron::FloatingIPAssociation", "floatingip_id"),
    ("OS::Nova::FloatingIPAssociation", "floating_ip"),
];

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(NAME, "An outside address that leads to a port.")
        .properties([
            Collection::NETWORKS
                .property("floating_network")
                .about("The network to take it from.")
                .alias("floating_network_id")
                .required(),
            Collection::SUBNETS
                .property("floating_subnet")
                .about("The subnet to take it from.")
                .any_if_absent(),
            formatted("floating_ip_address", "ip_addr")
                .about("The address to take.")
                .any_if_absent(),
            Collection::PORTS.property("port_id").about("The port that it leads to.").updatable(),
            formatted("fixed_ip_address", "ip_addr")
                .about("Which of the port's addresses.")
                .updatable(),
            // Neutron cannot change these. Heat accepts the change and drops it.
            formatted("dns_name", "rel_dns_name").about("Its name in DNS.").update_unsupported(),
            formatted("dns_domain", "dns_domain")
                .about("The DNS domain of that name.")
                .update_unsupported(),
            common::value_specs(),
        ])
        .attributes([
            ("fixed_ip_address", "The address that it leads to."),
            ("floating_ip_address", "The address."),
            ("floating_network_id", "The id of its network."),
            ("port_id", "The id of the port that it leads to."),
            ("router_id", "The id of the router that carries it."),
            ("tenant_id", "The id of its project."),
        ])
        .depends_on(dependencies);
    Object::new(Collection::FLOATING_IPS, descriptor)
        .rename("floating_network", "floating_network_id")
        .rename("floating_subnet", "subnet_id")
        .clear("port_id", Value::Null)
        .clear("fixed_ip_address", Value::Null)
        .together(&BINDING)
        .shares(&BINDING, ASSOCIATIONS)
        .live(BINDING)
        .hooks(FloatingIp)
}

/// The address works only along a whole route: gateway, router, and the interface on the
/// port's subnet. Neutron refuses to bind it before, and to take the route apart after.
fn dependencies(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    let network = me.targets(&["floating_network"]);
    [
        pointing_at(&network, router::NAME, router::GATEWAY_NETWORK, siblings),
        pointing_at(&network, router_gateway::NAME, &["network"], siblings),
        subnets_of(me, &["floating_network"], siblings),
        interfaces_serving(me, siblings),
    ]
    .concat()
}

struct FloatingIp;

#[async_trait]
impl Hooks for FloatingIp {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("fixed_ip_address").is_set() && given.field("port_id").is_unset() {
            return Err(Failure::new(
                "ResourcePropertyDependency",
                "fixed_ip_address needs port_id",
            ));
        }
        Ok(())
    }

    fn condition(&self, _: &Api<'_>, instance: &Instance, it: &Value) -> Condition {
        condition(instance, it)
    }

    /// The update has left the binding to an association. If that will lead elsewhere, the binding
    /// would only be in the way of whatever comes to the old port.
    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        if !run.changes("port_id") {
            return Ok(Step::Done);
        }
        run.instance.data.remove(LEFT_AT);
        let (id, port) = (physical_id(&run.instance)?, it["port_id"].clone());
        let had_port = run.former_properties.iter().any(|it| it.field("port_id").is_set());
        match port.as_str().filter(|_| had_port && run.property("port_id").is_unset()) {
            Some(at) if may_stay_at(api, &id, at).await? => {
                run.instance.data.insert(LEFT_AT.to_owned(), port);
            }
            Some(_) => {
                routing::unbind(&api.cloud, it).await?;
                *it = api.existing(&run.instance).await?;
            }
            None => {}
        }
        Ok(Step::Done)
    }

    async fn undeclared(&self, _: &Api<'_>, _: &Instance, it: &Value) -> Result<Vec<Claim>> {
        Ok(Vec::from_iter(it["port_id"].is_string().then(|| claims::binding(it.field("id").str()))))
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let key = "floating_ip_address";
        let address = instance.property(key).text().unwrap_or(instance.attributes.field(key).str());
        let address = claims::address(instance.property("floating_network").str(), address);
        let provisional = instance.property("port_id").is_unset();
        let bound = instance.physical_id.as_deref();
        let bound = bound.filter(|_| !provisional || instance.data.contains_key(LEFT_AT));
        let bound = bound.map(|id| Claim { provisional, ..claims::binding(id).yielding() });
        address.map(|it| it.identifying().inseparable()).into_iter().chain(bound).collect()
    }

    async fn needs(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Claim>> {
        let Some(port) =
            id_if_known(&api.cloud, Collection::PORTS, run.property("port_id").str()).await?
        else {
            return Ok(Vec::new());
        };
        let network =
            id_if_known(&api.cloud, Collection::NETWORKS, run.property("floating_network").str())
                .await?;
        let id = run.instance.physical_id.as_deref();
        let mut needs = routing::rivals(
            &api.cloud,
            Floating { id, network },
            &port,
            run.property("fixed_ip_address").text(),
        )
        .await?;
        needs.extend(id.map(|id| claims::binding(id).yielding()));
        routing::insist_on_binding(&api.cloud, id, &port, &mut needs).await?;
        Ok(needs)
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if api.is_deleted_by(run) {
            return api.delete(run).await;
        }
        let left_at = run.instance.data.get(LEFT_AT).filter(|_| run.property("port_id").is_unset());
        let is_own = |port: &Value| port.is_string() && left_at.is_none_or(|at| at == port);
        if let Some(it) = api.show(&run.instance).await?.filter(|it| is_own(&it["port_id"])) {
            routing::unbind(&api.cloud, &it).await?;
        }
        Ok(Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, _: &Value) -> Result<Step> {
        if run.property("port_id").is_set() {
            let mut binding = api.creation(run).await?;
            binding.retain(|field, _| BINDING.contains(&field.as_str()));
            api.put(&physical_id(&run.instance)?, binding.into()).await?;
        }
        Ok(Step::Done)
    }

    /// Neutron does not show the subnet that an address is from.
    async fn actual(
        &self,
        api: &Api<'_>,
        _: &mut Existing,
        it: &Value,
        wanted: &Map,
    ) -> Result<Map> {
        let key = "floating_subnet";
        let Some(subnet) = wanted.field(key).text().filter(|_| !wanted.field(key).has_unknown())
        else {
            return Ok(Map::new());
        };
        let id = unless_missing(Collection::SUBNETS.resolve(&api.cloud, subnet).await)?;
        let Some(id) = id else { return Ok(Map::new()) };
        let subnet = Collection::SUBNETS.show(&api.cloud, &id).await?.unwrap_or_default();
        let held = it["floating_ip_address"].as_str().and_then(|text| text.parse().ok());
        let is_within = subnet["network_id"] == it["floating_network_id"]
            && subnet["cidr"]
                .as_str()
                .zip(held)
                .is_some_and(|(cidr, held)| address::contains(cidr, held));
        Ok(if is_within { as_wanted(wanted, &[key]) } else { Map::new() })
    }
}

/// Whether an association in the template may lead this floating IP to this port.
async fn may_stay_at(api: &Api<'_>, id: &str, port: &str) -> Result<bool> {
    let shown = Collection::PORTS.show(&api.cloud, port).await?.unwrap_or_default();
    let siblings = api.cx.list_resources(&api.cx.stack().id).await?;
    let ends = [("port_id", port), ("server_id", shown.field("device_id").str())];
    for ((implementation, address), (key, end)) in ASSOCIATIONS.iter().zip(ends) {
        // A sibling would be named by `get_resource`, and so be known.
        let is_sibling = siblings.iter().any(|it| it.physical_id.as_deref() == Some(end));
        let leads_there = |given: Field<'_>| match given.text() {
            Some(name) => name == end || name == shown["name"],
            None => !is_sibling,
        };
        let declared = takeover::declared(api.cx, implementation).await?;
        if declared.iter().any(|it| it.field(address).str() == id && leads_there(it.field(key))) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A floating IP's status tells how its router has fared with it. The address is sound all the same,
/// and leading it to a port anew may be just what mends it.
pub(crate) fn condition(instance: &Instance, floating_ip: &Value) -> Condition {
    match floating_ip.field("status").str() {
        "ERROR" if has_worked(instance) => Condition::Impaired,
        "ERROR" => Condition::NeverWorked,
        _ => Condition::Ready,
    }
}

/// Whether something other than this association says where the floating IP with this id leads.
pub(crate) async fn is_bound_by_another(cx: &dyn Context, me: &Instance, id: &str) -> Result<bool> {
    let has_port = |properties: &Map| properties.field("port_id").text().is_some();
    takeover::is_taken_over(cx, me, id, has_port, ASSOCIATIONS).await
}

/// The router interfaces that may lead to the port that `me` names as its `port_id`.
pub(super) fn interfaces_serving(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    interfaces_reaching(&me.targets(&["port_id"]), siblings)
}

/// Those that may lead to one of these ports.
pub(super) fn interfaces_reaching(ports: &[Target<'_>], siblings: &Siblings<'_>) -> Vec<String> {
    let serves =
        |interface: &Sibling<'_>| ports.iter().any(|&it| may_serve(*interface, it, siblings));
    siblings.of(router_interface::NAME).filter(serves).map(|it| it.name().to_owned()).collect()
}

/// Whether a router interface may be on the port's network.
fn may_serve(interface: Sibling<'_>, port: Target<'_>, siblings: &Siblings<'_>) -> bool {
    let network_of = |target| match target {
        Target::Resource(name) => siblings.get(name).and_then(|it| it.targets(&["network"]).pop()),
        _ => None,
    };
    let joined = [interface.targets(&["subnet"]), interface.targets(&["port"])].concat();
    match (network_of(port), joined.into_iter().find_map(network_of)) {
        (Some(ours), Some(theirs)) => may_meet(&[ours], &[theirs], siblings),
        _ => true,
    }
}

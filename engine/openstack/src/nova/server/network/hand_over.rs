//! The ports and the addresses that a server claims, gives up and takes back.

use std::time::Duration;

use serde_json::json;
use settle_resources::{Claim, Context, Field, Fields, Instance, Result, Run, Step};
use settle_template::Value;

use super::nic::{Nic, assign, entries, is_automatic};
use super::own::{self, INTERNAL_PORTS};
use super::plan::{self, Leaving, Plan};
use super::{PLAN, WIRING, change_ports, detach_leaving, intended};
use crate::claims::{self, id_if_known};
use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection};
use crate::neutron::{addresses, routing};
use crate::server_status::Change;
use crate::shape::steps::{all_properties, has_lasted, physical_id, store, wait};

/// The key, in the resource's data, of the former `fixed_ips` of each port that has given up an
/// address. A stored name.
const READDRESSED: &str = "released_addresses";
/// How long Nova is given to hear from Neutron of a port's new address.
const GRACE: Duration = Duration::from_secs(30);

pub(in crate::nova::server) fn claims(instance: &Instance) -> Vec<Claim> {
    let own =
        instance.physical_id.iter().cloned().chain(instance.data.field(INTERNAL_PORTS).strings());
    let mut all = Vec::from_iter(own.map(|id| claims::addresses_of(&id)));
    for entry in entries(&instance.properties) {
        all.extend(entry.field("port").text().map(claims::port));
        all.extend(entry.field("floating_ip").text().map(|id| claims::binding(id).yielding()));
        for scope in ["network", "subnet"].iter().filter_map(|key| entry.field(key).text()) {
            all.extend(claims::address(scope, entry.field("fixed_ip").str()));
            let mac_address = entry.field("port_extra_properties").field("mac_address").text();
            all.extend(mac_address.map(|it| claims::mac_address(scope, it)));
        }
    }
    all
}

/// Whoever has come by one of its addresses without asking for it.
pub(in crate::nova::server) async fn needs(cloud: &Cloud, run: &Run) -> Result<Vec<Claim>> {
    let mut needs = Vec::new();
    for entry in Vec::from_iter(entries(&run.instance.properties)) {
        let Some(address) = entry.field("fixed_ip").text() else { continue };
        let scope = match id_if_known(cloud, Collection::NETWORKS, entry.field("network").str())
            .await?
        {
            None => id_if_known(cloud, Collection::SUBNETS, entry.field("subnet").str()).await?,
            network => network,
        };
        if let Some(scope) = scope {
            needs.extend(addresses::holders(cloud, &scope, address, None).await?);
        }
    }
    Ok(needs)
}

/// Whether a port was made for the server, by Nova or by us.
fn is_own(run: &Run, named: &[Nic], port: &Value) -> bool {
    own::is_own(run, port)
        || (claims::is_nameless(port)
            && !named.iter().any(|nic| nic.port.is_some() && nic.fits(port)))
}

/// The server's ports, and every NIC that it may have.
async fn ports_and_nics(cloud: &Cloud, run: &Run) -> Result<(Vec<Value>, Vec<Nic>)> {
    let mut nics = Vec::new();
    for properties in all_properties(run) {
        nics.extend(Nic::held(cloud, &properties).await?);
    }
    Ok((plan::attached(cloud, &physical_id(&run.instance)?).await?, nics))
}

/// The ports that a release asks for, by their ids or their MAC addresses.
pub(in crate::nova::server) async fn asked_ports(cloud: &Cloud, run: &Run) -> Result<Vec<Leaving>> {
    let (ports, nics) = ports_and_nics(cloud, run).await?;
    let mut leaving = Vec::new();
    for port in &ports {
        let (id, mac_address) = (port.field("id").str(), port.field("mac_address").str());
        let mut names = vec![id];
        names.extend(port.field("name").text());
        let mut scopes = pluck(port.field("fixed_ips").list(), "subnet_id");
        scopes.push(port.field("network_id").str());
        let disposable = is_own(run, &nics, port);
        let is_asked = match disposable {
            true => {
                scopes.iter().any(|scope| run.gives_up(&claims::mac_address(scope, mac_address)))
            }
            false => names.iter().any(|name| run.gives_up(&claims::port(name))),
        };
        if is_asked {
            leaving.push(Leaving {
                id: id.to_owned(),
                mac_address: mac_address.to_owned(),
                disposable,
                ..Leaving::default()
            });
        }
    }
    Ok(leaving)
}

/// The floating IPs on the addresses that a release takes. If the server `goes`, that is all of its own.
pub(in crate::nova::server) async fn bindings_in_the_way(
    cloud: &Cloud,
    run: &Run,
    goes: bool,
) -> Result<Vec<Claim>> {
    let ((ports, nics), leaving) =
        (ports_and_nics(cloud, run).await?, asked_ports(cloud, run).await?);
    let mut all = Vec::new();
    for port in ports.iter().filter(|port| is_own(run, &nics, port)) {
        let id = port.field("id").str();
        let is_deleted = goes || leaving.iter().any(|it| it.id == id);
        let bound = routing::bindings(cloud, ("port_id", id), |it| {
            is_deleted || addresses::is_asked_for(run, it)
        })
        .await?;
        all.extend(bound.into_iter().map(|claim| Claim { yields: is_deleted, ..claim }));
    }
    Ok(all)
}

/// The floating IPs that other resources lead to the ports which an update takes from the server.
/// They would be lost in silence, since nothing about those resources changes.
pub(in crate::nova::server) async fn bindings_of_leaving(
    cloud: &Cloud,
    run: &Run,
) -> Result<Vec<Claim>> {
    let Some(plan) = intended(cloud, run).await? else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    for leaving in &plan.leaving {
        all.extend(routing::bindings(cloud, ("port_id", &leaving.id), |_| true).await?);
    }
    let own = Vec::from_iter(
        plan.floating.iter().filter_map(|nic| nic.floating_ip.as_deref()).map(claims::binding),
    );
    Ok(all.into_iter().filter(|claim| !own.contains(claim)).map(Claim::yielding).collect())
}

/// One step of giving up the floating IPs, the ports and the addresses that a release asks for.
pub(in crate::nova::server) async fn release(
    cloud: &Cloud,
    run: &mut Run,
    server: &Value,
) -> Result<Step> {
    let Ok(plan) = serde_json::from_value::<Plan>(run.progress[PLAN].clone()) else {
        run.progress[PLAN] =
            json!(Plan { leaving: asked_ports(cloud, run).await?, ..Plan::default() });
        return Ok(store(WIRING));
    };
    let (ports, nics) = ports_and_nics(cloud, run).await?;
    for id in nics.iter().filter_map(|nic| nic.floating_ip.as_deref()) {
        if run.gives_up(&claims::binding(id))
            && let Some(it) = Collection::FLOATING_IPS.show(cloud, id).await?
            && ports.iter().any(|port| port["id"] == it["port_id"])
        {
            crate::neutron::routing::unbind(cloud, &it).await?;
        }
    }
    match detach_leaving(cloud, run, server, &plan, true).await? {
        Step::Done => {}
        step => return Ok(step),
    }
    for port in &ports {
        let id = port.field("id").str();
        let is_asked = addresses::of(&port["fixed_ips"])
            .into_iter()
            .any(|it| addresses::is_asked_for(run, it));
        if !is_asked || !is_own(run, &nics, port) {
            continue;
        }
        if run.instance.data.field(READDRESSED).value().get(id).is_none() {
            run.instance.data.entry(READDRESSED).or_insert(json!({}))[id] =
                port["fixed_ips"].clone();
            // Without its address, nothing else would tell that it is the server's own.
            own::record(&mut run.instance, id);
            return Ok(store(WIRING));
        }
        addresses::give_up(cloud, run, port).await?;
    }
    own::sweep(cloud, run, "").await.map(|()| Step::Done)
}

/// One step of giving an idle server the addresses and the ports of the run's properties.
pub(in crate::nova::server) async fn reclaim(
    cx: &dyn Context,
    cloud: &Cloud,
    run: &mut Run,
    server: &Value,
) -> Result<Step> {
    let wanted = Nic::held(cloud, &run.instance.properties).await?;
    if run.instance.data.contains_key(READDRESSED) {
        readdress(cx, cloud, run, &wanted).await?;
        run.instance.data.remove(READDRESSED);
        return Ok(store(WIRING));
    }
    let ports = plan::attached(cloud, &physical_id(&run.instance)?).await?;
    let is_whole = assign(&wanted, &ports, |_, _| true).iter().all(Option::is_some);
    if !is_whole && !Change::Ports.is_possible(server) {
        return Change::Ports.check(server).map(|()| Step::Done).or_else(|refusal| {
            if server["status"] == "ERROR" { Ok(Step::Done) } else { Err(refusal) }
        });
    }
    // Its attributes are read from Nova next.
    let shown = Vec::from_iter(
        Field::from(&server["addresses"])
            .entries()
            .flat_map(|(_, list)| pluck(Field::from(list).list(), "addr")),
    );
    let is_shown = |port: &Value| {
        pluck(port.field("fixed_ips").list(), "ip_address").iter().all(|it| shown.contains(it))
    };
    if !ports.iter().all(is_shown) && !has_lasted(run, "unshown", GRACE) {
        return Ok(wait(run, "Nova to show the server's addresses"));
    }
    if is_automatic(&run.instance.properties) || (is_whole && !Change::Ports.is_possible(server)) {
        for (nic, port) in wanted.iter().zip(assign(&wanted, &ports, |_, _| true)) {
            nic.bind_floating_ip(cloud, port.map_or("", |port| port.field("id").str())).await?;
        }
        return Ok(Step::Done);
    }
    change_ports(cloud, run, server, &all_properties(run), &wanted).await
}

/// Gives addresses to the ports that have given theirs up. One that no NIC is left for stays without,
/// and is detached next.
async fn readdress(cx: &dyn Context, cloud: &Cloud, run: &Run, wanted: &[Nic]) -> Result<()> {
    let former = run.instance.data.field(READDRESSED);
    let (bare, whole): (Vec<_>, Vec<_>) = (plan::attached(cloud, &physical_id(&run.instance)?)
        .await?)
        .into_iter()
        .partition(|port| former.field(port.field("id").str()).known().is_some());
    let mut open = Vec::new();
    for (nic, _) in wanted
        .iter()
        .zip(assign(wanted, &whole, |_, _| true))
        .filter(|(nic, port)| nic.port.is_none() && port.is_none())
    {
        let network = match (&nic.network, &nic.subnet) {
            (None, Some(id)) => Collection::SUBNETS
                .show(cloud, id)
                .await?
                .map(|it| it.field("network_id").str().to_owned()),
            (network, _) => network.clone(),
        };
        open.push((nic, network));
    }
    for port in &bare {
        let former = former.field(port.field("id").str()).value();
        let had = |nic: &Nic| {
            nic.fixed_ip
                .as_ref()
                .and_then(|it| it.parse().ok())
                .is_some_and(|it| addresses::of(former).contains(&it))
        };
        let fitting = open.iter().enumerate().filter(|(_, (_, network))| {
            network.as_ref().is_none_or(|id| port["network_id"] == *id)
        });
        let mut asked = json!({"subnet_id": null, "ip_address": null});
        match fitting.min_by_key(|(_, (nic, _))| !had(nic)).map(|(place, _)| place) {
            Some(place) => {
                let (nic, _) = open.remove(place);
                (asked["subnet_id"], asked["ip_address"]) =
                    (json!(nic.subnet), json!(nic.fixed_ip));
            }
            None if is_automatic(&run.instance.properties) => {}
            None => continue,
        }
        let asked = Value::from_iter(
            Field::from(&asked)
                .entries()
                .filter(|(_, it)| !it.is_null())
                .map(|(key, it)| (key.clone(), it.clone())),
        );
        addresses::restore(cx, cloud, port, &[asked], former).await?;
    }
    Ok(())
}

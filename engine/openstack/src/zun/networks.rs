//! A container's networks. It has at most one port on each.

use reqwest::Method;
use serde_json::json;
use settle_resources::{Claim, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Map, Value};

use crate::address::canonical;
use crate::claims;
use crate::client::Collection;
use crate::client::lookup::unless_missing;
use crate::properties::formatted;
use crate::shape::object::Api;
use crate::shape::steps::{note, noted, physical_id, wait};

pub(super) fn property() -> Property {
    let keys = [
        Collection::NETWORKS.property("network").about("A network to make a port on."),
        formatted("fixed_ip", "ip_addr").about("The address of that port."),
        Collection::PORTS.property("port").about("A port that exists."),
    ];
    Property::list_of_maps("networks", keys).about("Its networks; else Zun picks one.").updatable()
}

pub(super) fn validate(given: Field<'_>) -> Result<()> {
    given.field("networks").items().into_iter().try_for_each(|network| {
        network.at_least_one(&["network", "port"])?;
        network.not_both("fixed_ip", "port")
    })
}

/// An item with ids, in the terms of a create.
pub(super) fn for_create(item: &Value) -> Value {
    match (item.field("port").text(), item.field("fixed_ip").text()) {
        (Some(port), _) => json!({"port": port}),
        (None, Some(ip)) => {
            json!({"network": item["network"], if ip.contains(':') { "v6-fixed-ip" } else { "v4-fixed-ip" }: ip})
        }
        (None, None) => json!({"network": item["network"]}),
    }
}

pub(super) fn claims(instance: &Instance) -> Vec<Claim> {
    let claim = |item: &Value| match item.field("port").text() {
        Some(port) => Some(claims::port(port)),
        None => claims::address(item.field("network").str(), item.field("fixed_ip").str()),
    };
    instance.property("networks").list().iter().filter_map(claim).collect()
}

/// One item of `networks`, with ids.
struct Link {
    /// `network` or `port`, with its id.
    target: (&'static str, String),
    address: Option<String>,
}

impl Link {
    async fn of(api: &Api<'_>, item: &Value) -> Result<Self> {
        let among =
            if item.field("port").is_set() { Collection::PORTS } else { Collection::NETWORKS };
        let id = among.resolve(&api.cloud, item.field(among.one).str()).await?;
        Ok(Self { target: (among.one, id), address: item.field("fixed_ip").text().map(canonical) })
    }

    /// Those of these properties whose names still lead somewhere.
    async fn all(api: &Api<'_>, properties: &Map) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for item in properties.field("networks").list() {
            all.extend(unless_missing(Self::of(api, item).await)?);
        }
        Ok(all)
    }

    /// Whether the container's addresses on a network are what it asks for.
    fn is_met_by(&self, (network, addresses): (&String, &Value)) -> bool {
        let has =
            |key: &str, it: &str| Field::from(addresses).list().iter().any(|one| one[key] == it);
        match &self.target {
            ("port", port) => has("port", port),
            (_, id) => id == network && self.address.as_ref().is_none_or(|it| has("addr", it)),
        }
    }

    fn is_there(&self, container: &Value) -> bool {
        container.field("addresses").entries().any(|held| self.is_met_by(held))
    }
}

/// One step of an update. It leaves alone the networks that others have attached.
pub(super) async fn step(api: &Api<'_>, run: &mut Run, container: &Value) -> Result<Step> {
    let (mut wanted, mut former) = (Vec::new(), Vec::new());
    for item in run.property("networks").list() {
        wanted.push(Link::of(api, item).await?);
    }
    for properties in &run.former_properties {
        former.extend(Link::all(api, properties).await?);
    }
    let was_open = run.former_properties.iter().any(|it| it.field("networks").is_unset());
    let is_stale = |held| {
        let is_own = was_open || former.iter().any(|it| it.is_met_by(held));
        let is_in_the_way = wanted.iter().any(|it| it.target.1 == *held.0);
        !wanted.is_empty()
            && (is_own || is_in_the_way)
            && !wanted.iter().any(|it| it.is_met_by(held))
    };
    let id = physical_id(&run.instance)?;
    let call = |action| api.call(Method::POST, &[&id, action]);
    let stale = container.field("addresses").entries().find(|held| is_stale(*held));
    let (what, call) = match (stale, wanted.iter().find(|it| !it.is_there(container))) {
        (Some((network, _)), _) => (
            format!("the network {network} to be detached"),
            call("network_detach").query("network", network),
        ),
        (None, Some(Link { target: (key, id), address })) => {
            let attach = call("network_attach").query(key, id);
            let attach = address.iter().fold(attach, |call, it| call.query("fixed_ip", it));
            (format!("the {key} {id} to be attached"), attach)
        }
        (None, None) => return Ok(Step::Done),
    };
    if !noted(run, &what) {
        call.send().await?;
        note(run, &what);
    }
    Ok(wait(run, what))
}

/// The items that the container still has, unless that is all of them.
pub(super) async fn drift(
    api: &Api<'_>,
    me: &Instance,
    container: &Value,
) -> Result<Option<Value>> {
    let (given, mut present) = (me.property("networks").list(), Vec::new());
    for item in given {
        if Link::of(api, item).await?.is_there(container) {
            present.push(item.clone());
        }
    }
    Ok((present.len() < given.len()).then(|| present.into()))
}

pub(super) async fn undeclared(
    api: &Api<'_>,
    me: &Instance,
    container: &Value,
) -> Result<Vec<Claim>> {
    let own = Link::all(api, &me.properties).await?;
    let held = container.field("addresses").entries();
    let added = held.filter(|held| !own.is_empty() && !own.iter().any(|it| it.is_met_by(*held)));
    Ok(added.map(|(network, _)| Claim::new(format!("a port on the network {network}"))).collect())
}

/// The attribute `addresses`.
pub(super) async fn addresses(api: &Api<'_>, container: &Value) -> Result<Value> {
    let mut all = container["addresses"].as_object().cloned().unwrap_or_default();
    let ids = Vec::from_iter(container.field("addresses").entries().map(|(id, _)| id.as_str()));
    for network in Collection::NETWORKS.with_ids(&api.cloud, &ids).await? {
        let Some(name) = network.field("name").text() else { continue };
        let both = [all.field(name).list(), all.field(network.field("id").str()).list()].concat();
        all.insert(name.to_owned(), both.into());
    }
    Ok(all.into())
}

//! Which ports a server keeps, and which it gives up.
//!
//! A port that fits a card is kept, however the card is spelled, so its address stays. A port that
//! someone attached by hand is left alone. The plan is made once and stored, because half way
//! through, the ports no longer tell which card they stood for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_template::{Map, Value};

use super::card::{Card, assign, is_automatic};
use super::own;
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::lookup::Collection;
use crate::openstack::steps::physical_id;
use crate::{Failure, Run};

/// Part of the stored progress.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// The port of each wanted card, once it is known.
    pub(super) ports: Vec<Option<String>>,
    pub(super) leaving: Vec<Leaving>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Leaving {
    pub(super) id: String,
    pub(super) mac_address: String,
    /// Whether it was made for this server, and goes when it is detached.
    pub(super) disposable: bool,
}

/// The server's ports, oldest first.
pub(super) async fn attached(cloud: &Cloud, server: &str) -> Result<Vec<Value>, Failure> {
    let mut ports = Collection::PORTS.having(cloud, "device_id", server).await?;
    ports.sort_by(|a, b| a["created_at"].as_str().cmp(&b["created_at"].as_str()));
    Ok(ports)
}

/// Makes the plan, and the changes that need no attaching or detaching.
pub(super) async fn make(
    cloud: &Cloud,
    run: &Run,
    former: &[Arc<Map>],
    wanted: &[Card],
) -> Result<Plan, Failure> {
    let ports = attached(cloud, &physical_id(&run.instance)?).await?;
    let mut held = Vec::new();
    for properties in former {
        held.push(Card::held(cloud, properties).await?);
    }
    // Nova gives the ports that it makes neither a name nor a description.
    let is_disposable = |port: &Value| {
        let named = held.iter().flatten().any(|card| card.port.is_some() && card.fits(port));
        own::is_own(run, port) || (!named && port["name"] == "" && port["description"] == "")
    };
    let may_stand_for = |card: &Card, port: &Value| card.port.is_some() || is_disposable(port);
    let mut pairs = Vec::new();
    for cards in &held {
        let assigned = assign(cards, &ports, may_stand_for).into_iter().zip(cards);
        pairs.extend(assigned.filter_map(|(port, card)| Some((port?, card))));
    }
    let cards_of = |port: &Value| {
        Vec::from_iter(pairs.iter().filter(|(it, _)| it["id"] == port["id"]).map(|(_, card)| *card))
    };
    // Only a new attachment can have another tag.
    let kept = assign(wanted, &ports, |card, port| {
        let former = cards_of(port);
        may_stand_for(card, port)
            && (former.iter().any(|it| it.tag == card.tag) || former.is_empty())
    });

    // Where the choice was the cloud's, it has made one port.
    let automatic = ports.iter().filter(|port| is_disposable(port));
    let automatic = automatic.min_by_key(|port| !own::is_own(run, port));
    let automatic = automatic.filter(|_| former.iter().any(|held| is_automatic(held)));
    let leaving = ports.iter().filter(|&port| {
        let is_ours =
            !cards_of(port).is_empty() || own::is_own(run, port) || automatic == Some(port);
        is_ours && !kept.contains(&Some(port))
    });
    let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
    let leaving = Vec::from_iter(leaving.map(|port| Leaving {
        id: text(&port["id"]),
        mac_address: text(&port["mac_address"]),
        // Nova deletes its own as it detaches them, but a broken server's would hold their addresses.
        disposable: (own::is_own(run, port)
            || cards_of(port).iter().any(|card| card.port.is_none() && card.is_exclusive()))
            && !wanted.iter().any(|it| it.port == Some(text(&port["id"]))),
    }));

    for (card, port) in wanted.iter().zip(&kept) {
        if let Some(port) = port.filter(|_| card.port.is_none()) {
            own::update(cloud, port, &cards_of(port), card).await?;
        }
    }
    for (port, card) in &pairs {
        if !wanted.iter().any(|it| it.floating_ip == card.floating_ip) {
            unbind_floating_ip(cloud, card, port).await?;
        }
    }
    Ok(Plan {
        ports: kept.iter().map(|port| port.map(|port| text(&port["id"]))).collect(),
        leaving,
    })
}

async fn unbind_floating_ip(cloud: &Cloud, card: &Card, port: &Value) -> Result<(), Failure> {
    let Some(id) = &card.floating_ip else { return Ok(()) };
    if Collection::FLOATING_IPS.show(cloud, id).await?.is_some_and(|it| it["port_id"] == port["id"])
    {
        let call = cloud.put(Network, &["floatingips", id]);
        call.body(json!({"floatingip": {"port_id": null}})).send_if_present().await?;
    }
    Ok(())
}

//! The items of an object's lists that other resources stand for.
//!
//! A role lists its memberships, and a membership may also be a resource of its own, in any stack. The
//! role's plan would take that away. So such items count as no drift, and an update keeps them.

use std::sync::Arc;
use std::time::Duration;

use settle_resources::{Context, Instance, Peer, Result, Run};
use settle_template::Value;

use super::overlap::mend;
use super::{ResourceType, refresh};
use crate::plugin::PROVIDER;
use crate::session::{Plan, Session, Sharing};
use crate::state::Object;

/// An item, and the resource that stands for it.
pub(super) struct Link {
    attribute: String,
    item: Value,
    peer: Peer,
}

/// A state without the items of these links.
pub(super) fn without(links: &[Link], mut object: Object) -> Object {
    for Link { attribute, item, .. } in links {
        let list = object.state[attribute].as_array_mut();
        list.into_iter().for_each(|all| all.retain(|it| it != item));
    }
    object
}

/// A configuration with them.
pub(super) fn with(links: &[Link], mut config: Value) -> Value {
    for Link { attribute, item, .. } in links {
        match &mut config[attribute] {
            Value::Array(all) => all.push(item.clone()),
            unset => *unset = Value::from([item.clone()]),
        }
    }
    config
}

/// Whether a link stands for an item of a list, as its `grant_role` does for one of a role's `roles`.
fn stands_for(link: &Instance, list: &str, item: &Value) -> bool {
    let noun = list.trim_end_matches('s');
    link.properties.iter().any(|(name, it)| it == item && name.contains(noun))
}

impl ResourceType {
    /// Whether a link that goes is among the items that one of its ends asks for.
    pub(super) async fn is_listed(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
    ) -> Result<bool> {
        let Some([a, b]) = self.ends_of(&now.state) else { return Ok(false) };
        for (name, item) in [(a, Value::from(b)), (b, Value::from(a))] {
            for end in cx.staying_peers(name).await? {
                let has_item = |(list, all): (&String, &Value)| {
                    all.as_array().is_some_and(|it| it.contains(&item))
                        && stands_for(own, list, &item)
                };
                if end.instance.properties.iter().any(has_item)
                    && self.may_share_server(own, &end).await
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Leaves of such a link what the list asks for, and so none of its options.
    pub(super) async fn reduce_to_ends(&self, cx: &dyn Context, run: &Run) -> Result<()> {
        let mut plain = run.instance.clone();
        let is_needed =
            |name: &str| self.kind.block.attribute(name).is_none_or(|it| it.is_required);
        Arc::make_mut(&mut plain.properties).retain(|name, _| is_needed(name));
        self.restore_link(cx, &plain, run.time_left).await
    }

    /// The links among the items that a plan takes away.
    pub(super) async fn links_lost_by(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
        plan: &Plan,
    ) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        let name = self.name_attribute(&now.state).and_then(|it| now.state[it].as_str());
        let Some(name) = name.filter(|_| own.properties.contains_key(PROVIDER)) else {
            return Ok(links);
        };
        for attribute in self.kind.block.attributes.iter().filter(|it| it.is_settable) {
            let (attribute, planned) = (&attribute.name, &plan.state[&attribute.name]);
            let is_lost = |item: &&Value| {
                planned.as_array().map_or(planned.is_null(), |it| !it.contains(item))
            };
            for item in now.state[attribute].as_array().into_iter().flatten().filter(is_lost) {
                let Some(other) = item.as_str() else { continue };
                for peer in cx.links([name, other]).await? {
                    if stands_for(&peer.instance, attribute, item)
                        && self.may_share_server(own, &peer).await
                    {
                        links.push(Link { attribute: attribute.clone(), item: item.clone(), peer });
                        break;
                    }
                }
            }
        }
        Ok(links)
    }

    /// An object as it is but for its links, and the plan for that.
    pub(super) async fn plan_without_links(
        &self,
        (cx, session): (&dyn Context, &mut Session),
        own: &Instance,
        now: Object,
        config: &Value,
    ) -> Result<(Object, Plan)> {
        let plan = session.plan(Some(&now), config).await?;
        let links = self.links_lost_by(cx, own, &now, &plan).await?;
        if links.is_empty() {
            return Ok((now, plan));
        }
        let now = without(&links, now);
        let plan = session.plan(Some(&now), config).await?;
        Ok((now, plan))
    }

    /// Makes a link again if it is not as its resource asks.
    pub(super) async fn restore_link(
        &self,
        cx: &dyn Context,
        it: &Instance,
        time_left: Duration,
    ) -> Result<()> {
        let mut session = self.reopen(cx, it, Sharing::All).await?;
        let config = self.kind.config(&it.properties)?;
        if let Some((_, now)) = refresh(&mut session, it).await? {
            let plan = session.plan(Some(&now), &config).await?;
            if plan.state == now.state {
                return Ok(());
            } else if plan.forcing.is_empty() {
                return mend(&mut session, plan, time_left).await;
            }
        }
        let plan = session.plan(None, &config).await?;
        mend(&mut session, plan, time_left).await
    }

    /// An update may write its items anew, and so without what else their resources ask for.
    pub(super) async fn restore_links(
        &self,
        cx: &dyn Context,
        run: &Run,
        links: Vec<Link>,
    ) -> Result<()> {
        for Link { mut peer, .. } in links.into_iter().filter(|it| !it.peer.is_busy) {
            self.reach_through(&run.instance, &mut peer).await;
            if let Some(kind) = cx.provider(&peer.implementation) {
                kind.extensions().cascade.restore(cx, &peer.instance, run.time_left).await?;
            }
        }
        Ok(())
    }
}

//! The resources of the tree that an object lies in, as a schema does in a database.

use settle_resources::{Context, Descriptor, Health, Instance, Peer, Result};
use settle_template::Value;

use super::{ResourceType, refresh};
use crate::plugin::Plugin;
use crate::schema::LONGEST_NAME;
use crate::session::{Plan, Session};
use crate::state::{Object, state_of};

impl ResourceType {
    /// The resources of the tree that a resource names, each with the property that does.
    pub(super) async fn named_by(
        &self,
        cx: &dyn Context,
        own: &Instance,
    ) -> Result<Vec<(String, Peer)>> {
        let (mut found, names) = (Vec::new(), self.names_of(own).unwrap_or_default());
        for (property, text) in &names.mentions {
            for other in cx.called(text).await? {
                let kind = cx.provider(&other.implementation);
                let theirs = kind.and_then(|it| it.extensions().cascade.names(&other.instance));
                if other.implementation.ends_with(property)
                    && theirs.is_some_and(|it| names.mention_of(&it).is_some())
                    && self.shares_account(own, &other).await
                {
                    found.push((property.clone(), other));
                }
            }
        }
        Ok(found)
    }

    /// Notes the objects of the tree that a plan [ties](Descriptor::TIED_TO) this one to. True if they are
    /// not on record yet.
    pub(super) async fn note_ties(
        &self,
        cx: &dyn Context,
        own: &mut Instance,
        now: &Object,
        plan: &Plan,
    ) -> Result<bool> {
        let mut ids = Vec::new();
        for name in self.changed(now, plan).keys() {
            let Some(text) = plan.state[name].as_str().filter(|it| it.len() <= LONGEST_NAME) else {
                continue;
            };
            for other in cx.called(text).await? {
                if other.instance.id != own.id && self.shares_account(own, &other).await {
                    ids.extend(other.instance.physical_id);
                }
            }
        }
        ids.sort();
        let note = Some(Value::from(ids)).filter(|it| !it[0].is_null());
        Ok(note
            .is_some_and(|it| own.data.insert(Descriptor::TIED_TO.into(), it.clone()) != Some(it)))
    }

    /// [Refreshes](refresh) an object, and gives the session back unless that is gone. Some reads fail
    /// if what it has lain in is gone.
    pub(super) async fn look(
        &self,
        cx: &dyn Context,
        mut session: Session,
        own: &Instance,
    ) -> Result<Option<(Session, Object, Object)>> {
        let failure = match refresh(&mut session, own).await {
            Ok(found) => return Ok(found.map(|(held, now)| (session, held, now))),
            Err(failure) if failure.transient || failure.kind == Plugin::FAULT => {
                return Err(failure);
            }
            Err(failure) => failure,
        };
        drop(session);
        for (attribute, id) in self.containers_in(&state_of(own)?) {
            for other in self.containers_called(cx, own, attribute, id).await? {
                if let Some(kind) = cx.provider(&other.implementation)
                    && let Ok(Health::Broken(_)) =
                        kind.extensions().observer.check(cx, &other.instance).await
                {
                    return Ok(None);
                }
            }
        }
        Err(failure)
    }

    /// The resources of the tree that one's attribute means by this id or name.
    async fn containers_called(
        &self,
        cx: &dyn Context,
        own: &Instance,
        attribute: &str,
        id: &str,
    ) -> Result<Vec<Peer>> {
        let mut all = Vec::new();
        for other in [cx.peers(id).await?, cx.called(id).await?].concat() {
            let kind = &other.implementation;
            if *kind != self.descriptor.name
                && kind.ends_with(attribute)
                && self.shares_account(own, &other).await
            {
                all.push(other);
            }
        }
        Ok(all)
    }

    /// Whether an object is no older than the operation, since that has made what it lies in. For one
    /// with a name, only its id can show that: an old bucket may be given a new role.
    pub(super) async fn lies_in_new_object(
        &self,
        cx: &dyn Context,
        own: &Instance,
        state: &Value,
    ) -> Result<bool> {
        let (parts, _) = self.parts_of_id(state, |_| true);
        let is_container = |property: &str| {
            self.given_name(state).is_none() || parts.iter().any(|it| it.0 == property)
        };
        Ok(self.named_by(cx, own).await?.iter().any(|it| it.1.is_new && is_container(&it.0)))
    }

    /// Whether its id says that it lies in an object that is deleted too. A schema that refuses for its
    /// tables must not keep its database from going.
    pub(super) async fn goes_with_container(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
    ) -> Result<bool> {
        for (attribute, id) in self.containers_in(&now.state) {
            let containers = self.containers_called(cx, own, attribute, id).await?;
            if !containers.is_empty() && containers.iter().all(|it| !it.stays && !it.is_retained) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

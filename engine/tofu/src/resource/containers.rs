//! The resources of the tree that an object lies in, as a schema does in a database.

use settle_resources::{Context, Instance, Peer, Result};
use settle_template::Value;

use super::ResourceType;
use crate::state::Object;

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
            let mut containers = Vec::new();
            for other in [cx.peers(id).await?, cx.called(id).await?].concat() {
                let kind = &other.implementation;
                if *kind != self.descriptor.name
                    && kind.ends_with(attribute)
                    && self.shares_account(own, &other).await
                {
                    containers.push(other);
                }
            }
            if !containers.is_empty() && containers.iter().all(|it| !it.stays && !it.is_retained) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

//! Which records mean the same object, and which objects cannot exist side by side.
//!
//! A replacement is made before the old object goes, where a plug-in may expect the opposite. Then the
//! create fails, or it writes over the old object. So an object whose id the new one would have too is
//! deleted first, and an object that another record has come to mean is never deleted.

use std::sync::Arc;

use async_trait::async_trait;
use settle_resources::{Claim, Context, Fields, HandOver, Instance, Peer, Result, Run, Step};
use settle_template::{Map, Value};

use super::file::has_file;
use super::{DELETE_FIRST, ResourceType};
use crate::plugin::PROVIDER;
use crate::state::{self, Object, Stored};

impl ResourceType {
    /// An id is not always enough: it may be only the digest of an object's contents.
    pub(super) fn is_same_state(&self, a: &Value, b: &Value) -> bool {
        let mut required = self.kind.block.attributes.iter().filter(|it| it.is_required);
        let has_identity =
            self.id_of(a).is_some() || (a.get("id").is_none() && required.clone().count() > 0);
        has_identity && a["id"] == b["id"] && required.all(|it| a[&it.name] == b[&it.name])
    }

    /// The resource that has taken this one's name.
    pub(super) async fn successor(&self, cx: &dyn Context, it: &Instance) -> Result<Option<Peer>> {
        Ok(cx.namesakes(it).await?.into_iter().find(|it| it.stays))
    }

    pub(super) async fn shares_account(&self, own: &Instance, other: &Peer) -> bool {
        self.kind.plugin.is_same_account(&own.properties, &other.instance.properties).await
    }

    pub(super) async fn may_share_server(&self, own: &Instance, other: &Peer) -> bool {
        self.kind.plugin.may_share_server(&own.properties, &other.instance.properties).await
    }

    /// Gives another resource the configuration of `own`, which is known to work, if that is sure to
    /// lead to its object.
    pub(super) async fn reach_through(&self, own: &Instance, other: &mut Peer) {
        if self.shares_account(own, other).await {
            let configuration = own.property(PROVIDER).value().clone();
            Arc::make_mut(&mut other.instance.properties).insert(PROVIDER.into(), configuration);
        }
    }

    /// Whether one id means one object to a resource and to another.
    pub(super) async fn is_of_account(&self, other: &Peer, own: &Instance) -> bool {
        other.instance.id != own.id
            && other.implementation == self.descriptor.name
            && self.shares_account(own, other).await
    }

    pub(super) async fn has_object(&self, other: &Peer, own: &Instance, now: &Object) -> bool {
        other.stays && self.is_of_same_object(other, own, now).await
    }

    async fn is_of_same_object(&self, other: &Peer, own: &Instance, now: &Object) -> bool {
        if let Some(file) = self.kind.file_of(own, &now.state) {
            return other.instance.id != own.id && has_file(other, &file);
        }
        self.is_of_account(other, own).await
            && state::state_of(&other.instance).is_ok_and(|it| self.is_same_state(&it, &now.state))
    }

    /// Whether a resource that stays has the object that was found for one that goes.
    pub(super) async fn is_anothers(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
    ) -> Result<bool> {
        let mut others = Vec::from_iter(self.successor(cx, own).await?);
        if others.iter().any(|it| it.instance.data.field(state::GONE_BEFORE).str() == own.id) {
            return Ok(true);
        }
        let file = self.kind.file_of(own, &now.state);
        if let Some(id) = file.as_deref().or_else(|| self.id_of(&now.state)) {
            others.extend(cx.staying_peers(id).await?);
        }
        for other in others {
            if self.has_object(&other, own, now).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a resource of another name, which goes, has taken this one's object. What that has changed is no drift.
    pub(super) async fn was_passed_on(
        &self,
        cx: &dyn Context,
        own: &Instance,
        now: &Object,
    ) -> Result<bool> {
        let Some(id) = self.id_of(&now.state) else { return Ok(false) };
        for other in cx.peers(id).await? {
            if !other.stays
                && other.instance.name != own.name
                && self.is_of_same_object(&other, own, now).await
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the old object's id is made of values that the new one has too, as a name is.
    fn would_keep_id(&self, old: &Instance, wanted: &Map) -> Result<bool> {
        let state = state::state_of(old)?;
        let (parts, is_whole) =
            self.parts_of_id(&state, |name| old.properties.get(name) == wanted.get(name));
        Ok(is_whole && parts.iter().any(|it| wanted.contains_key(it.0)))
    }
}

/// What a replacement needs if the old object is to be deleted first.
fn claim_on_place(old: &Instance) -> Option<Claim> {
    let id = old.physical_id.as_ref().filter(|_| old.data.contains_key(state::STATE))?;
    Some(Claim::new(format!("the place of the new one ({id})")).of_record(&old.id).inseparable())
}

#[async_trait]
impl HandOver for ResourceType {
    fn claims(&self, it: &Instance) -> Vec<Claim> {
        self.claim_on_file(it).into_iter().chain(claim_on_place(it)).collect()
    }

    async fn needs(&self, cx: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        let wanted = &run.instance.properties;
        let file =
            self.claim_on_file(&Instance { properties: wanted.clone(), ..Instance::default() });
        let Some(old) = &run.replaces else { return Ok(Vec::from_iter(file)) };
        self.require_same_folder(old, wanted)?;
        let chosen = run.instance.update_policy.field(DELETE_FIRST).value().as_bool();
        let is_in_the_way = match chosen {
            Some(chosen) => chosen,
            None => {
                self.kind.plugin.is_same_place(&old.properties, wanted)
                    && self.would_keep_id(old, wanted)?
            }
        };
        // A file that is to stay can only be written over.
        let id = old.physical_id.as_deref().unwrap_or_default();
        let writes_over = file.is_some()
            && Self::may_import(&run.instance)
            && cx.peers(id).await?.iter().any(|it| it.instance.id == old.id && it.is_retained);
        let file = file.filter(|_| chosen != Some(false) && !writes_over);
        Ok(file.into_iter().chain(claim_on_place(old).filter(|_| is_in_the_way)).collect())
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.delete_step(cx, run).await?;
        if matches!(step, Step::Done) {
            run.instance.data = Stored::Deleted.into_data();
        }
        Ok(step)
    }
}

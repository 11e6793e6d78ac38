//! Which records mean the same object, and which objects cannot exist side by side.
//!
//! A replacement is made before the old object goes, where a plug-in may expect the opposite. Then the
//! create fails, or it writes over the old object. So an object whose id the new one would have too is
//! deleted first, and an object that another record has come to mean is never deleted.

use async_trait::async_trait;
use settle_resources::{
    Claim, Context, Failure, Fields, HandOver, Instance, Peer, Result, Run, Step,
};
use settle_template::{Map, Value};

use super::{DELETE_FIRST, ResourceType, refresh};
use crate::session::{Outcome, Session};
use crate::state::{self, Object, Stored};

impl ResourceType {
    /// A state's id, if that may be shown and tells it from others.
    pub(super) fn id_of<'a>(&self, state: &'a Value) -> Option<&'a str> {
        // These are what plug-ins give to objects that have no id.
        const NONE: [&str; 3] = ["", "-", "none"];
        self.kind.block.attribute("id").filter(|it| !it.is_sensitive)?;
        state["id"].as_str().filter(|id| !NONE.contains(id))
    }

    /// An id is not always enough: that of a file is the digest of its contents.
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

    /// Its successor, if that has an object of the same type in the same place.
    pub(super) async fn neighbour(
        &self,
        cx: &dyn Context,
        it: &Instance,
    ) -> Result<Option<Instance>> {
        let is_near = |other: &Peer| {
            other.implementation == self.descriptor.name
                && matches!(Stored::read(&other.instance.data), Ok(Stored::Known(it)) if !it.is_tainted)
                && self.kind.plugin.is_same_place(&other.instance.properties, &it.properties)
        };
        Ok(self.successor(cx, it).await?.filter(is_near).map(|it| it.instance))
    }

    /// Gives a successor back what the old object's delete has taken from it, as when two grants
    /// overlap. `before` is how it was just before that delete.
    pub(super) async fn mend(
        &self,
        session: &mut Session,
        run: &Run,
        successor: &Instance,
        before: Option<Object>,
    ) -> Result<()> {
        let found = refresh(session, successor).await?;
        let is_harmed =
            before.is_some_and(|it| found.as_ref().is_none_or(|(_, now)| now.state != it.state));
        let repair = match found {
            Some((stored, now)) if stored.state == now.state => return Ok(()),
            Some((_, now)) => {
                let plan =
                    session.plan(Some(&now), &self.kind.config(&successor.properties)?).await?;
                if plan.state == now.state {
                    return Ok(());
                }
                Some(plan).filter(|it| it.forcing.is_empty())
            }
            None => None,
        };
        match repair {
            Some(plan) => match session.apply(plan, run.time_left).await {
                Outcome::Answered(_, outcome) => outcome,
                Outcome::Unsent(failure) | Outcome::Lost(failure) => Err(failure),
            },
            None if is_harmed => Err(Failure::unsupported(format!(
                "the delete of its old object has damaged the new one. Give it update_policy: \
                 {{{DELETE_FIRST}: true}}, and update with --repair"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn has_object(&self, other: &Peer, own: &Instance, now: &Object) -> bool {
        other.stays
            && other.instance.id != own.id
            && other.implementation == self.descriptor.name
            && self.kind.plugin.is_same_place(&other.instance.properties, &own.properties)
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
        if let Some(id) = self.id_of(&now.state) {
            others.extend(cx.staying_peers(id).await?);
        }
        Ok(others.iter().any(|it| self.has_object(it, own, now)))
    }

    /// Whether the old object's id is made of values that the new one has too, as a name is.
    fn would_keep_id(&self, old: &Instance, wanted: &Map) -> Result<bool> {
        let state = state::state_of(old)?;
        let Some(id) = self.id_of(&state) else { return Ok(false) };
        let stays = |name: &String| old.properties.get(name) == wanted.get(name);
        let settable =
            self.kind.block.attributes.iter().filter(|it| it.is_settable && stays(&it.name));
        let texts = settable
            .filter_map(|it| Some((state[&it.name].as_str()?, wanted.contains_key(&it.name))));
        let mut texts = Vec::from_iter(texts.filter(|it| !it.0.is_empty()));
        texts.sort_by_key(|it| (std::cmp::Reverse(it.0.len()), !it.1));
        let (mut rest, mut is_given) = (id.to_owned(), false);
        for (text, given) in texts {
            is_given |= given && rest.contains(text);
            rest = rest.replace(text, " ");
        }
        Ok(is_given && !rest.contains(char::is_alphanumeric))
    }
}

#[async_trait]
impl HandOver for ResourceType {
    fn claims(&self, it: &Instance) -> Vec<Claim> {
        let id = it.physical_id.as_ref().filter(|_| it.data.contains_key(state::STATE));
        let claim = |id| {
            Claim::new(format!("the place of the new one ({id})")).of_record(&it.id).inseparable()
        };
        id.map(claim).into_iter().collect()
    }

    async fn needs(&self, _: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        let Some(old) = &run.replaces else { return Ok(Vec::new()) };
        let wanted = &run.instance.properties;
        let is_in_the_way = match run.instance.update_policy.field(DELETE_FIRST).value().as_bool() {
            Some(chosen) => chosen,
            None => {
                self.kind.plugin.is_same_place(&old.properties, wanted)
                    && self.would_keep_id(old, wanted)?
            }
        };
        Ok(if is_in_the_way { self.claims(old) } else { Vec::new() })
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = settle_resources::Provider::delete(self, cx, run).await?;
        run.instance.data = Stored::Deleted.into_data();
        Ok(step)
    }
}

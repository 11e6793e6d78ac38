//! Asking the plug-in what new properties would do to an object, and how the object has drifted.

use std::sync::Arc;

use async_trait::async_trait;
use settle_resources::{
    Change, Context, Existing, Failure, Finding, Health, Instance, Observe, Observed, Result,
    has_unknown,
};
use settle_template::{Map, Value};

use super::existing::Prior;
use super::{ResourceType, refresh};
use crate::plugin::PROVIDER;
use crate::protocol::Method;
use crate::schema::LONGEST_NAME;
use crate::session::{Plan, Session, Sharing};
use crate::state::{self, Object, Stored};

impl ResourceType {
    /// The configuration for a plan. What the preview of an import does not know is taken on trust.
    fn trusting_config(&self, held: &Instance, wanted: &Map, now: &Object) -> Result<Value> {
        let mut config = self.kind.config(wanted)?;
        for (name, _) in held.properties.iter().filter(|it| has_unknown(it.1)) {
            config.get_mut(name).into_iter().for_each(|it| it.clone_from(&now.state[name]));
        }
        Ok(config)
    }

    /// The properties that a plan changes, with the values that the object has.
    pub(super) fn changed(&self, now: &Object, plan: &Plan) -> Map {
        let changed = self.kind.block.attributes.iter().filter(|it| {
            let (old, new) = (&now.state[&it.name], &plan.state[&it.name]);
            it.is_settable && old != new && !settle_resources::is_unknown(new)
        });
        changed.map(|it| (it.name.clone(), it.property(&now.state))).collect()
    }

    /// For an object that its new configuration does not lead to.
    async fn look_in_old_place(&self, cx: &dyn Context, it: &Instance) -> Result<Finding> {
        let found =
            async { refresh(&mut self.open(cx, &it.properties, Sharing::All).await?, it).await };
        match found.await {
            Ok(None) => Ok(Finding::Gone),
            Ok(Some(_)) => Ok(Finding::replaced_for(vec![PROVIDER.into()])),
            Err(failure) if failure.transient => Err(failure),
            Err(failure) => {
                let message = format!(
                    "its new provider does not have its object, and its old one cannot look for it: \
                     {}. To leave that and make another, give it deletion_policy: Retain, and update \
                     with --replace {}",
                    failure.message, it.name
                );
                Err(Failure { message, ..failure })
            }
        }
    }

    /// Whether an earlier record of its name has the object that its new configuration leads to.
    async fn predecessor_has(
        &self,
        cx: &dyn Context,
        own: &Instance,
        wanted: &Map,
        now: &Object,
    ) -> Result<bool> {
        Ok(cx.namesakes(own).await?.iter().any(|it| {
            it.implementation == self.descriptor.name
                && self.kind.plugin.is_same_place(&it.instance.properties, wanted)
                && state::state_of(&it.instance).is_ok_and(|it| self.is_same_state(&it, &now.state))
        }))
    }

    /// Whether it names an object that has just been made again. A grant on a new database has no other
    /// sign of that than drift.
    async fn names_remade(&self, cx: &dyn Context, stored: &Object) -> Result<bool> {
        let texts = self.texts_in(&stored.state, |name| name != "name");
        for text in texts.iter().filter(|it| it.len() <= LONGEST_NAME) {
            if cx.is_remade(text).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An update leaves drift alone, unless it repairs or has to change the object anyway. So this
    /// answers whether it has to, and refuses to replace an object only for its drift.
    async fn changes_despite_drift(
        &self,
        session: &mut Session,
        (stored, config): (&Object, &Value),
        plan: &Plan,
    ) -> Result<bool> {
        let asked = session.plan(Some(stored), config).await?;
        if asked.state != stored.state && asked.forcing.is_empty() && !plan.forcing.is_empty() {
            return Err(Failure::unsupported(format!(
                "its {} was changed outside Settle, and only a replacement would undo that. Give the \
                 template the real value, or update with --repair",
                plan.forcing.join(", ")
            )));
        }
        Ok(asked.state != stored.state)
    }
}

#[async_trait]
impl Observe for ResourceType {
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        let (plugin, own) = (&self.kind.plugin, &mut held.instance);
        let is_tainted = match Stored::read(&own.data)? {
            // The answer may yet come. A worker waits for that, and decides then.
            Stored::Unanswered { .. } if held.is_busy => {
                return Ok(Finding::planned(Change::InPlace));
            }
            Stored::Unanswered { .. } => return Err(self.unknown_create(own, "")),
            Stored::Deleted => return Ok(Finding::Gone),
            Stored::Id => false,
            Stored::Known(known) => {
                self.kind.require_new_enough(&known).map(|()| known.is_tainted)?
            }
        };
        if is_tainted {
            return Ok(Finding::NeverWorked);
        } else if plugin.configuration_in(&own.properties)?.is_none() {
            return Ok(Finding::Usable);
        } else if plugin.configuration_in(wanted)?.is_none() {
            return Ok(Finding::replaced_for(vec![PROVIDER.into()]));
        }
        let session = self.open(cx, wanted, Sharing::All).await?;
        let Some((mut session, stored, now)) = self.look(cx, session, own).await? else {
            return match plugin.is_same_place(&own.properties, wanted) {
                true => self.require_same_folder(own, wanted).map(|()| Finding::Gone),
                false => self.look_in_old_place(cx, own).await,
            };
        };
        let has_moved = !plugin.is_same_place(&own.properties, wanted);
        let may_exchange = has_moved && !self.has_unique_id(&now.state);
        let is_asked = has_moved && plugin.was_formerly(wanted, &own.properties);
        let moved = || Instance { properties: wanted.clone().into(), ..own.clone() };
        // What lies in an object that has just been made, as a new database's own schema does, is another one.
        if (has_moved && self.predecessor_has(cx, own, wanted, &now).await?)
            || (may_exchange
                && !is_asked
                && self.lies_in_new_object(cx, &moved(), &now.state).await?)
        {
            return Ok(Finding::replaced_for(vec![PROVIDER.into()]));
        }
        let exchanged = |change| Finding::Exchanged { change, is_asked };
        // The new configuration leads to it, and the old one may no longer.
        match wanted.get(PROVIDER) {
            Some(new) => Arc::make_mut(&mut own.properties).insert(PROVIDER.into(), new.clone()),
            None => Arc::make_mut(&mut own.properties).shift_remove(PROVIDER),
        };

        let config = self.trusting_config(own, wanted, &now)?;
        let (now, plan) = self.plan_without_links((cx, &mut session), own, now, &config).await?;
        let mut drift = self.changed(&now, &plan);
        drift.retain(|name, _| stored.state[name] != now.state[name]);
        let mut changes = plan.state != now.state;
        let mut keeps_drift =
            !drift.is_empty() && !held.failed && held.former_properties.is_empty();
        if keeps_drift && plan.forcing.is_empty() {
            keeps_drift = !self.was_passed_on(cx, own, &now).await?;
        }
        let is_undermined =
            keeps_drift && wanted.contains_key(PROVIDER) && self.names_remade(cx, &stored).await?;
        if is_undermined && plan.forcing.iter().any(|name| drift.contains_key(name)) {
            // The name may be a coincidence, and then no plan has announced a replacement.
            return Err(Failure::unsupported(
                "an object that it names has been made again, and only a replacement would bring it \
                 up to date. Update with --repair",
            ));
        } else if own.data.contains_key(state::RENAMING) {
            // Only an update stores the id that it has by now.
            changes = true;
        } else if drift.is_empty() {
            own.data = self.data(now.clone(), false);
        } else if is_undermined || !keeps_drift {
            // The drift stays off the record. A read may show only what differs from the state that it
            // is given, and the update would then find nothing to do.
        } else if self.changes_despite_drift(&mut session, (&stored, &config), &plan).await? {
            let real =
                own.properties.iter().map(|(name, it)| (name.clone(), it.clone())).chain(drift);
            held.former_properties.push(Arc::new(real.collect()));
        } else {
            changes = false;
        }
        if !changes {
            (own.properties, held.former_properties) = (Arc::new(wanted.clone()), Vec::new());
            return Ok(if may_exchange {
                exchanged(Change::None)
            } else {
                Finding::planned(Change::None)
            });
        } else if may_exchange && plan.forcing.is_empty() {
            return Ok(exchanged(Change::InPlace));
        } else if may_exchange {
            return Err(Failure::unsupported(format!(
                "its new provider has an object with its id, which may be another one, and its {} \
                 would replace that. Change the provider in an update of its own first",
                plan.forcing.join(", ")
            )));
        }
        let is_unasked = |name: &&String| own.properties.get(*name) == wanted.get(*name);
        let shown = Vec::from_iter(self.changed(&now, &plan).into_iter().map(|it| it.0));
        let causes = if plan.forcing.is_empty() { &shown } else { &plan.forcing };
        let unasked = Vec::from_iter(causes.iter().filter(is_unasked).map(String::as_str));
        let remark = (!unasked.is_empty() && held.former_properties.is_empty())
            .then(|| format!("its provider changes {}", unasked.join(", ")));
        let change = if plan.forcing.is_empty() { Change::InPlace } else { Change::Replace };
        Ok(Finding::Planned { change, forcing: plan.forcing, remark })
    }

    async fn foresee(
        &self,
        cx: &dyn Context,
        held: Option<&Instance>,
        wanted: &Map,
    ) -> Result<Option<Instance>> {
        let configuration = self.kind.plugin.configuration_in(wanted)?;
        let mut session =
            Session::open(&self.kind, cx, configuration.as_ref(), Sharing::All).await?;
        if configuration.is_none() {
            return session
                .validate(Method::VALIDATE, &self.kind.config(wanted)?)
                .await
                .map(|()| None);
        }
        let plan = match held.map(|it| Stored::read(&it.data)).transpose()?.zip(held) {
            Some((Stored::Known(known), held)) => {
                let now = session.upgrade(known).await?;
                session.plan(Some(&now), &self.trusting_config(held, wanted, &now)?).await?
            }
            Some(_) => return Ok(None),
            None => session.plan(None, &self.kind.config(wanted)?).await?,
        };
        let physical_id = held
            .map_or(settle_resources::unknown().as_str().map(String::from), |it| {
                it.physical_id.clone()
            });
        let data = self.kind.data(Object { state: plan.state, private: Vec::new() }, false);
        Ok(Some(Instance {
            properties: wanted.clone().into(),
            physical_id,
            data,
            ..Instance::default()
        }))
    }

    async fn observe(&self, cx: &dyn Context, it: &Instance) -> Result<Observed> {
        let is_unanswered = matches!(Stored::read(&it.data)?, Stored::Unanswered { .. });
        if is_unanswered || self.kind.plugin.configuration_in(&it.properties)?.is_none() {
            return Ok(Observed::Differs(Map::new()));
        }
        let successor = self.successor(cx, it).await?;
        let session = self.reopen(cx, it, Sharing::All).await?;
        let Some((mut session, _, now)) = self.look(cx, session, it).await? else {
            return Ok(Observed::Gone);
        };
        // What has been made in the place of an object that was gone is not that object.
        if let Some(other) = successor
            && self.has_object(&other, it, &now).await
        {
            return Ok(Observed::Gone);
        }
        let config = self.trusting_config(it, &it.properties, &now)?;
        let (now, plan) = self.plan_without_links((cx, &mut session), it, now, &config).await?;
        Ok(Observed::Differs(self.changed(&now, &plan)))
    }

    /// The comparison that follows finds what no update can change.
    async fn identify(&self, cx: &dyn Context, it: &Instance) -> Result<Observed> {
        let Some(configuration) = self.kind.plugin.configuration_in(&it.properties)? else {
            return Ok(Observed::Differs(Map::new()));
        };
        let mut session = Session::open(&self.kind, cx, Some(&configuration), Sharing::All).await?;
        Ok(refresh(&mut session, it)
            .await?
            .map_or(Observed::Gone, |_| Observed::Differs(Map::new())))
    }

    async fn foresee_create(&self, cx: &dyn Context, wanted: &Instance) -> Result<Option<String>> {
        Ok(match self.find_prior(cx, wanted).await? {
            Prior::Met(met) => met.remark,
            Prior::None | Prior::Busy(_) | Prior::Held(_) => None,
        })
    }

    async fn is_same_place(&self, a: &Instance, b: &Instance) -> bool {
        self.kind.plugin.may_share_server(&a.properties, &b.properties).await
    }

    async fn check(&self, cx: &dyn Context, it: &Instance) -> Result<Health> {
        let session = self.reopen(cx, it, Sharing::All).await?;
        let gone =
            Health::Broken(format!("the provider {} does not find it", self.kind.plugin.name()));
        Ok(self.look(cx, session, it).await?.map_or(gone, |_| Health::Healthy))
    }
}

//! `Tofu::TYPE`: an object that a plug-in manages.
//!
//! Each action reads the object, has the plug-in plan, and applies that plan. So an update or a delete
//! may be repeated. A create may not: see [`create`].

mod compare;
mod create;
mod identity;

use std::sync::Arc;

use async_trait::async_trait;
use settle_resources::{
    Backing, Before, Cascade, Change, Context, Descriptor, Extensions, Failure, Instance, Invalid,
    Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Partial, Template, Value};

use crate::missing::AsStored;
use crate::plugin::{Kind, RESOURCE};
use crate::session::{Outcome, Plan, Session};
use crate::state::{self, Object, Stored};

/// The key of its `update_policy`.
const DELETE_FIRST: &str = "delete_first";

pub(crate) struct ResourceType {
    kind: Arc<Kind>,
    descriptor: Descriptor,
}

impl ResourceType {
    pub(crate) fn new(kind: Kind) -> Self {
        let about = "Whether a replacement deletes the old object before it makes the new one.";
        let policy = [Property::boolean(DELETE_FIRST).about(about).updatable()];
        let descriptor = kind.describe(RESOURCE).backing(Backing::Outside).update_policy(policy);
        Self { kind: kind.into(), descriptor }
    }

    async fn open(&self, cx: &dyn Context, properties: &Map, is_alone: bool) -> Result<Session> {
        let configuration = self.kind.plugin.known_configuration_in(properties)?;
        Session::open(&self.kind, cx, Some(&configuration), is_alone).await
    }

    /// A session for a resource that may have left the template, and so missed a new password.
    async fn reopen(&self, cx: &dyn Context, it: &Instance, is_alone: bool) -> Result<Session> {
        let mut configuration = self.kind.plugin.known_configuration_in(&it.properties)?;
        if let Some(id) = &configuration.id {
            let mut peers = cx.peers(id).await?.into_iter();
            if let Some(own) =
                peers.find(|it| Some(&it.implementation) == self.descriptor.plugin.as_ref())
            {
                configuration.properties = Arc::unwrap_or_clone(own.instance.properties);
            }
        }
        Session::open(&self.kind, cx, Some(&configuration), is_alone).await
    }

    /// Gives a run's record this object.
    fn store(&self, run: &mut Run, object: Object, is_tainted: bool) -> Result<()> {
        let id = self.id_of(&object.state);
        // An id by which it was imported may have another form than the one in its state.
        let held = state::state_of(&run.instance)?;
        if held.is_null() || id != self.id_of(&held) {
            run.instance.physical_id = Some(id.unwrap_or(&run.physical_name).to_owned());
        }
        run.instance.data = self.kind.data(object, is_tainted);
        Ok(())
    }

    /// Applies an update or a delete. After a lost answer the step is taken once more, at a process
    /// of its own, since the crash may have been another resource's.
    async fn apply(&self, session: &mut Session, run: &mut Run, plan: Plan) -> Result<Step> {
        let deletes = plan.state.is_null();
        match session.apply(plan, run.time_left).await {
            Outcome::Answered(object, outcome) => {
                let remains = object.is_some();
                // After a refusal a plug-in may answer with what was asked for, such as another object's name.
                let held = state::state_of(&run.instance)?;
                let is_true = |it: &Object| outcome.is_ok() || it.state["id"] != held["id"];
                if let Some(object) = object.filter(|it| !deletes && is_true(it)) {
                    self.store(run, object, false)?;
                }
                outcome?;
                let what = if deletes { "still has the object" } else { "has lost the object" };
                if remains == deletes { Err(self.kind.plugin.fault(what)) } else { Ok(Step::Done) }
            }
            Outcome::Unsent(failure) => Err(failure),
            Outcome::Lost(failure) => {
                let is_first = std::mem::replace(&mut run.progress, "repeated".into()).is_null();
                Err(Failure { transient: failure.transient || is_first, ..failure })
            }
        }
    }
}

/// The object on record, and that object as it is now unless it is gone.
async fn refresh(session: &mut Session, it: &Instance) -> Result<Option<(Object, Object)>> {
    Ok(match Stored::read(&it.data)? {
        Stored::Known(known) => {
            let held = session.upgrade(known).await?;
            session.read(&held).await?.map(|now| (held, now))
        }
        Stored::Id => {
            let id = it.physical_id.as_deref().unwrap_or_default();
            session.import(id).await?.map(|now| (now.clone(), now))
        }
        Stored::Unanswered { .. } | Stored::Deleted => None,
    })
}

#[async_trait]
impl Provider for ResourceType {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            hand_over: self,
            cascade: self,
            adoption: &AsStored,
            ..Extensions::NONE
        }
    }

    fn convert(&self, properties: Partial, _: Option<&Template>) -> Result<Partial, Invalid> {
        self.kind.convert(&self.descriptor, properties)
    }

    /// Only the plug-in can tell, even if the properties stay: a certificate may be due for renewal.
    fn change(&self, _: Before<'_>, _: &Map) -> Result<Change> {
        Ok(Change::InPlace)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create_step(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if let Stored::Unanswered { .. } = Stored::read(&run.instance.data)? {
            return Err(self.unknown_create(&run.instance, ""));
        }
        let mut session = self.open(cx, &run.instance.properties, !run.progress.is_null()).await?;
        let Some((_, now)) = refresh(&mut session, &run.instance).await? else {
            return Ok(Step::Replace);
        };
        let plan = session.plan(Some(&now), &self.kind.config(&run.instance.properties)?).await?;
        if plan.state == now.state {
            return self.store(run, now, false).map(|()| Step::Done);
        } else if !plan.forcing.is_empty() {
            return Ok(Step::Replace);
        }
        self.apply(&mut session, run, plan).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        match Stored::read(&run.instance.data)? {
            Stored::Unanswered { is_told: false }
                if self.successor(cx, &run.instance).await?.is_none() =>
            {
                run.instance.data = Stored::Unanswered { is_told: true }.into_data();
                return Err(self.unknown_outcome("", "Delete it by hand if it does, and try again"));
            }
            Stored::Unanswered { .. } | Stored::Deleted => return Ok(Step::Done),
            Stored::Id | Stored::Known(_) => {}
        }
        // A release comes before the newcomer, and so would read the tree too early.
        let is_release = !run.claims.is_empty();
        let successor = if is_release { None } else { self.neighbour(cx, &run.instance).await? };
        let mut session = self.reopen(cx, &run.instance, !run.progress.is_null()).await?;
        let now = match refresh(&mut session, &run.instance).await? {
            Some((_, now)) if !is_release && self.is_anothers(cx, &run.instance, &now).await? => {
                return Ok(Step::Done);
            }
            found => found.map(|(_, now)| now),
        };
        let mut before = None;
        if let Some(now) = now {
            if let Some(successor) = &successor {
                before = refresh(&mut session, successor).await?.map(|(_, now)| now);
            }
            let plan = session.plan_delete(&now);
            self.apply(&mut session, run, plan).await?;
        }
        if let Some(successor) = &successor {
            self.mend(&mut session, run, successor, before).await?;
        }
        Ok(Step::Done)
    }

    async fn attribute(&self, _: &dyn Context, it: &Instance, path: &[Value]) -> Result<Value> {
        Ok(state::attribute(&self.kind.block.attributes(&state::state_of(it)?), path))
    }

    async fn reference(&self, _: &dyn Context, it: &Instance) -> Result<Value> {
        state::reference(it)
    }
}

#[async_trait]
impl Cascade for ResourceType {
    /// It has nothing to add, but a plan refuses here what the delete would.
    async fn deleted_with(&self, _: &dyn Context, it: &Instance) -> Result<Vec<String>> {
        if let Stored::Known(known) = Stored::read(&it.data)? {
            self.kind.require_new_enough(&known)?;
        }
        Ok(Vec::new())
    }
}

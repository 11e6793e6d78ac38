//! `Tofu::TYPE`: an object that a plug-in manages.
//!
//! Each action reads the object, has the plug-in plan, and applies that plan. So an update or a delete
//! may be repeated. A create may not: see [`create`].

mod adoption;
mod compare;
mod containers;
mod create;
mod delete;
mod existing;
mod file;
mod guess;
mod identity;
mod items;
mod links;
mod names;
mod overlap;
mod rename;
mod update;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use settle_resources::{
    AlsoDeleted, Backing, Before, Cascade, Change, Context, Descriptor, Extensions, Failure,
    Instance, Invalid, Names, Property, Provider, Result, Run, Step,
};
use settle_template::{Map, Partial, Template, Value};

use crate::plugin::{Kind, RESOURCE};
use crate::session::{Outcome, Plan, Session, Sharing};
use crate::state::{self, Object, Stored};

/// The key of its `update_policy`.
const DELETE_FIRST: &str = "delete_first";

pub(crate) struct ResourceType {
    kind: Arc<Kind>,
    descriptor: Descriptor,
}

/// How far an action has come. This form is stored.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// Whether an answer has been lost.
    is_repeated: bool,
    /// See [`state::GONE_BEFORE`].
    gone_before: Option<String>,
    /// See [`Descriptor::FOUND`].
    is_found: bool,
    /// Whether its create has met an object, which may have more than is asked for.
    needs_update: bool,
    /// After a delete has been refused, how many objects were going, and since when.
    going: Option<(usize, Duration)>,
    /// The ids of the records whose objects were damaged before a delete. Set just before that.
    excused: Option<Vec<String>>,
}

impl Progress {
    fn of(run: &Run) -> Self {
        Self::deserialize(&run.progress).unwrap_or_default()
    }

    fn sharing(&self) -> Sharing {
        if self.is_repeated { Sharing::Alone } else { Sharing::All }
    }

    fn store(self, run: &mut Run) {
        run.progress = serde_json::json!(self);
    }
}

impl ResourceType {
    pub(crate) fn new(kind: Kind) -> Self {
        let about = "Whether a replacement deletes the old object before it makes the new one.";
        let delete_first = Property::boolean(DELETE_FIRST).about(about).updatable();
        let about = "Whether its create may take an object that exists already.";
        let policy =
            [delete_first, Property::boolean(existing::IMPORT_EXISTING).about(about).updatable()];
        let descriptor = kind.describe(RESOURCE).backing(Backing::Outside).update_policy(policy);
        Self { kind: kind.into(), descriptor }
    }

    async fn open(&self, cx: &dyn Context, properties: &Map, sharing: Sharing) -> Result<Session> {
        let configuration = self.kind.plugin.known_configuration_in(properties)?;
        Session::open(&self.kind, cx, Some(&configuration), sharing).await
    }

    /// A session for a resource that may have left the template, and so missed a new password.
    async fn reopen(&self, cx: &dyn Context, it: &Instance, sharing: Sharing) -> Result<Session> {
        let mut configuration = self.kind.plugin.known_configuration_in(&it.properties)?;
        if let Some(id) = &configuration.id {
            let mut peers = cx.peers(id).await?.into_iter();
            if let Some(own) =
                peers.find(|it| Some(&it.implementation) == self.descriptor.plugin.as_ref())
            {
                configuration.properties = Arc::unwrap_or_clone(own.instance.properties);
            }
        }
        Session::open(&self.kind, cx, Some(&configuration), sharing).await
    }

    /// Gives a run's record this object.
    fn store(&self, run: &mut Run, object: Object, is_tainted: bool) -> Result<()> {
        let id = self.id_of(&object.state);
        // An id by which it was imported may have another form than the one in its state.
        let held = state::state_of(&run.instance)?;
        if held.is_null() || id != self.id_of(&held) {
            let own = || id.unwrap_or(&run.physical_name).to_owned();
            run.instance.physical_id = Some(self.kind.file_at(&object.state).unwrap_or_else(own));
        }
        run.instance.data = self.data(object, is_tainted);
        Ok(())
    }

    /// The data of a record that has this object.
    fn data(&self, object: Object, is_tainted: bool) -> Map {
        let ends = self.ends_of(&object.state).map(|it| (Descriptor::ENDS.into(), it.into()));
        let within = Vec::from_iter(self.containers_in(&object.state).into_iter().map(|it| it.1));
        let within = (!within.is_empty()).then(|| (Descriptor::WITHIN.into(), within.into()));
        let mut data = self.with_scopes(self.kind.data(object, is_tainted));
        data.extend(ends.into_iter().chain(within));
        data
    }

    fn with_scopes(&self, mut data: Map) -> Map {
        if self.kind.block.given_lists().next().is_some() {
            data.insert(Descriptor::SCOPES.into(), self.kind.block.scopes().collect());
        }
        data
    }

    /// Applies an update or a delete. After a lost answer the step is taken once more, at a process
    /// of its own, since the crash may have been another resource's.
    async fn apply(&self, session: &mut Session, run: &mut Run, plan: Plan) -> Result<()> {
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
                if !deletes {
                    run.instance.data.shift_remove(state::RENAMING);
                }
                outcome?;
                let what = if deletes { "still has the object" } else { "has lost the object" };
                if remains == deletes { Err(self.kind.plugin.fault(what)) } else { Ok(()) }
            }
            Outcome::Unsent(failure) => Err(failure),
            Outcome::Lost(failure) => {
                let progress = Progress::of(run);
                let is_first = !progress.is_repeated;
                Progress { is_repeated: true, ..progress }.store(run);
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
            match file::read(session, it, &held).await? {
                Some(now) => Some((held, now)),
                None => rename::follow(session, it, &held).await?.map(|now| (now.clone(), now)),
            }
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
            adoption: self,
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
        let step = self.create_step(cx, run).await;
        let Progress { gone_before, is_found, .. } = Progress::of(run);
        if let (Ok(Step::Done), Some(id)) = (&step, gone_before) {
            run.instance.data.insert(state::GONE_BEFORE.into(), id.into());
        }
        if is_found && run.instance.data.contains_key(state::STATE) {
            run.instance.data.insert(Descriptor::FOUND.into(), true.into());
        }
        step
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.update_step(cx, run).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.delete_step(cx, run).await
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
    async fn deleted_with(&self, _: &dyn Context, it: &Instance) -> Result<Vec<AlsoDeleted>> {
        if let Stored::Known(known) = Stored::read(&it.data)? {
            self.kind.require_new_enough(&known)?;
        }
        Ok(Vec::new())
    }

    fn names(&self, it: &Instance) -> Option<Names> {
        self.names_of(it)
    }

    async fn is_found_through(
        &self,
        cx: &dyn Context,
        it: &Instance,
        configuration: &Value,
    ) -> Result<bool> {
        self.is_reached_by(cx, it, configuration).await
    }

    async fn restore(&self, cx: &dyn Context, it: &Instance, time_left: Duration) -> Result<()> {
        self.restore_link(cx, it, time_left).await
    }
}

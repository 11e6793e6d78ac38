//! Making an object, at most once.
//!
//! A plug-in's create takes no marker, so nothing can be found if its answer is lost. The first step
//! plans, and has the record say that a create is sent. The second sends it, if it still has the
//! first one's turn in memory. Any other step that finds this record fails, and so does every update
//! until the user has said how to go on.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use settle_resources::gate::{self, Access};
use settle_resources::{Context, Failure, Instance, Result, Run, Step};

use super::existing::{Met, Prior};
use super::overlap::POLL;
use super::{DELETE_FIRST, Progress, ResourceType, refresh};
use crate::session::{Outcome, Plan, Session, Sharing};
use crate::state::{Object, Stored};

/// The physical id of a record whose create has had no answer. With an id, it counts as having an object.
const UNKNOWN_ID: &str = "(unknown)";

/// What the first step leaves for the second.
struct Prepared {
    session: Session,
    plan: Plan,
    /// The object that this one replaces, if that exists and is to be deleted.
    old: Option<(Instance, Object)>,
}

impl ResourceType {
    pub(super) async fn create_step(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let prepared =
            run.prepared.take().and_then(|it| it.downcast::<Mutex<Option<Prepared>>>().ok());
        if let Some(prepared) = prepared.and_then(|it| it.lock().take()) {
            return self.send(run, prepared).await;
        }
        match Stored::read(&run.instance.data)? {
            Stored::Unanswered { .. } => {
                // The failure of an interrupted step is not shown.
                gate::pass(Access::Read).await?;
                return Err(self.give_up(run, ""));
            }
            Stored::Known(known) if known.is_tainted => {
                return Err(self.kind.plugin.fault("has made only a part of it"));
            }
            Stored::Known(known) => {
                if Progress::of(run).needs_update {
                    match self.update_step(cx, run).await? {
                        Step::Replace => {}
                        step => return Ok(step),
                    }
                }
                return self.read_again(cx, run, known.object).await;
            }
            Stored::Id | Stored::Deleted => {}
        }
        let Met { imported, file, is_older: is_found, needs_update, .. } =
            match self.find_prior(cx, &run.instance).await? {
                Prior::None => Met::default(),
                Prior::Met(met) => met,
                Prior::Held(failure) => return Err(failure),
                Prior::Busy(other) => {
                    let on = format!("{other}, which may have its object");
                    return Ok(Step::Wait { pause: POLL, on });
                }
            };
        Progress { is_found, needs_update, ..Progress::default() }.store(run);
        if let Some(object) = imported {
            self.store(run, object, false)?;
            return Ok(self.next_step());
        }
        let mut prepared = self.prepare(cx, run).await?;
        if let Some(file) = file {
            self.clear_file(&mut prepared.session, run, file).await?;
        }
        gate::pass(Access::Read).await?;
        self.mark_sent(run);
        run.prepared = Some(Arc::new(Mutex::new(Some(prepared))));
        Ok(self.next_step())
    }

    async fn prepare(&self, cx: &dyn Context, run: &mut Run) -> Result<Prepared> {
        let own = &run.instance;
        let old = cx.namesakes(own).await?.into_iter().filter(|it| {
            it.implementation == self.descriptor.name
                && !it.is_retained
                && matches!(Stored::read(&it.instance.data), Ok(Stored::Known(_)))
        });
        let is_here =
            |it: &Instance| self.kind.plugin.is_same_place(&it.properties, &own.properties);
        let old = old.map(|it| it.instance).max_by_key(|it| (is_here(it), it.id.clone()));
        let (mut gone_before, mut found) = (None, None);
        if let Some(old) = old {
            let properties = if is_here(&old) { &own.properties } else { &old.properties };
            let read =
                async { refresh(&mut self.open(cx, properties, Sharing::All).await?, &old).await };
            match read.await {
                Ok(None) => gone_before = Some(old.id),
                Ok(Some((_, now))) if is_here(&old) => found = Some((old, now)),
                Err(failure) if is_here(&old) => return Err(failure),
                // Its server may be the very reason for the replacement.
                Ok(Some(_)) | Err(_) => {}
            }
        }
        let mut session = self.open(cx, &own.properties, Sharing::All).await?;
        let plan = session.plan(None, &self.kind.config(&own.properties)?).await?;
        let progress = Progress { gone_before, ..Progress::of(run) };
        let old = found.filter(|_| !progress.is_found && !self.kind.writes_file());
        progress.store(run);
        Ok(Prepared { session, plan, old })
    }

    async fn send(
        &self,
        run: &mut Run,
        Prepared { mut session, plan, old }: Prepared,
    ) -> Result<Step> {
        let new = match self.make(&mut session, run, plan).await {
            Err(mut failure)
                if old.is_some()
                    && !self.gives_items(&run.instance)
                    && run.instance.physical_id.is_none()
                    && !failure.transient =>
            {
                failure.message += &format!(
                    ". If the old object is in the way, give it update_policy: {{{DELETE_FIRST}: true}}"
                );
                return Err(failure);
            }
            outcome => outcome?,
        };
        // The object goes on record before it is read.
        let end = match session.is_legacy
            || self.gives_items(&run.instance)
            || self.kind.writes_file()
            || Progress::of(run).needs_update
        {
            true => self.next_step(),
            false => Step::Done,
        };
        let Some((old, object)) = old else { return Ok(end) };
        // Some creates write over what is there, and keep a part of it.
        // The old object is lost by then, and only a create on a clean slate gives what was asked for.
        if self.is_same_state(&object.state, &new.state) || session.read(&object).await?.is_none() {
            tracing::debug!(old = old.id, "a create has written over the object that it replaces");
            let plan = session.plan(None, &self.kind.config(&run.instance.properties)?).await?;
            let delete = session.plan_delete(&new);
            self.store(run, new, true)?;
            self.apply(&mut session, run, delete).await?;
            self.mark_sent(run);
            self.make(&mut session, run, plan).await?;
        }
        Ok(end)
    }

    /// Stores the state in the form that reads give it, or the next plan would take that for a change.
    /// The create has succeeded, whatever comes of that read.
    async fn read_again(&self, cx: &dyn Context, run: &mut Run, made: Object) -> Result<Step> {
        let mut session = self.open(cx, &run.instance.properties, Sharing::All).await?;
        if let Ok(Some(now)) = session.read(&made).await {
            self.store(run, now, false)?;
        }
        drop(session);
        self.require_sole_writer(cx, &run.instance).await?;
        self.mend_after_change(cx, run).await
    }

    pub(super) fn next_step(&self) -> Step {
        Step::Wait {
            pause: Duration::ZERO,
            on: format!("the provider {}", self.kind.plugin.name()),
        }
    }

    async fn make(&self, session: &mut Session, run: &mut Run, plan: Plan) -> Result<Object> {
        let failure = match session.apply(plan, run.time_left).await {
            // On record, the next update would replace what was there before.
            Outcome::Answered(_, Err(failure)) if Progress::of(run).is_found => {
                (run.instance.physical_id, run.instance.data) = Default::default();
                return Err(failure);
            }
            Outcome::Answered(Some(object), outcome) => {
                self.store(run, object.clone(), outcome.is_err())?;
                return outcome.map(|()| object);
            }
            Outcome::Answered(None, Err(failure)) | Outcome::Unsent(failure) => {
                (run.instance.physical_id, run.instance.data) = Default::default();
                return Err(failure);
            }
            Outcome::Answered(None, Ok(())) => {
                self.kind.plugin.fault("has answered with no object")
            }
            Outcome::Lost(failure) => failure,
        };
        // If a delete has interrupted it, that must still say what may exist.
        gate::pass(Access::Read).await?;
        Err(self.give_up(run, &format!(" ({})", failure.message)))
    }

    fn give_up(&self, run: &mut Run, cause: &str) -> Failure {
        run.instance.data = Stored::Unanswered { is_told: true }.into_data();
        self.unknown_create(&run.instance, cause)
    }

    pub(super) fn unknown_create(&self, it: &Instance, cause: &str) -> Failure {
        let remedy = format!(
            "If it does, give this resource its id as import_id. If not, or to make another all \
             the same, update with --replace {} --yes",
            it.name
        );
        self.unknown_outcome(cause, &remedy)
    }

    pub(super) fn unknown_outcome(&self, cause: &str, remedy: &str) -> Failure {
        let name = &self.kind.name;
        let message = format!(
            "the answer to its create was lost{cause}, so a {name} with its properties may exist. {remedy}"
        );
        Failure::new("OutcomeUnknown", message)
    }

    fn mark_sent(&self, run: &mut Run) {
        run.instance.physical_id = Some(UNKNOWN_ID.into());
        run.instance.data = self.with_scopes(Stored::Unanswered { is_told: false }.into_data());
    }
}

//! One action on one resource, and the rules that make its effects safe to repeat.
//!
//! Only the first step after an intent knows that nothing has been made. Any other create without a
//! physical id follows a call of unknown outcome, so it looks for the marker first. An empty answer
//! proves nothing at once, since a cloud may still be working on that call: it is believed only
//! after a grace. A delete of something in doubt goes on until nothing has the marker.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use settle_converge::plan::{Intent, decode_claims};
use settle_converge::transition::Learned;
use settle_converge::{Result, StackContext, instance, physical_name};
use settle_resources::{Failure, Observed, Provider, Run, Step};
use settle_schema::{Action, Begun, ChildWait, Object, Resource, Work};

/// The pause between the deletions of two duplicates.
const NEXT_DUPLICATE: Duration = Duration::from_millis(100);

pub(super) struct RunningAction {
    pub(super) implementation: Arc<dyn Provider>,
    pub(super) work: Work,
    /// The intent, until it is stored.
    pub(super) intent: Option<Intent>,
    /// The resource and the progress as last stored.
    pub(super) resource: Resource,
    stored_progress: Value,
    /// What the type works on.
    pub(super) run: Run,
    /// Whether the type has got as far as a wait under this claim, which ends a run of failures.
    pub(super) has_stepped: bool,
    in_doubt: bool,
    certainty: Certainty,
    is_orphan_check: bool,
    /// The objects that a search may turn up and that must stay.
    spared: Vec<String>,
}

/// What the absence of an object from a search for its marker means.
#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    /// No call has been made, so there is no need to search.
    NothingSent,
    /// A call may have been made just now.
    Unsure,
    /// Any call has had its grace.
    Waited,
}

impl RunningAction {
    pub(super) fn begin(
        context: &StackContext,
        intent: Intent,
        template: Option<String>,
    ) -> Result<Self> {
        let mut action = Self::new(context, intent.resource.clone(), intent.work, Value::Null)?;
        if intent.work == Work::Create {
            action.certainty = Certainty::NothingSent;
        }
        (action.run.template, action.run.claims) = (template, intent.claims.clone());
        action.intent = Some(intent);
        Ok(action)
    }

    pub(super) fn resume(
        context: &StackContext,
        resource: Resource,
        begun: &Begun,
    ) -> Result<Self> {
        let mut action = Self::new(context, resource, begun.work, begun.progress.clone())?;
        (action.run.is_resumed, action.run.claims) = (true, decode_claims(&begun.claims));
        action.run.child_complete = begun.child == Some(ChildWait::Complete);
        Ok(action)
    }

    fn new(
        context: &StackContext,
        resource: Resource,
        work: Work,
        progress: Value,
    ) -> Result<Self> {
        let mut instance = instance(&resource);
        // Nobody wants a copy of a failed try, or of a duplicate.
        instance.snapshot_on_delete &= work != Work::Discard;
        let mut former_properties = resource.former_properties.clone();
        // It goes back to what it had before any update that has not completed.
        if let (Work::Reclaim, Some(oldest)) = (work, former_properties.first_mut()) {
            std::mem::swap(&mut instance.properties, oldest);
        }
        Ok(Self {
            implementation: context.implementation(&resource)?,
            work,
            intent: None,
            run: Run {
                instance,
                former_properties,
                physical_name: physical_name(&context.record().name, &resource),
                marker: resource.object.marker.clone().unwrap_or_default(),
                progress: progress.clone(),
                ..Run::default()
            },
            stored_progress: progress,
            has_stepped: false,
            in_doubt: resource.object.in_doubt,
            certainty: Certainty::Unsure,
            is_orphan_check: false,
            spared: Vec::new(),
            resource,
        })
    }

    /// Keeps a delete's search from taking these objects for its own.
    pub(super) fn spare(&mut self, physical_ids: impl IntoIterator<Item = String>) {
        self.spared.extend(physical_ids);
    }

    /// Makes this delete an orphan check, which keeps the recorded object and the spared ones.
    pub(super) fn make_orphan_check(&mut self, recorded: Option<String>, last: bool) {
        // A create that came by an id has had its grace.
        if last || recorded.is_some() {
            self.certainty = Certainty::Waited;
        }
        self.spared.extend(recorded);
        // Without a marker, only a type that knows its object by what it says can undo a late call.
        let kind = self.implementation.descriptor();
        let sure = kind.carries_marker || kind.release_deletes;
        self.run.instance.physical_id.take_if(|id| !sure || self.spared.contains(id));
        self.run.instance.snapshot_on_delete = false;
        self.is_orphan_check = true;
    }

    /// What an action that only passes through a resource does to the stack that it holds.
    pub(super) fn visit_within(&self) -> Option<Action> {
        let action = match self.work {
            Work::Suspend => Action::Suspend,
            Work::Resume => Action::Resume,
            Work::Check => Action::Check,
            Work::CleanUp => Action::Update,
            _ => return None,
        };
        self.implementation.descriptor().holds_stack().then_some(action)
    }

    /// One step.
    pub(super) async fn step(
        &mut self,
        cx: &StackContext,
        grace: Duration,
    ) -> Result<Step, Failure> {
        let kind = self.implementation.clone();
        let (descriptor, extensions) = (kind.descriptor(), kind.extensions());
        let (is_managed, run) = (self.resource.options.external_id.is_none(), &mut self.run);
        let step = match self.work {
            Work::Create => return self.create(cx, grace).await,
            Work::Delete | Work::Discard => return self.delete(cx, grace).await,
            Work::Abandon if descriptor.holds_stack() => return self.delete(cx, grace).await,
            Work::Adopt if descriptor.holds_stack() => kind.create(cx, run).await?,
            Work::Adopt if descriptor.is_remade_on_adoption && is_managed => {
                kind.create(cx, run).await?
            }
            Work::Abandon if descriptor.acts_outside() && is_managed => self.retain(cx).await?,
            Work::Abandon | Work::Adopt | Work::Check | Work::CleanUp => Step::Done,
            Work::Suspend => extensions.suspension.suspend(cx, run).await?,
            Work::Resume => extensions.suspension.resume(cx, run).await?,
            Work::Adjust => extensions.signals.adjust(cx, run).await?,
            Work::Update => kind.update(cx, run).await?,
            Work::Release => extensions.hand_over.release(cx, run).await?,
            Work::Reclaim | Work::Acquire => extensions.hand_over.reclaim(cx, run).await?,
        };
        self.has_stepped |= step != Step::Done;
        Ok(step)
    }

    async fn create(&mut self, cx: &StackContext, grace: Duration) -> Result<Step, Failure> {
        let first = self.certainty == Certainty::NothingSent;
        if self.in_doubt && !first && self.run.instance.physical_id.is_none() {
            let found = self.implementation.find(cx, &self.run).await?.into_iter().next();
            if found.is_none() && self.certainty == Certainty::Unsure {
                return Ok(self.wait_out(grace));
            }
            self.run.instance.physical_id = found;
        }
        let before = std::mem::replace(&mut self.certainty, Certainty::Unsure);
        let step = self.implementation.create(cx, &mut self.run).await;
        if std::mem::take(&mut self.run.has_made_nothing) && self.run.instance.physical_id.is_none()
        {
            self.certainty = before;
        }
        let answered = match &step {
            _ if self.run.instance.physical_id.is_some() => true,
            Ok(step) => *step == Step::Done,
            Err(failure) => !failure.transient,
        };
        self.in_doubt &= !(first && answered);
        if first && !answered && matches!(step, Ok(Step::Wait { pause: Duration::ZERO, .. })) {
            self.certainty = Certainty::NothingSent;
        }
        self.has_stepped |= matches!(step, Ok(Step::Wait { .. }));
        step
    }

    async fn delete(&mut self, cx: &StackContext, grace: Duration) -> Result<Step, Failure> {
        let known = self.run.instance.physical_id.clone();
        if known.is_some() {
            let step = self.implementation.delete(cx, &mut self.run).await?;
            if step != Step::Done {
                self.has_stepped = true;
                return Ok(step);
            }
        }
        // Without a marker, a find is this resource's only if nothing else is on record as it.
        let can_tell = self.implementation.descriptor().carries_marker
            || (known.is_none() && !self.is_orphan_check);
        if !self.in_doubt || !can_tell {
            return Ok(Step::Done);
        }
        let mut found = self.implementation.find(cx, &self.run).await?.into_iter();
        match found.find(|id| Some(id) != known.as_ref() && !self.spared.contains(id)) {
            None if known.is_none() && self.certainty == Certainty::Unsure => {
                Ok(self.wait_out(grace))
            }
            None => {
                self.implementation.extensions().cascade.delete_leftovers(cx, &self.run).await?;
                Ok(Step::Done)
            }
            duplicate => {
                self.run.instance.physical_id = duplicate;
                self.run.instance.data.clear();
                self.run.instance.snapshot_on_delete = false;
                self.run.progress = Value::Null;
                Ok(Step::Wait { pause: NEXT_DUPLICATE, on: "a duplicate to be deleted".into() })
            }
        }
    }

    /// Forgets the id of an object that is gone, so that nobody is told that it has been kept. An
    /// earlier delete may have been on its way when the user asked for that.
    async fn retain(&mut self, cx: &StackContext) -> Result<Step, Failure> {
        // An abandonment needs no cloud. Nor may a cloud that cannot be read hold up a delete.
        if !cx.is_tree_abandoned().await?
            && self.run.instance.physical_id.is_some()
            && self.implementation.extensions().observer.observe(cx, &self.run.instance).await
                == Ok(Observed::Gone)
        {
            self.run.instance.physical_id = None;
        }
        Ok(Step::Done)
    }

    fn wait_out(&mut self, grace: Duration) -> Step {
        self.certainty = Certainty::Waited;
        Step::Wait { pause: grace, on: "an unanswered request to show in the cloud".into() }
    }

    fn object(&self) -> Object {
        Object {
            physical_id: self.run.instance.physical_id.clone(),
            marker: self.resource.object.marker.clone(),
            in_doubt: self.in_doubt,
            data: self.run.instance.data.clone(),
        }
    }

    /// Whether another check would know all that this one does of unanswered calls.
    pub(super) fn can_be_resumed(&self) -> bool {
        self.certainty == Certainty::Unsure || !self.in_doubt
    }

    /// Whether steps have found out anything that is not stored.
    pub(super) fn has_unstored(&self) -> bool {
        self.run.progress != self.stored_progress || self.object() != self.resource.object
    }

    /// What the next commit must carry.
    pub(super) fn unstored(&self) -> (Option<Intent>, Option<Learned>) {
        let learned =
            self.has_unstored().then(|| self.learned(self.object(), self.run.progress.clone()));
        (self.intent.clone(), learned)
    }

    /// The least that must not be lost, for when the whole cannot be stored.
    pub(super) fn only_id(&self) -> Learned {
        let object = Object { data: self.resource.object.data.clone(), ..self.object() };
        self.learned(object, self.stored_progress.clone())
    }

    fn learned(&self, object: Object, progress: Value) -> Learned {
        let unrecorded = self.work == Work::Create
            && object.marker.is_some()
            && object.physical_id != self.resource.object.physical_id;
        Learned { resource: Resource { object, ..self.resource.clone() }, progress, unrecorded }
    }

    /// Goes back to what is stored, after a step that has only prepared a call.
    pub(super) fn forget_unstored(&mut self) {
        let Object { physical_id, data, .. } = self.resource.object.clone();
        (self.run.instance.physical_id, self.run.instance.data) = (physical_id, data);
        (self.run.progress, self.run.prepared) = (self.stored_progress.clone(), None);
    }

    pub(super) fn mark_stored(&mut self) {
        self.intent = None;
        self.resource.object = self.object();
        self.stored_progress = self.run.progress.clone();
    }
}

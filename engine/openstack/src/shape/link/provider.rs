//! A [`Link`] as the engine sees it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use settle_resources::{
    Adoption, AlsoDeleted, Cascade, Claim, Context, Descriptor, Existing, Exported, Extensions,
    Failure, Fields, Finding, Goal, HandOver, Health, Instance, Observe, Observed, Provider,
    Result, Run, Step,
};
use settle_template::{Map, Partial, select};

use super::Link;
use crate::claims;
use crate::client::{Cloud, Service};
use crate::shape::compare::normalize;
use crate::shape::steps::{
    all_properties, note, noted, physical_id, retry_conflict, store, vanished,
};
use crate::shape::{RELEASED, in_service, undo};

/// The key, in the resource's data, of the former properties of which nothing is left to undo. A
/// stored name.
const UNDONE: &str = "undone";
/// A note that what it is about to make is stored. A stored name.
const RESERVED: &str = "claimed";
/// A note that the link is being made again after a release.
const RECLAIMING: &str = "reclaiming";
/// A note that a create has stored its id, and has sent nothing yet.
const UNSENT: &str = "unsent";
/// A note that a move has removed the links that it may have had. A stored name.
const DISCONNECTED: &str = "untied";

/// The type whose resources are links of this kind.
pub(crate) fn link(
    service: &Service,
    descriptor: Descriptor,
    kind: impl Link,
) -> Arc<dyn Provider> {
    let descriptor = Descriptor { carries_marker: false, release_deletes: true, ..descriptor };
    Arc::new(Linked { descriptor: in_service(service, descriptor), kind })
}

/// Whether this step is surely the first to ask for the link. If the link is there all the same,
/// someone else has made it since the look before.
pub(crate) fn is_first_try(run: &Run) -> bool {
    noted(run, UNSENT) && !run.is_resumed
}

struct Linked<L> {
    descriptor: Descriptor,
    kind: L,
}

impl<L: Link> Linked<L> {
    /// One step of a create, a reclaim, or an update that does not move.
    async fn establish(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        if noted(run, RESERVED) {
            let step = self.kind.connect(&cloud, run).await;
            if is_first_try(run) && step.as_ref().is_err_and(|refusal| !refusal.transient) {
                // Whatever is there is someone else's.
                match noted(run, RECLAIMING) {
                    true => drop(run.instance.data.insert(RELEASED.to_owned(), true.into())),
                    false => run.instance.physical_id = None,
                }
                run.progress = Value::Null;
            } else if noted(run, UNSENT) {
                run.progress[UNSENT] = false.into();
            }
            return step;
        }
        let (mut claimed, was_released) =
            (run.instance.clone(), run.instance.data.contains_key(RELEASED));
        let is_new = claimed.physical_id.is_none() || was_released;
        if was_released && L::MOVES {
            claimed.data.insert(UNDONE.to_owned(), json!(run.former_properties));
        }
        if is_new {
            claimed.physical_id = Some(self.kind.id(&cloud, &claimed).await?);
        }
        self.kind.reserve(&cloud, &mut claimed, is_new).await?;
        claimed.data.remove(RELEASED);
        cloud.store_names(&mut claimed.data);
        run.instance = claimed;
        note(run, RESERVED);
        run.progress[UNSENT] = is_new.into();
        Ok(store(format!("the {} to be made", L::NOUN)))
    }

    /// One step of moving the link from its former properties to its new ones.
    async fn shift(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        if noted(run, DISCONNECTED) {
            return self.kind.connect(cloud, run).await;
        }
        let physical_id = Some(self.kind.id(cloud, &run.instance).await?);
        let is_new = physical_id != run.instance.physical_id;
        let mut moved = Instance { physical_id, ..run.instance.clone() };
        self.kind.reserve(cloud, &mut moved, is_new).await?;
        let mut former = run.former_properties.clone();
        let is_undone = |held: &Map| {
            run.instance.data.field(UNDONE).list().iter().any(|it| it.as_object() == Some(held))
        };
        former.retain(|held| *held != run.instance.properties && !is_undone(held));
        let step = self.disconnect(cloud, run, former).await?;
        if step != Step::Done {
            return Ok(step);
        }
        run.instance.physical_id = moved.physical_id;
        run.instance.data.remove(UNDONE);
        run.progress = undo::cause(run).map_or(Value::Null, |_| run.progress.take());
        note(run, DISCONNECTED);
        Ok(store(format!("the {} to be made", L::NOUN)))
    }

    /// One step of moving it back.
    async fn shift_back(&self, cloud: &Cloud, run: &mut Run) -> Result<Step> {
        let Some(old) = run.former_properties.first().cloned() else { return Ok(Step::Done) };
        let mut back =
            Run { former_properties: vec![run.instance.properties.clone()], ..run.clone() };
        back.instance.properties = old;
        let step = self.shift(cloud, &mut back).await;
        (run.instance.physical_id, run.progress) = (back.instance.physical_id, back.progress);
        step
    }

    async fn disconnect(
        &self,
        cloud: &Cloud,
        run: &mut Run,
        mut all: Vec<Arc<Map>>,
    ) -> Result<Step> {
        all.dedup();
        for held in all {
            // As for any delete, what uses it may be about to go.
            match self.kind.disconnect(cloud, run, &held).await.map_err(retry_conflict)? {
                Step::Done => {}
                step => return Ok(step),
            }
        }
        Ok(Step::Done)
    }

    async fn remove(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.data.contains_key(RELEASED) || run.instance.physical_id.is_none() {
            return Ok(Step::Done);
        }
        let all =
            if L::MOVES { all_properties(run) } else { vec![run.instance.properties.clone()] };
        self.disconnect(&Cloud::of(cx, &run.instance).await?, run, all).await
    }
}

#[async_trait]
impl<L: Link> Provider for Linked<L> {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            cascade: self,
            hand_over: self,
            adoption: self,
            ..Extensions::NONE
        }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        self.kind.validate(properties.into())
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.establish(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if !L::MOVES {
            return self.establish(cx, run).await;
        }
        let cloud = Cloud::of(cx, &run.instance).await?;
        if let Some(cause) = undo::cause(run) {
            return undo::conclude(cause, self.shift_back(&cloud, run).await);
        }
        let step = self.shift(&cloud, run).await;
        cloud.store_names(&mut run.instance.data);
        let has_moved = noted(run, DISCONNECTED)
            && run.former_properties.first().is_some_and(|old| *old != run.instance.properties);
        match step {
            Err(failure) if has_moved && undo::is_final(run, &failure) => {
                Ok(undo::begin(run, &failure))
            }
            step => step,
        }
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if self.kind.is_left(cx, &run.instance).await? {
            return Ok(Step::Done);
        }
        self.remove(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        if instance.physical_id.is_none() || path.first().is_none_or(|name| name != "show") {
            return Ok(select(&json!({}), path));
        }
        let shown = self.kind.show(&Cloud::of(cx, instance).await?, &instance.properties).await?;
        Ok(select(&shown.into(), &path[1..]))
    }
}

#[async_trait]
impl<L: Link> Observe for Linked<L> {
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        let cloud = Cloud::of(cx, &held.instance).await?;
        let actual = self.kind.actual(&cloud, &held.instance).await?;
        normalize(&self.descriptor, &cloud, held, wanted, &actual).await.map(|()| Finding::Usable)
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        // A link like it may be there, and is then its successor's.
        if instance.data.contains_key(RELEASED) {
            return Ok(Observed::Gone);
        }
        self.kind.observe(&Cloud::of(cx, instance).await?, instance).await
    }

    /// An id that does not name both ends may be that of one, which can have several such links.
    async fn is_same_place(&self, a: &Instance, b: &Instance) -> bool {
        a.properties == b.properties || a.physical_id.as_ref().is_some_and(|id| id.contains(':'))
    }

    async fn identify(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        let cloud = Cloud::of(cx, instance).await?;
        let id = self.kind.id(&cloud, instance).await?;
        if id != physical_id(instance)? {
            return Err(Failure::invalid(format!(
                "a {} with these properties has the id {id}",
                L::NOUN
            )));
        }
        let exists = self.kind.exists(&cloud, instance).await?;
        Ok(if exists { Observed::Differs(Map::new()) } else { Observed::Gone })
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health> {
        Ok(match self.kind.exists(&Cloud::of(cx, instance).await?, instance).await? {
            true => Health::Healthy,
            false => Health::Broken(vanished(L::NOUN, &physical_id(instance)?).message),
        })
    }
}

#[async_trait]
impl<L: Link> Cascade for Linked<L> {
    async fn deleted_with(&self, _: &dyn Context, instance: &Instance) -> Result<Vec<AlsoDeleted>> {
        Ok(self.kind.deleted_with(instance))
    }
}

#[async_trait]
impl<L: Link> HandOver for Linked<L> {
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        claims::on_record(&self.descriptor, instance, |it| self.kind.claims(it))
    }

    async fn needs(&self, cx: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        let cloud = Cloud::of(cx, &run.instance).await?;
        let mut needs =
            claims::declared(&self.descriptor, &cloud, run, |it| self.kind.claims(it)).await?;
        self.kind.needs(&cloud, run, &mut needs).await.map(|()| needs)
    }

    async fn blockers(&self, cx: &dyn Context, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        self.kind.blockers(cx, &Cloud::of(cx, &run.instance).await?, run, goal).await
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.remove(cx, run).await?;
        if step == Step::Done {
            run.instance.data.insert(RELEASED.to_owned(), true.into());
        }
        Ok(step)
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        // After a release that did not end, it may still be where it was.
        if L::MOVES && !run.instance.data.contains_key(RELEASED) && !noted(run, RECLAIMING) {
            return self.shift(&Cloud::of(cx, &run.instance).await?, run).await;
        }
        note(run, RECLAIMING);
        self.establish(cx, run).await
    }
}

impl<L: Link> Adoption for Linked<L> {
    fn import(&self, instance: &mut Instance, _: Exported<'_>) -> Result<()> {
        self.kind.adopt(instance);
        Ok(())
    }
}

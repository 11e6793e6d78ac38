//! The resource type `Thing`, whose calls to the simulated cloud can go wrong in every way.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use rand::Rng;
use serde_json::{Value, json};
use settle_resources::{
    Context, Failure, Instance, Property, Reception, ResourceType, Run, Schema, Signal, Step,
};
use settle_schema::{Map, Schedule};
use tokio::time::sleep;

use crate::{cloud::Object, process::Process, tables::POISON, world::World};

/// The kind of every failure that the cloud or a template asks for.
pub(crate) const IN_ERROR: &str = "ResourceInError";
pub(crate) const A_SIGNAL: &str = "a signal";

pub(crate) struct Thing {
    schema: Schema,
    process: Arc<Process>,
}

impl Thing {
    pub(crate) fn new(process: Arc<Process>) -> Self {
        let schema = Schema::new("Thing", "An object in the simulated cloud.").properties([
            Property::string("label"),
            Property::string("value").updatable(),
            Property::list("uses").updatable(),
            Property::boolean("fail").updatable(),
            Property::boolean("listens").updatable(),
            Property::string("model"),
            Property::string("built_on"),
        ]);
        Self { schema, process }
    }

    /// The worker and epoch of this process's claims on the resource's actions.
    fn claims(&self, world: &World, run: &Run) -> Vec<(Schedule, u64)> {
        let points = world.tables.points.values().filter(|point| {
            point.begun.as_ref().is_some_and(|it| it.resource.to_string() == run.instance.id)
                && self.process.id().is_some_and(|id| point.schedule == Schedule::Claimed(id))
        });
        points.map(|point| (point.schedule, point.epoch)).collect()
    }

    /// Makes a call. Its effect is told whether the claim was lost before the call arrived.
    async fn call<T>(
        &self,
        run: &Run,
        effect: impl FnOnce(&mut World, bool) -> T,
    ) -> Result<T, Failure> {
        let no_reply = || Failure::transient("Unreachable", "no reply");
        let claims = self.claims(&self.process.world.lock(), run);
        self.process.risky_hop().await;
        let answer = {
            let world = &mut *self.process.world.lock();
            let stale = claims.is_empty() || claims != self.claims(world, run);
            if stale {
                world.count("stale calls");
            }
            match world.strikes(|weather| weather.call_astray).then(|| world.rng.random()) {
                None => Ok(effect(world, stale)),
                Some(true) => Err(no_reply()),
                Some(false) => {
                    effect(world, stale);
                    Err(no_reply())
                }
            }
        };
        self.process.risky_hop().await;
        answer
    }

    /// Sometimes a create goes unanswered, and arrives much later.
    fn goes_slowly(&self, run: &Run) -> bool {
        let mut world = self.process.world.lock();
        if !world.strikes(|weather| weather.call_astray) {
            return false;
        }
        let (delay, shared, object) =
            (world.span(40_000), self.process.world.clone(), object(run, true));
        world.cloud.in_flight += 1;
        tokio::spawn(async move {
            sleep(delay).await;
            let mut world = shared.lock();
            world.cloud.in_flight -= 1;
            world.create(object);
        });
        true
    }

    /// The cloud's work on a call takes a few polls, and may end badly.
    fn poll(&self, run: &Run, asked_to_fail: bool) -> Result<Step, Failure> {
        let world = &mut *self.process.world.lock();
        if world.rng.random_bool(0.35) {
            return Ok(Step::Wait { pause: world.span(5000), on: "the cloud".into() });
        }
        if asked_to_fail || world.strikes(|weather| weather.cloud_error) {
            let poison = String::from_iter(world.rng.random_bool(0.3).then_some(POISON));
            return Err(Failure::new(
                IN_ERROR,
                format!("{} went wrong{poison}", run.instance.name),
            ));
        }
        Ok(Step::Done)
    }
}

fn id(run: &Run) -> &str {
    run.instance.physical_id.as_deref().unwrap()
}

fn is_set(run: &Run, flag: &str) -> bool {
    run.instance.properties[flag] == true
}

fn object(run: &Run, stale: bool) -> Object {
    let properties = &run.instance.properties;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let uses = properties["uses"].as_array().unwrap().iter().chain(properties.get("built_on"));
    Object {
        name: text(&properties["label"]),
        marker: run.marker.clone(),
        value: text(&properties["value"]),
        uses: uses.map(text).collect(),
        ready: false,
        stale,
    }
}

#[async_trait]
impl ResourceType for Thing {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    async fn create(&self, _: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.physical_id.is_none() {
            if self.goes_slowly(run) {
                return Err(Failure::transient("Unreachable", "no reply"));
            }
            let id = self.call(run, |world, stale| world.create(object(run, stale))).await?;
            run.instance.physical_id = Some(id);
        }
        if is_set(run, "listens") && run.instance.inbox.is_empty() {
            return Ok(Step::Wait { pause: Duration::from_secs(600), on: A_SIGNAL.into() });
        }
        let step = self.poll(run, is_set(run, "fail"))?;
        if let Some(object) = self.process.world.lock().cloud.objects.get_mut(id(run)) {
            object.ready |= step == Step::Done;
        }
        Ok(step)
    }

    async fn update(&self, _: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.progress.is_null() {
            self.call(run, |world, stale| world.update(id(run), object(run, stale))).await?;
            run.progress = json!("sent");
        }
        self.poll(run, is_set(run, "fail"))
    }

    async fn delete(&self, _: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let step = self.poll(run, false)?;
        if step == Step::Done {
            self.call(run, |world, stale| world.delete(id(run), stale)).await?;
        }
        Ok(step)
    }

    fn receive(&self, _: &Instance, _: Signal<'_>) -> Result<Reception, Failure> {
        let inbox = Map::from_iter([("heard".to_owned(), json!(true))]);
        Ok(Reception::Kept { inbox, reason: "heard".into() })
    }

    async fn find(&self, _: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        self.call(run, |world, _| {
            let marked =
                world.cloud.objects.iter().filter(|(_, object)| object.marker == run.marker);
            marked.map(|(id, _)| id.clone()).collect()
        })
        .await
    }
}

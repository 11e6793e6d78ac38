//! The resource type `Thing`, whose calls to the simulated cloud can go wrong in every way.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use rand::Rng;
use serde_json::{Value, json};
use settle_resources::{
    Backing, Before, Change, Claim, Context, Descriptor, Existing, Extensions, Failure, Finding,
    Goal, HandOver, Health, Instance, Observe, Observed, Property, Provider, Result, Run, Signal,
    SignalOutcome, Signals, Step,
    gate::{self, Access},
};
use settle_schema::{Map, PointId, Schedule};
use tokio::time::sleep;

use crate::{cloud::Object, process::Process, tables::POISON, templates::SLOTS, world::World};

/// The kind of every failure that the cloud or a template asks for.
pub(crate) const IN_ERROR: &str = "ResourceInError";
pub(crate) const A_SIGNAL: &str = "a signal";

/// What a check may say of an object that works all the same.
pub(crate) const STOPPED: &str = "it is stopped";
/// A key of the data of a thing whose create has ended well.
pub(crate) const WORKED: &str = "worked";

/// The address that the things of one name in one stack take turns at.
pub(crate) fn address_of(stack: &str, name: &str) -> String {
    format!("{stack}/{name}")
}

pub(crate) struct Thing {
    descriptor: Descriptor,
    process: Arc<Process>,
}

impl Thing {
    pub(crate) fn new(process: Arc<Process>) -> Self {
        let descriptor = Descriptor::new("Thing", "An object in the simulated cloud.")
            .backing(Backing::Outside)
            .properties([
                Property::string("label"),
                Property::string("value").updatable(),
                Property::list("uses").updatable(),
                Property::boolean("fail").updatable(),
                Property::boolean("listens").updatable(),
                Property::integer("slot").updatable(),
                Property::string("model"),
                Property::boolean("addressed"),
                Property::string("built_on"),
            ]);
        Self { descriptor, process }
    }

    /// The epoch of each of this process's claims on the resource's actions, and whether it is
    /// interrupted.
    fn claims(&self, world: &World, run: &Run) -> BTreeMap<(PointId, u64), bool> {
        let points = world.tables.points.values().filter(|point| {
            point.begun.as_ref().is_some_and(|it| it.resource.to_string() == run.instance.id)
                && self.process.id().is_some_and(|id| point.schedule == Schedule::Claimed(id))
        });
        points.map(|point| ((point.id, point.epoch), point.interrupt.is_some())).collect()
    }

    /// Waits for a turn at the cloud, and objects if the gate then lets an unwanted call through.
    async fn queue(&self, run: &Run, access: Access) -> Result<()> {
        let turn = self.process.world.lock().span(1000);
        sleep(turn).await;
        self.process.risky_hop().await;
        let was_wanted = self.claims(&self.process.world.lock(), run).values().any(|it| !it);
        let passed = gate::pass(access).await;
        let world = &mut *self.process.world.lock();
        let is_leaving = self.process.id().is_none();
        if passed.is_err() {
            world.count("calls stopped at the gate");
        } else if !is_leaving && (!was_wanted || self.claims(world, run).is_empty()) {
            let (name, process) = (&run.instance.name, &self.process.name);
            world.violate(format!("{process} makes a call for {name} after its claim has ended"));
        }
        passed
    }

    async fn bind(&self, cx: &dyn Context, run: &Run) -> Result<()> {
        let address = address_of(&cx.stack().id, &run.instance.name);
        self.call(cx, run, Access::Write, |world, stale| world.bind(id(run), &address, stale)).await
    }

    async fn seat(&self, cx: &dyn Context, run: &Run, slot: Option<u64>) -> Result<()> {
        match self
            .call(cx, run, Access::Write, |world, stale| world.seat(id(run), slot, stale))
            .await?
        {
            true => Ok(()),
            false => {
                Err(Failure::new(IN_ERROR, format!("the slot of {} is taken", run.instance.name)))
            }
        }
    }

    /// Makes a call. Its effect is told whether the claim was lost before the call arrived.
    async fn call<T>(
        &self,
        cx: &dyn Context,
        run: &Run,
        access: Access,
        effect: impl FnOnce(&mut World, bool) -> T,
    ) -> Result<T> {
        let no_reply = || Failure::transient("Unreachable", "no reply");
        self.queue(run, access).await?;
        let claims = self.claims(&self.process.world.lock(), run);
        self.process.risky_hop().await;
        let answer = {
            let world = &mut *self.process.world.lock();
            let stale = claims.is_empty() || claims.keys().ne(self.claims(world, run).keys());
            if stale {
                world.count("stale calls");
                let address = address_of(&cx.stack().id, &run.instance.name);
                world.cloud.late.push((address, self.process.name.clone()));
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
    fn poll(&self, run: &Run, asked_to_fail: bool) -> Result<Step> {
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

fn slot(run: &Run) -> Option<u64> {
    run.property("slot").count()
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
impl Provider for Thing {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { observer: self, hand_over: self, signals: self, ..Extensions::NONE }
    }

    /// A failure is no reason to replace an object, unless a look shows that it has never worked.
    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let least = if before.failed { Change::InPlace } else { Change::None };
        Ok(self.descriptor.change(Before { failed: false, ..before }, properties)?.max(least))
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.physical_id.is_none() {
            if self.goes_slowly(run) {
                return Err(Failure::transient("Unreachable", "no reply"));
            }
            let id = self
                .call(cx, run, Access::Write, |world, stale| world.create(object(run, stale)))
                .await?;
            run.instance.physical_id = Some(id);
            if slot(run).is_some() {
                // Only an object that is on record can be asked for its slot.
                return Ok(Step::Wait { pause: Duration::ZERO, on: "its slot".into() });
            }
        }
        if is_set(run, "addressed") && run.progress.is_null() {
            self.bind(cx, run).await?;
            run.progress = json!("bound");
        }
        if slot(run).is_some() && run.progress != "seated" {
            self.seat(cx, run, slot(run)).await?;
            run.progress = json!("seated");
        }
        if is_set(run, "listens") && run.instance.inbox.is_empty() {
            return Ok(Step::Wait { pause: Duration::from_secs(600), on: A_SIGNAL.into() });
        }
        let step = self.poll(run, is_set(run, "fail"))?;
        if let Some(object) = self.process.world.lock().cloud.objects.get_mut(id(run)) {
            object.ready |= step == Step::Done;
        }
        run.instance.data.extend((step == Step::Done).then(|| (WORKED.to_owned(), json!(true))));
        Ok(step)
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.progress.is_null() {
            if run.changes("slot") {
                self.seat(cx, run, slot(run)).await?;
            }
            self.call(cx, run, Access::Write, |world, stale| {
                world.update(id(run), object(run, stale))
            })
            .await?;
            run.progress = json!("sent");
        }
        self.poll(run, is_set(run, "fail"))
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.poll(run, false)?;
        if step == Step::Done {
            self.call(cx, run, Access::Write, |world, stale| world.delete(id(run), stale)).await?;
        }
        Ok(step)
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>> {
        self.call(cx, run, Access::Read, |world, _| {
            let marked =
                world.cloud.objects.iter().filter(|(_, object)| object.marker == run.marker);
            marked.map(|(id, _)| id.clone()).collect()
        })
        .await
    }
}

#[async_trait]
impl Observe for Thing {
    async fn compare(&self, _: &dyn Context, held: &mut Existing, _: &Map) -> Result<Finding> {
        let has_worked = held.instance.data.contains_key(WORKED);
        Ok(if has_worked { Finding::Usable } else { Finding::NeverWorked })
    }

    async fn check(&self, _: &dyn Context, _: &Instance) -> Result<Health> {
        let world = &mut *self.process.world.lock();
        if world.rng.random() {
            return Ok(Health::Healthy);
        }
        world.count("checks that find a status");
        Ok(Health::Broken(STOPPED.into()))
    }

    async fn observe(&self, _: &dyn Context, instance: &Instance) -> Result<Observed> {
        self.process.risky_hop().await;
        let world = self.process.world.lock();
        let object = instance.physical_id.as_ref().and_then(|id| world.cloud.objects.get(id));
        Ok(object.map_or(Observed::Gone, |object| {
            let differs = instance.properties["value"] != object.value;
            Observed::Differs(Map::from_iter(
                differs.then(|| ("value".into(), json!(object.value))),
            ))
        }))
    }
}

#[async_trait]
impl HandOver for Thing {
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let address = instance.property("addressed").is_set().then(|| address_claim(instance));
        let slot = instance.property("slot").count().map(slot_claim);
        [address, slot, instance.physical_id.as_deref().map(room_of)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// A move needs room in the next slot, whoever is there and whether or not its turn has been.
    async fn blockers(&self, _: &dyn Context, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        let cloud = &self.process.world.lock().cloud;
        let next = slot(run).filter(|_| goal == Goal::Converge && run.changes("slot"));
        let next = next.and_then(|slot| cloud.slots.get(&((slot + 1) % SLOTS)));
        let next = next.filter(|id| {
            !cloud.aside.contains(*id) && run.instance.physical_id.as_ref() != Some(*id)
        });
        Ok(Vec::from_iter(next.map(|id| room_of(id).yielding())))
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.process.world.lock().count("releases");
        if run.gives_up(&address_claim(&run.instance)) {
            self.call(cx, run, Access::Write, |world, _| world.unbind(id(run))).await?;
        }
        if (0..SLOTS).any(|slot| run.gives_up(&slot_claim(slot))) {
            self.process.world.lock().count("slots given up");
            self.call(cx, run, Access::Write, |world, stale| {
                let is_asked = |(slot, holder): (&u64, &String)| {
                    holder == id(run) && run.gives_up(&slot_claim(*slot))
                };
                world.cloud.slots.iter().any(is_asked) && world.seat(id(run), None, stale)
            })
            .await?;
        }
        if run.gives_up(&room_of(id(run))) {
            self.process.world.lock().count("steps aside");
            self.call(cx, run, Access::Write, |world, stale| {
                world.cloud.tainted.extend(stale.then(|| id(run).to_owned()));
                world.cloud.aside.insert(id(run).to_owned())
            })
            .await?;
        }
        Ok(Step::Done)
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.process.world.lock().count("reclaims");
        if is_set(run, "addressed") {
            self.bind(cx, run).await?;
        }
        self.call(cx, run, Access::Write, |world, _| world.cloud.aside.remove(id(run))).await?;
        self.seat(cx, run, slot(run)).await.map(|()| Step::Done)
    }
}

fn address_claim(instance: &Instance) -> Claim {
    Claim::new(format!("the address of {}", instance.property("label").str()))
}

fn slot_claim(slot: u64) -> Claim {
    Claim::new(format!("the slot {slot}"))
}

fn room_of(id: &str) -> Claim {
    Claim::new(format!("the room of {id}"))
}

impl Signals for Thing {
    fn receive(&self, _: &Instance, _: Signal<'_>) -> Result<SignalOutcome> {
        let inbox = Map::from_iter([("heard".to_owned(), json!(true))]);
        Ok(SignalOutcome::Kept { inbox, reason: "heard".into() })
    }
}

//! The resource type `Thing`, whose objects live in the tests' cloud.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};
use settle_resources::{
    Backing, Claim, Context, CopyResource, Descriptor, Existing, Extensions, Failure, Finding,
    Goal, HandOver, Health, Instance, Observe, Observed, Property, Provider, Result, Run, Signal,
    SignalOutcome, Signals, Snapshots, Step, Suspend,
    gate::{self, Access},
    queue,
};
use settle_template::Map;

use crate::cloud::{Cloud, Mishap, Object};

const POLL: Duration = Duration::from_millis(10);

pub(crate) struct Thing {
    descriptor: Descriptor,
    cloud: Cloud,
}

impl Thing {
    pub(crate) fn new(cloud: Cloud) -> Self {
        let descriptor = Descriptor::new("Thing", "An object in the tests' cloud.")
            .backing(Backing::Outside)
            .properties([
                Property::string("value").default("").updatable(),
                Property::list("uses").updatable(),
                Property::boolean("fail").updatable(),
                // An address that an update can change.
                Property::string("lease").updatable(),
                // A change to any of these replaces it.
                Property::string("model"),
                Property::string("built_on"),
                Property::string("address"),
                // An address that it cannot exist without, and which others use it for.
                Property::string("range"),
            ])
            .attributes([("value", "Its value.")]);
        Self { descriptor, cloud }
    }

    /// The cloud's work on a call: it ends when the call is not held, and may then fail.
    fn outcome(&self, verb: &str, run: &Run) -> Result<Step> {
        if verb == "create"
            && run.instance.properties["value"] == "listens"
            && run.instance.inbox.is_empty()
        {
            return Ok(Step::Wait {
                pause: Duration::from_secs(600),
                on: "the cloud to signal".into(),
            });
        }
        let (state, call) = (self.cloud.state(), call(verb, run));
        let asked = verb != "delete" && run.instance.properties.get("fail") == Some(&json!(true));
        if state.held.contains(&call) {
            Ok(Step::Wait { pause: POLL, on: format!("the cloud to {call}") })
        } else if let Some(message) = state.failing.get(&call) {
            Err(Failure::new("ResourceInError", message.clone()))
        } else if asked {
            Err(Failure::new("ResourceInError", "as asked"))
        } else {
            Ok(Step::Done)
        }
    }

    /// A call that changes nothing that the tests' cloud keeps.
    fn visit(&self, verb: &str, run: &Run) -> Result<Step> {
        let step = self.outcome(verb, run)?;
        self.cloud.state().calls.extend((step == Step::Done).then(|| call(verb, run)));
        Ok(step)
    }

    fn real(&self, instance: &Instance) -> Option<Object> {
        self.cloud.state().objects.get(instance.physical_id.as_ref()?).cloned()
    }

    async fn while_held(&self, call: &str) {
        while self.cloud.state().held.contains(call) {
            tokio::time::sleep(POLL).await;
        }
    }

    fn change_object(
        &self,
        verb: &str,
        run: &Run,
        change: impl FnOnce(&mut Object),
    ) -> Result<Step> {
        let mut state = self.cloud.state();
        if let Some(message) = state.failing.get(&call(verb, run)) {
            return Err(Failure::new("Conflict", message.clone()));
        }
        let mut object = state.objects[id(run)].clone();
        change(&mut object);
        state.put(verb, id(run), object);
        Ok(Step::Done)
    }
}

fn call(verb: &str, run: &Run) -> String {
    format!("{verb} {}", run.instance.name)
}

fn id(run: &Run) -> &str {
    run.instance.physical_id.as_deref().unwrap()
}

fn object(run: &Run) -> Object {
    let properties = &run.instance.properties;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let uses = properties.get("uses").and_then(Value::as_array).into_iter().flatten();
    Object {
        name: run.instance.name.clone(),
        marker: run.marker.clone(),
        value: text(&properties["value"]),
        uses: uses.chain(properties.get("built_on")).map(text).collect(),
        address: ["address", "lease", "range"]
            .iter()
            .find_map(|key| properties.get(*key))
            .map(text),
    }
}

#[async_trait]
impl Provider for Thing {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            suspension: self,
            signals: self,
            snapshots: self,
            hand_over: self,
            ..Extensions::NONE
        }
    }

    async fn create(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        gate::pass(Access::Read).await?;
        if run.instance.physical_id.is_some() {
            return self.outcome("create", run);
        }
        gate::pass(Access::Write).await?;
        let no_reply = Err(Failure::transient("Unreachable", "no reply"));
        let mishap = self.cloud.state().take_mishap(&call("create", run));
        match mishap {
            Some(Mishap::Busy) => return no_reply,
            Some(Mishap::Refused) => return Err(Failure::new("Conflict", "it exists already")),
            Some(Mishap::Delayed) => {
                self.cloud.state().delayed.push(object(run));
                return no_reply;
            }
            Some(Mishap::SlowRequest) => self.while_held(&call("send", run)).await,
            Some(Mishap::Queued) => queue::wait(self.while_held(&call("queue", run))).await,
            _ => {}
        }
        let id = self.cloud.state().create(object(run));
        match mishap {
            Some(Mishap::ReplyLost) => return no_reply,
            Some(Mishap::SlowReply) => self.while_held(&call("answer", run)).await,
            _ => {}
        }
        run.instance.physical_id = Some(id);
        assert_ne!(mishap, Some(Mishap::PanicAfter), "the type has a bug");
        self.outcome("create", run)
    }

    async fn update(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.properties["value"] == "too much for an update" {
            return Ok(Step::Replace);
        }
        if run.progress.is_null() {
            gate::pass(Access::Write).await?;
            let mishap = self.cloud.state().take_mishap(&call("update", run));
            if mishap == Some(Mishap::SlowRequest) {
                self.while_held(&call("send", run)).await;
            }
            self.cloud.state().put("update", id(run), object(run));
            run.progress = json!("sent");
        }
        self.outcome("update", run)
    }

    async fn delete(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = self.outcome("delete", run)?;
        if step == Step::Done {
            gate::pass(Access::Write).await?;
            self.cloud.state().delete(id(run));
        }
        Ok(step)
    }

    async fn find(&self, _: &dyn Context, run: &Run) -> Result<Vec<String>> {
        let mut state = self.cloud.state();
        state.searches += 1;
        let marked = state.objects.iter().filter(|(_, object)| object.marker == run.marker);
        Ok(marked.map(|(id, _)| id.clone()).collect())
    }

    async fn read_attributes(&self, _: &dyn Context, run: &Run) -> Result<Map> {
        let value = self.real(&run.instance).map(|real| real.value);
        Ok(Map::from_iter([("value".to_owned(), json!(value))]))
    }
}

#[async_trait]
impl Observe for Thing {
    async fn compare(&self, _: &dyn Context, held: &mut Existing, wanted: &Map) -> Result<Finding> {
        if held.instance.properties["value"]
            == format!("restored {}", wanted["value"].as_str().unwrap())
        {
            Arc::make_mut(&mut held.instance.properties)["value"] = wanted["value"].clone();
        }
        let real = held.former_properties.last().unwrap_or(&held.instance.properties);
        let erases = wanted["value"] == "erased" && real["value"] != "erased";
        Ok(if erases { Finding::Erased("as its value says".into()) } else { Finding::Usable })
    }

    async fn check(&self, _: &dyn Context, instance: &Instance) -> Result<Health> {
        if let Some(message) = self.cloud.state().failing.get(&format!("check {}", instance.name)) {
            return Err(Failure::new("Forbidden", message.clone()));
        }
        Ok(self.real(instance).map_or(Health::Broken("it is gone".into()), |_| Health::Healthy))
    }

    async fn identify(&self, _: &dyn Context, instance: &Instance) -> Result<Observed> {
        let Some(real) = self.real(instance) else { return Ok(Observed::Gone) };
        let differs =
            instance.properties.get("address").is_some_and(|it| *it != json!(real.address));
        Ok(Observed::Differs(Map::from_iter(
            differs.then(|| ("address".into(), json!(real.address))),
        )))
    }

    async fn observe(&self, _: &dyn Context, instance: &Instance) -> Result<Observed> {
        let Some(real) = self.real(instance) else { return Ok(Observed::Gone) };
        let drift = (instance.properties["value"] != real.value)
            .then(|| ("value".into(), json!(real.value)));
        Ok(Observed::Differs(Map::from_iter(drift)))
    }
}

#[async_trait]
impl Suspend for Thing {
    async fn suspend(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        self.visit("suspend", run)
    }

    async fn resume(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        self.visit("resume", run)
    }
}

impl Signals for Thing {
    fn receive(&self, _: &Instance, signal: Signal<'_>) -> Result<SignalOutcome> {
        let inbox = Map::from_iter([("heard".to_owned(), signal.details.clone())]);
        Ok(SignalOutcome::Kept { inbox, reason: "heard".into() })
    }
}

impl Snapshots for Thing {
    /// Its copy is another thing, of the same name.
    fn snapshot_copy(&self, instance: &Instance) -> Option<CopyResource> {
        let value = format!("copy of {}", instance.properties["value"].as_str()?);
        Some(CopyResource {
            type_name: "Thing".into(),
            properties: Map::from_iter([("value".into(), json!(value))]),
        })
    }

    fn restore(&self, properties: &mut Map, part: &Instance) {
        let kept = part.properties["value"].as_str().unwrap();
        properties.insert("value".into(), json!(kept.replace("copy of", "restored")));
    }
}

#[async_trait]
impl HandOver for Thing {
    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let given =
            |key| instance.property(key).text().map(|it| Claim::new(format!("the address {it}")));
        let range = given("range").map(|it| it.identifying().inseparable());
        [given("address"), given("lease"), range, instance.physical_id.as_deref().map(uses_of)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// A thing with a range cannot go while others use it, nor can a lease change.
    async fn blockers(&self, _: &dyn Context, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        let is_blocked = if goal == Goal::Converge {
            run.changes("lease")
        } else {
            run.property("range").is_set()
        };
        let state = self.cloud.state();
        let users = state
            .objects
            .iter()
            .filter(|(_, it)| is_blocked && it.uses.iter().any(|used| used == id(run)));
        Ok(users.map(|(id, _)| uses_of(id)).collect())
    }

    async fn release(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.claims.iter().any(|claim| claim.deletes) {
            self.cloud.state().delete(id(run));
            return Ok(Step::Done);
        }
        match run.gives_up(&uses_of(id(run))) {
            true => self.change_object("release", run, |it| it.uses.clear()),
            false => self.change_object("release", run, |it| it.address = None),
        }
    }

    async fn reclaim(&self, _: &dyn Context, run: &mut Run) -> Result<Step> {
        if self.real(&run.instance).is_none() {
            run.instance.physical_id = Some(self.cloud.state().create(object(run)));
            return Ok(Step::Done);
        }
        let Object { address, uses, .. } = object(run);
        self.change_object("reclaim", run, |it| (it.address, it.uses) = (address, uses))
    }
}

fn uses_of(id: &str) -> Claim {
    Claim::new(format!("what {id} uses"))
}

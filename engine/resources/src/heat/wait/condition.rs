//! The two types of wait condition.
//!
//! A signal to a handle wakes the conditions that have an entry for it. So a condition first
//! stores that it waits, and only then counts: no signal can fall between the two.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Value, python, select};

use super::handle::{Received, add_messages, signals};
use super::queue;
use crate::provider::guests::{Entry, Stored};
use crate::{
    Context, Descriptor, Extensions, Failure, GuestAccess, Instance, Property, Provider, Result,
    Run, SecretFlow, Step, guest,
};

/// The key, in its data, of the id of the handle that it waits for. A stored name.
const HANDLE: &str = "handle";

/// The shortest and the longest pause between two looks at a queue.
const POLLS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(10)];

pub(super) struct Condition {
    descriptor: Descriptor,
    /// The names of its handle, timeout and count, and of its attribute.
    names: [&'static str; 4],
}

impl Condition {
    pub(super) fn heat() -> Self {
        let names = ["handle", "timeout", "count", "data"];
        Self::new("OS::Heat::WaitCondition", names, Property::number("timeout"))
    }

    pub(super) fn aws() -> Self {
        let names = ["Handle", "Timeout", "Count", "Data"];
        Self::new("AWS::CloudFormation::WaitCondition", names, Property::integer("Timeout"))
    }

    fn new(kind: &'static str, names: [&'static str; 4], timeout: Property) -> Self {
        let [handle, _, count, data] = names;
        let descriptor = Descriptor::new(kind, "Waits until a handle has had enough signals.")
            .properties([
                Property::string(handle)
                    .about("The handle, which may be anywhere in the same tree of stacks.")
                    .required(),
                timeout
                    .about("How many seconds to wait.")
                    .required()
                    .constraint(Constraint::range(Some(1.0), Some(43200.0))),
                Property::integer(count)
                    .about("How many signals of success it takes.")
                    .default(1)
                    .constraint(Constraint::range(Some(1.0), None))
                    .updatable(),
            ])
            .attributes([(data, "JSON text that maps the id of each signal to its data.")])
            // Nothing tells what a guest has made it of.
            .secrets(SecretFlow::makes([data]).alone());
        Self { descriptor, names }
    }

    async fn step(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let [handle, timeout, count, _] = self.names;
        let mut found = cx.guests().signalled(run.property(handle).str()).await?;
        let mut poll = Duration::MAX;
        if let Some(found) = &mut found
            && queue::read(cx, &found.instance, &mut run.instance.data).await?
        {
            add_messages(&mut found.instance, &run.instance);
            poll = (run.elapsed / 10).clamp(POLLS[0], POLLS[1]);
        }
        let Some((found, signals)) = found.as_ref().and_then(|it| Some((it, signals(it)?))) else {
            let name = found.as_ref().map_or(run.property(handle).str(), |it| &it.instance.name);
            let message =
                format!("Its handle, {name}, is no wait condition handle in this tree of stacks");
            return Err(Failure::new("ValueError", message));
        };
        let count = run.property(count).count().unwrap_or(1);
        let timeout = run.property(timeout).number();
        let left = Duration::from_secs_f64(timeout).saturating_sub(run.elapsed);

        let former = run.instance.data.shift_remove(HANDLE);
        if signals.iter().any(|signal| !signal.succeeded) {
            return Err(Failure::new("WaitConditionFailure", reasons(&signals, false)));
        }
        let received = signals.len() as u64;
        if received >= count {
            return Ok(Step::Done);
        }
        if left.is_zero() {
            let reasons = if received == 0 {
                String::new()
            } else {
                format!(" - {}", reasons(&signals, true))
            };
            let message = format!("{received} of {count} received{reasons}");
            return Err(Failure::new("WaitConditionTimeout", message));
        }
        guest::put(&mut run.instance.data, HANDLE, &found.instance.id);
        Ok(Step::Wait {
            pause: if former.is_some() { left.min(poll) } else { Duration::ZERO },
            on: format!("{}, which has {received} of {count} signals", found.instance.name),
        })
    }
}

fn reasons(signals: &[Received<'_>], succeeded: bool) -> String {
    let chosen = signals.iter().filter(|signal| signal.succeeded == succeeded);
    Vec::from_iter(chosen.map(|signal| signal.reason.as_str())).join(";")
}

#[async_trait]
impl Provider for Condition {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { guest: self, ..Extensions::NONE }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.step(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let [handle, .., name] = self.names;
        let mut found = cx.guests().signalled(instance.property(handle).str()).await?;
        found.iter_mut().for_each(|found| add_messages(&mut found.instance, instance));
        let data = found.as_ref().and_then(signals).map(|signals| {
            let data = signals.iter().map(|signal| (signal.id.to_owned(), signal.data.clone()));
            python::to_json(&Map::from_iter(data).into(), false)
        });
        Ok(select(&json!({ name: data.unwrap_or_default() }), path))
    }
}

impl GuestAccess for Condition {
    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        Vec::from_iter(guest::get(stored.data, HANDLE).map(Entry::Wait))
    }
}

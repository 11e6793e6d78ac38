//! `OS::Heat::SwiftSignal`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Context, Descriptor, Failure, Fields, Instance, Property, Provider, Result, Run, SecretFlow,
    Step,
};
use settle_template::{Constraint, Map, Value, python, select};

use crate::client::objects::Place;
use crate::client::{Cloud, SWIFT};
use crate::properties::bounded;
use crate::shape::steps::wait;

pub(super) struct Signal(Descriptor);

impl Signal {
    pub(super) fn new() -> Self {
        let descriptor = Descriptor::new(
            "OS::Heat::SwiftSignal",
            "Waits until a handle in Swift has had enough signals.",
        )
        .properties([
            Property::string("handle").about("The handle's URL.").required(),
            Property::number("timeout")
                .about("How many seconds to wait.")
                .required()
                .constraint(Constraint::range(Some(1.0), Some(43200.0))),
            bounded("count", 1, 1000).about("How many signals of success it takes.").default(1),
        ])
        .attributes([("data", "JSON text that maps the id of each signal to its data.")])
        // Nothing tells what a guest has made it of.
        .secrets(SecretFlow::makes(["data"]));
        Self(Descriptor { service: Some(SWIFT.catalog_type.into()), ..descriptor })
    }
}

/// The signals, by their ids. A later one takes the place of an earlier one with its id.
async fn signals(cx: &dyn Context, instance: &Instance) -> Result<Map> {
    let no_handle = || {
        Failure::new("ValueError", "Its handle is not the URL of an OS::Heat::SwiftSignalHandle")
    };
    let (place, cloud) = (
        Place::of(instance.property("handle").str()).ok_or_else(no_handle)?,
        Cloud::of_tree(cx).await?,
    );
    let mut signals = Map::new();
    for (number, body) in (1..).zip(place.bodies(&cloud).await?) {
        let signal = match body.trim_ascii() {
            [] => Map::new(),
            body => serde_json::from_slice(body).map_err(|_| {
                Failure::new("ValueError", format!("Signal {number} is no JSON object"))
            })?,
        };
        let id = signal.get("id").map_or_else(|| format!("{number}"), python::to_text);
        signals.insert(id, signal.into());
    }
    Ok(signals)
}

#[async_trait]
impl Provider for Signal {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let signals = signals(cx, &run.instance).await?;
        let failed = signals
            .iter()
            .filter(|(_, it)| it.field("status").text().is_some_and(|it| it != "SUCCESS"));
        let reason = |(id, it): (&String, &Value)| {
            it.field("reason").text().map_or_else(|| format!("Signal {id} received"), str::to_owned)
        };
        let reasons = Vec::from_iter(failed.map(reason));
        let (received, count) = (signals.len() as u64, run.property("count").count().unwrap_or(1));
        match () {
            () if !reasons.is_empty() => Err(Failure::new("SwiftSignalFailure", reasons.join(";"))),
            () if received >= count => Ok(Step::Done),
            () if run.elapsed.as_secs_f64() >= run.property("timeout").number() => {
                Err(Failure::new("SwiftSignalTimeout", format!("{received} of {count} received")))
            }
            () => Ok(wait(run, format!("its handle, which has {received} of {count} signals"))),
        }
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.create(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let signals = signals(cx, instance).await?;
        let data = (!signals.is_empty())
            .then(|| Value::from_iter(signals.iter().map(|(id, it)| (id, it["data"].clone()))));
        Ok(select(&json!({"data": python::to_json(&data.into(), false)}), path))
    }
}

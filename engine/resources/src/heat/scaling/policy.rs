//! `OS::Heat::ScalingPolicy` and its `AWS` counterpart: each signal becomes a request to scale a group.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Partial, Value, python, select};
use uuid::Uuid;

use super::adjustment::{Adjustment, Kind};
use crate::provider::guests::Endpoint;
use crate::{
    Context, Descriptor, Extensions, Failure, Fields, Instance, Property, Provider, Result, Run,
    SecretFlow, Signal, SignalOutcome, Signals, Step,
};

/// How one type of policy spells things.
struct Spelling {
    group: &'static str,
    amount: &'static str,
    kind: &'static str,
    cooldown: &'static str,
    min_step: &'static str,
    change: &'static str,
    exact: &'static str,
    percent: &'static str,
    /// The attributes that give its URL.
    urls: &'static [&'static str],
    /// Whether `get_resource` gives it too.
    refers_by_url: bool,
}

const NATIVE: Spelling = Spelling {
    group: "auto_scaling_group_id",
    amount: "scaling_adjustment",
    kind: "adjustment_type",
    cooldown: "cooldown",
    min_step: "min_adjustment_step",
    change: "change_in_capacity",
    exact: "exact_capacity",
    percent: "percent_change_in_capacity",
    urls: &["alarm_url", "signal_url"],
    refers_by_url: false,
};

const CLOUD_FORMATION: Spelling = Spelling {
    group: "AutoScalingGroupName",
    amount: "ScalingAdjustment",
    kind: "AdjustmentType",
    cooldown: "Cooldown",
    min_step: "MinAdjustmentStep",
    change: "ChangeInCapacity",
    exact: "ExactCapacity",
    percent: "PercentChangeInCapacity",
    urls: &["AlarmUrl"],
    refers_by_url: true,
};

pub(in crate::heat) struct ScalingPolicy {
    descriptor: Descriptor,
    spelling: Spelling,
}

impl ScalingPolicy {
    pub(in crate::heat) fn native() -> Self {
        Self::new("OS::Heat::ScalingPolicy", NATIVE)
    }

    pub(in crate::heat) fn cloud_formation() -> Self {
        Self::new("AWS::AutoScaling::ScalingPolicy", CLOUD_FORMATION)
    }

    fn new(name: &'static str, spelling: Spelling) -> Self {
        let secrets = SecretFlow::makes(spelling.urls.iter().copied()).alone();
        let kinds = [spelling.change, spelling.exact, spelling.percent];
        let updatable = [
            Property::number(spelling.amount)
                .about("A number of members, or a percentage.")
                .required(),
            Property::string(spelling.kind)
                .about("Whether that is a change, the new size, or a change in percent.")
                .required()
                .constraint(Constraint::allowed_values(kinds)),
            Property::number(spelling.cooldown).about(
                "The seconds for which the group does not scale again, if more than its own.",
            ),
            Property::integer(spelling.min_step)
                .about("The fewest members that a change in percent adds or removes.")
                .constraint(Constraint::range(Some(0.0), None)),
        ];
        let descriptor =
            Descriptor::new(name, "Changes the size of a group whenever it is signalled.")
                .secrets(secrets.by_reference(spelling.refers_by_url))
                .properties([Property::string(spelling.group)
                    .about("The group, which is in the same stack.")
                    .required()])
                .properties(updatable.map(Property::updatable))
                .attributes(
                    spelling
                        .urls
                        .iter()
                        .map(|&name| (name, "A secret URL. A POST to it is a signal.")),
                );
        Self { descriptor, spelling }
    }
}

#[async_trait]
impl Provider for ScalingPolicy {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { signals: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let Spelling { kind, min_step, percent, .. } = self.spelling;
        match (properties.field(min_step).known(), properties.field(kind).known()) {
            (Some(_), Some(given)) if given != percent => {
                Err(Failure::invalid(format!("{min_step} is only for the {kind} {percent}")))
            }
            _ => Ok(()),
        }
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        run.instance.physical_id.get_or_insert_with(|| Uuid::new_v4().simple().to_string());
        Ok(Step::Done)
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let url = cx.guests().url(&instance.id, Endpoint::Signal).await?;
        Ok(select(&self.spelling.urls.iter().map(|&name| (name, url.as_str())).collect(), path))
    }

    async fn reference(&self, cx: &dyn Context, instance: &Instance) -> Result<Value> {
        if self.spelling.refers_by_url {
            return Ok(cx.guests().url(&instance.id, Endpoint::Signal).await?.into());
        }
        Ok(instance.physical_id.as_deref().unwrap_or(&instance.name).into())
    }
}

impl Signals for ScalingPolicy {
    /// As in Heat, every signal counts, whatever state of an alarm it reports.
    fn receive(&self, instance: &Instance, signal: Signal<'_>) -> Result<SignalOutcome> {
        let spelling = &self.spelling;
        let get = |key| instance.property(key).value();
        let adjustment = Adjustment {
            kind: match get(spelling.kind) {
                kind if kind == spelling.exact => Kind::Exact,
                kind if kind == spelling.percent => Kind::Percent,
                _ => Kind::Change,
            },
            amount: get(spelling.amount).as_f64().unwrap_or_default(),
            min_step: get(spelling.min_step).as_u64().unwrap_or_default(),
            cooldown: get(spelling.cooldown).as_f64().unwrap_or_default(),
        };
        Ok(SignalOutcome::Adjust {
            target: python::to_text(get(spelling.group)),
            request: json!(adjustment),
            reason: reason(signal.details),
        })
    }
}

/// What the signal's event says, in the words that Heat's clients see.
fn reason(details: &Value) -> String {
    match (details, ["previous", "current", "reason"].map(|key| details.get(key))) {
        (Value::Null, _) => "No signal details provided".to_owned(),
        (Value::String(text), _) => text.clone(),
        (_, [Some(from), Some(to), Some(why)]) => {
            let [from, to, why] = [from, to, why].map(python::to_text);
            format!("alarm state changed from {from} to {to} ({why})")
        }
        _ => "Unknown".to_owned(),
    }
}

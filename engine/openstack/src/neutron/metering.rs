//! `OS::Neutron::MeteringLabel` and `OS::Neutron::MeteringRule`. Neutron changes neither.

use async_trait::async_trait;
use settle_resources::{Descriptor, Fields, Property, Result, Run};
use settle_template::Value;

use super::common;
use crate::address::canonical;
use crate::client::{Collection, NEUTRON};
use crate::properties::{fixed_name, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof};

const LABELS: Collection =
    Collection::new(NEUTRON, &["metering", "metering-labels"], "metering_label", "metering_labels");
const RULES: Collection = Collection::new(
    NEUTRON,
    &["metering", "metering-label-rules"],
    "metering_label_rule",
    "metering_label_rules",
);
const LABEL: &str = "metering_label_id";
const PREFIX: &str = "remote_ip_prefix";

pub(super) fn label() -> Object {
    let descriptor =
        Descriptor::new("OS::Neutron::MeteringLabel", "A counter of the traffic through routers.")
            .properties([
                fixed_name(),
                Property::string("description").about("What it is for."),
                common::shared(false),
            ])
            .attributes([
                ("name", "Its name."),
                ("description", "What it is for."),
                ("shared", "Whether it counts for every project."),
            ])
            .role("admin");
    Object::new(LABELS, descriptor).holds_all(RULES, LABEL).hooks(Label)
}

struct Label;

#[async_trait]
impl Hooks for Label {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::in_free_field(run, &["description"])
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        api.marked_namesakes(run).await
    }
}

pub(super) fn rule() -> Object {
    let descriptor = Descriptor::new(
        "OS::Neutron::MeteringRule",
        "Traffic that a metering label counts, or leaves out.",
    )
    .properties([
        Property::string(LABEL).about("The id of its label.").required(),
        Property::string(PREFIX)
            .about("The range of addresses.")
            .required()
            .normalized_by(crate::address::normalize),
        one_of("direction", ["ingress", "egress"])
            .about("The way of the traffic.")
            .default("ingress"),
        Property::boolean("excluded").about("Whether it is left out.").default(false),
    ])
    .attributes([
        (LABEL, "The id of its label."),
        (PREFIX, "The range of addresses."),
        ("direction", "The way of the traffic."),
        ("excluded", "Whether it is left out."),
    ])
    .role("admin");
    Object::new(RULES, descriptor.part())
        .unmarked()
        .exclusive(&[LABEL, PREFIX, "direction", "excluded"])
        .hooks(Rule)
}

struct Rule;

#[async_trait]
impl Hooks for Rule {
    fn proof(&self, _: &Api<'_>, _: &Run) -> Proof {
        Proof::Ambiguous
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut rules = api.having(LABEL, run.property(LABEL).value()).await?;
        rules.retain(|rule| {
            canonical(rule.field(PREFIX).str()) == canonical(run.property(PREFIX).str())
                && ["direction", "excluded"]
                    .iter()
                    .all(|key| rule[key] == *run.property(key).value())
        });
        Ok(rules)
    }
}

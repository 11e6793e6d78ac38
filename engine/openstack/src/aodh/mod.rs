//! Aodh's alarms. They differ only in their rules.

mod alarm;

use std::sync::Arc;

use settle_resources::{Property, Provider};
use settle_template::Constraint;

use crate::client::Collection;
use crate::properties::one_of;
use alarm::Alarm;

const OPERATORS: [&str; 6] = ["le", "ge", "eq", "lt", "gt", "ne"];

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    let text = |name: &'static str, about: &'static str| {
        Property::string(name).about(about).required().updatable()
    };
    let metric = || text("metric", "The metric's name.");
    let resource_type = || text("resource_type", "The type of Gnocchi's resources.");
    let condition = [
        Property::string("field").about("The trait to compare."),
        one_of("type", ["integer", "float", "string", "boolean", "datetime"])
            .about("Its type.")
            .default("string"),
        one_of("op", OPERATORS).about("How to compare."),
        Property::string("value").about("What to compare with."),
    ];
    let rules = [
        one_of("operator", ["or", "and"])
            .about("Whether any rule must hold, or all.")
            .required()
            .updatable(),
        Property::list("rules")
            .about("The rules, in Aodh's form.")
            .constraint(Constraint::length(Some(2), None))
            .required()
            .updatable(),
    ];
    vec![
        Alarm::of("composite").resource_type(
            "CompositeAlarm",
            "An alarm on several thresholds at once.",
            [Property::map_of(alarm::COMPOSITE, rules)
                .about("What sets it off.")
                .required()
                .updatable()],
        ),
        Alarm::of("event").resource_type(
            "EventAlarm",
            "An alarm on the events that services send.",
            [
                Property::string("event_type")
                    .about("The type of event, with * for any text.")
                    .default("*")
                    .updatable(),
                Property::list_of_maps("query", condition)
                    .about("Conditions that an event must all meet.")
                    .updatable(),
            ],
        ),
        Alarm::of("gnocchi_aggregation_by_metrics_threshold").resource_type(
            "GnocchiAggregationByMetricsAlarm",
            "An alarm on an aggregate of some of Gnocchi's metrics.",
            gnocchi([Property::list("metrics").about("The metrics' ids.").required().updatable()]),
        ),
        Alarm::of("gnocchi_aggregation_by_resources_threshold").resource_type(
            "GnocchiAggregationByResourcesAlarm",
            "An alarm on a metric, aggregated over the resources that a query finds.",
            gnocchi([metric(), resource_type(), text("query", "Gnocchi's query, as JSON.")]),
        ),
        Alarm::of("gnocchi_resources_threshold").resource_type(
            "GnocchiResourcesAlarm",
            "An alarm on a metric of one resource.",
            gnocchi([metric(), resource_type(), text("resource_id", "The resource's id.")]),
        ),
        Alarm::of("loadbalancer_member_health").resource_type(
            "LBMemberHealthAlarm",
            "An alarm on the members of a pool that fail their probes.",
            [
                Property::string("pool")
                    .refers_to(Collection::POOLS.constraint().unwrap_or_default())
                    .about("The pool.")
                    .required()
                    .updatable(),
                Property::string("stack")
                    .about("The id of the root stack of its members.")
                    .required(),
                text("autoscaling_group_id", "The id of their group."),
            ],
        ),
        Alarm::of("prometheus").resource_type(
            "PrometheusAlarm",
            "An alarm on the result of a query to Prometheus.",
            threshold([text("query", "The query, in PromQL.")]),
        ),
    ]
}

fn threshold(own: impl IntoIterator<Item = Property>) -> impl Iterator<Item = Property> {
    own.into_iter().chain([
        one_of("comparison_operator", OPERATORS)
            .about("How the value is compared with the threshold.")
            .updatable(),
        Property::number("threshold").about("The value that sets it off.").required().updatable(),
    ])
}

fn gnocchi(own: impl IntoIterator<Item = Property>) -> impl Iterator<Item = Property> {
    threshold(own).chain([
        Property::string("aggregation_method")
            .about("How measures are combined, such as mean.")
            .updatable(),
        Property::integer("granularity").about("The seconds in one period.").updatable(),
        Property::integer("evaluation_periods")
            .about("How many periods in a row must be over the threshold.")
            .updatable(),
    ])
}

//! The rows of Aodh's types.

use serde_json::{Value, json};

use super::row::Row;

const ID: &str = "0b6d3a1e-7f5c-4c1b-9d55-3e1f6f0c9a01";
const ACTION: &str = "http://127.0.0.1:9/never";

/// An alarm whose rule has these properties, and then shows this. An update changes what all alarms share.
fn alarm(kind: &'static str, key: &str, mut rule: Value, shows: Value) -> Row {
    rule["alarm_actions"] = json!([ACTION]);
    Row::new(kind, "alarming", "v2/alarms/<id>")
        .create(rule, json!({key: shows, "alarm_actions": [ACTION], "repeat_actions": true, "severity": "low"}))
        .update(
            json!({"alarm_actions": null, "ok_actions": [ACTION], "severity": "critical", "description": "mine"}),
            json!({key: shows, "alarm_actions": [], "ok_actions": [ACTION], "severity": "critical", "description": "mine"}),
        )
}

fn over(threshold: u8) -> Value {
    let kind = "gnocchi_aggregation_by_metrics_threshold";
    json!({"type": kind, "metrics": [ID], "aggregation_method": "mean", "threshold": threshold})
}

rows! {
    composite: alarm(
        "OS::Aodh::CompositeAlarm",
        "composite_rule",
        json!({"composite_rule": {"operator": "or", "rules": [over(1), over(2)]}}),
        json!({"or": [{"metrics": [ID]}, {"metrics": [ID]}]}),
    );

    event: alarm(
        "OS::Aodh::EventAlarm",
        "event_rule",
        json!({"query": [{"field": "traits.state", "op": "eq", "value": "error"}]}),
        json!({"event_type": "*", "query": [{"field": "traits.state", "type": "string"}]}),
    )
    .update(json!({"event_type": "compute.*", "query": null}), json!({"event_rule": {"event_type": "compute.*", "query": []}}));

    by_metrics: alarm(
        "OS::Aodh::GnocchiAggregationByMetricsAlarm",
        "gnocchi_aggregation_by_metrics_threshold_rule",
        json!({"metrics": [ID], "threshold": 5, "aggregation_method": "mean", "granularity": 300}),
        json!({"metrics": [ID], "threshold": 5.0, "granularity": 300}),
    );

    by_resources: alarm(
        "OS::Aodh::GnocchiAggregationByResourcesAlarm",
        "gnocchi_aggregation_by_resources_threshold_rule",
        json!({"metric": "cpu", "resource_type": "instance", "query": r#"{"=": {"server_group": "a"}}"#, "threshold": 0.5, "aggregation_method": "mean"}),
        json!({"metric": "cpu", "threshold": 0.5}),
    );

    of_resource: alarm(
        "OS::Aodh::GnocchiResourcesAlarm",
        "gnocchi_resources_threshold_rule",
        json!({"metric": "cpu", "resource_type": "instance", "resource_id": ID, "threshold": 5, "aggregation_method": "mean", "comparison_operator": "gt"}),
        json!({"resource_id": ID, "comparison_operator": "gt"}),
    );

    member_health: alarm(
        "OS::Aodh::LBMemberHealthAlarm",
        "loadbalancer_member_health_rule",
        json!({"pool": "<pool>", "stack": "s", "autoscaling_group_id": "g"}),
        json!({"pool_id": "<pool>", "stack_id": "s", "autoscaling_group_id": "g"}),
    )
    .given_balancer()
    .given_pool();

    prometheus: alarm(
        "OS::Aodh::PrometheusAlarm",
        "prometheus_rule",
        json!({"query": "up", "threshold": 1, "time_constraints": [{"name": "night", "start": "0 23 * * *", "duration": 600}]}),
        json!({"query": "up", "threshold": 1.0}),
    );
}

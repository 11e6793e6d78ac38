//! A stack's revisions.

use serde_json::{Value, json};
use settle_proto::v1;

use super::{
    difference,
    json::{self, optional},
    state, views,
};

/// How many changed parts a row names.
const MOST_NAMED: usize = 3;

pub(crate) fn table(all: &[v1::Revision]) -> String {
    let row = |it: &v1::Revision| {
        [it.number.to_string(), views::time(it.create_time), who(it), result(it), changed(it)]
    };
    views::table(["REVISION", "WHEN", "WHO", "RESULT", "CHANGED"], all.iter().map(row))
}

pub(crate) fn page(it: &v1::Revision) -> String {
    let fields = [
        ("revision", it.number.to_string()),
        ("when", views::time(it.create_time)),
        ("who", who(it)),
        ("request", it.requester.clone().unwrap_or_default().request_id),
        ("result", result(it)),
        ("reason", reason(it).to_owned()),
        ("changed", changed(it)),
    ];
    views::fields(fields.into_iter().filter(|(_, value)| !value.is_empty())) + &differences(it)
}

/// Safe lines, one for each value that differs.
pub(crate) fn differences(it: &v1::Revision) -> String {
    let show = if it.number == 1 { difference::new_value } else { difference::lines };
    it.differences.iter().map(|it| show(&it.name, it)).collect()
}

fn who(it: &v1::Revision) -> String {
    it.requester.as_ref().and_then(|it| optional(&it.user_name)).unwrap_or("-").to_owned()
}

fn result(it: &v1::Revision) -> String {
    if it.superseded { "superseded".into() } else { state::name(&it.state) }
}

fn reason(it: &v1::Revision) -> &str {
    optional(&it.rollback_cause).unwrap_or(state::failure_reason(&it.state))
}

fn changed(it: &v1::Revision) -> String {
    let names = Vec::from_iter(it.differences.iter().map(|it| it.name.as_str()));
    let parts = match names.split_at_checked(MOST_NAMED) {
        _ if it.number == 1 => "the first definition".to_owned(),
        _ if it.oldest_kept => "the one before is no longer kept".to_owned(),
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ if names.is_empty() => "nothing in the definition".to_owned(),
        _ => names.join(", "),
    };
    if it.reverts_to == 0 { parts } else { format!("back to {}: {parts}", it.reverts_to) }
}

pub(crate) fn json(it: &v1::Revision) -> Value {
    json!({
        "revision": it.number,
        "create_time": json::time(it.create_time),
        "requester": it.requester.as_ref().map(json::requester),
        "status": state::name(&it.state),
        "superseded": it.superseded,
        "reason": optional(reason(it)),
        "reverts_to": Some(it.reverts_to).filter(|number| *number > 0),
        "summary": changed(it),
        "differences": difference::json(&it.differences),
    })
}

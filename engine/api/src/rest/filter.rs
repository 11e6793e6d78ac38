//! The values of a list's filters. To the engine an empty filter passes everything, so one whose
//! values are all unknown becomes `None`: nothing can pass it.

use serde_json::Value;
use settle_schema::{Action, Phase};

pub(super) fn known<T>(values: &[String], parse: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    let known: Vec<_> = values.iter().filter_map(|value| parse(value)).collect();
    (values.is_empty() || !known.is_empty()).then_some(known)
}

/// A status may bring an action with it, as in `CREATE_FAILED`.
pub(super) fn states(
    mut actions: Vec<String>,
    statuses: Vec<String>,
) -> Option<(Vec<Action>, Vec<Phase>)> {
    let split = |status: &str| {
        [Phase::InProgress, Phase::Complete, Phase::Failed].into_iter().find_map(|phase| {
            let status = status.to_ascii_uppercase();
            Some((status.strip_suffix(phase.as_str())?.trim_end_matches('_').to_owned(), phase))
        })
    };
    let (implied, phases): (Vec<_>, _) = known(&statuses, split)?.into_iter().unzip();
    actions.extend(implied.into_iter().filter(|action| !action.is_empty()));
    let action = |name: &str| serde_json::from_value(Value::String(name.to_ascii_lowercase())).ok();
    Some((known(&actions, action)?, phases))
}

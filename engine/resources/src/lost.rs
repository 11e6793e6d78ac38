//! Values that an export lacks: Heat's has no outputs of deployments.
//!
//! Such a value is a placeholder, which passes through functions as text does. So an adopted resource
//! knows which parts of its properties it was really made from, and takes any value for the others.

use settle_template::{Map, Value};

use crate::Failure;

/// Stands for a value that the export lacked. A stored text.
pub(crate) const LOST: &str = "\u{e001}not in the export\u{e001}";

/// Whether some part of a value was not in the export.
pub fn is_in(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(LOST),
        Value::Array(items) => items.iter().any(is_in),
        Value::Object(map) => map.values().any(is_in),
        _ => false,
    }
}

/// Why something cannot be had.
pub fn failure(what: &str) -> Failure {
    let message = format!(
        "{what} needs an output of a deployment that was adopted, and Heat's export has none. Have \
         that deployment run again, by a change to its input_values"
    );
    Failure::new("NotInExport", message)
}

/// Makes the two the same wherever they differ only in what was lost, and keeps the side that has it.
pub fn reconcile(held: &mut Map, wanted: &mut Map) {
    for (name, held) in held {
        wanted.get_mut(name).into_iter().for_each(|wanted| reconcile_values(held, wanted));
    }
}

fn reconcile_values(held: &mut Value, wanted: &mut Value) {
    match (held, wanted) {
        (Value::Object(held), Value::Object(wanted)) => reconcile(held, wanted),
        (Value::Array(held), Value::Array(wanted)) if held.len() == wanted.len() => {
            held.iter_mut().zip(wanted).for_each(|(held, wanted)| reconcile_values(held, wanted));
        }
        (held, wanted) if stands_for(held, wanted) => held.clone_from(wanted),
        (held, wanted) if stands_for(wanted, held) => wanted.clone_from(held),
        _ => {}
    }
}

/// Whether a text with placeholders could be this value.
fn stands_for(pattern: &Value, real: &Value) -> bool {
    let Some((first, later)) = pattern.as_str().and_then(|it| it.split_once(LOST)) else {
        return false;
    };
    if is_in(real) || crate::is_unknown(real) {
        return false;
    }
    let (middle, last) = later.rsplit_once(LOST).unwrap_or(("", later));
    let between = real.as_str().and_then(|it| it.strip_prefix(first)?.strip_suffix(last));
    let has_all = |text: &str| {
        middle.split(LOST).try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    };
    pattern == LOST || between.is_some_and(has_all)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_placeholder_takes_any_value_but_the_text_around_it_must_stay() {
        let pattern = json!(format!("join {LOST} as {LOST};"));
        for (held, wanted, is_same) in [
            (pattern.clone(), json!("join a:1 as b;"), true),
            (json!("join a:1 as b;"), pattern.clone(), true),
            (pattern.clone(), json!("join a:1 with b;"), false),
            (pattern.clone(), json!(format!("leave {LOST} as {LOST};")), false),
            (json!([{"a": LOST}, 1]), json!([{"a": {"b": 2}}, 1]), true),
            (json!([LOST, 1]), json!(["a", 2]), false),
        ] {
            let [mut held, mut wanted] =
                [held, wanted].map(|it| Map::from_iter([("p".into(), it)]));
            reconcile(&mut held, &mut wanted);
            assert_eq!(held == wanted, is_same, "{held:?} {wanted:?}");
            assert!(!is_same || !is_in(&held["p"]));
        }
    }
}

//! The parts in which two values differ: maps by key, lists by item, and scripts by line.

use std::time::{Duration, Instant};

use serde_json::Value;
use settle_proto::v1;
use similar::{Algorithm, ChangeTag, DiffTag, TextDiff, capture_diff_slices_deadline};

use super::text;

const UNKNOWN: &str = "(not known yet)";
const CHANGED: &str = "(another hidden value)";
/// How much of one value or line is shown. `--json` has it whole.
const VALUE_CHARS: usize = 1000;
/// How much of what two long texts begin with is shown.
const CONTEXT_CHARS: usize = 40;
/// After this long, a comparison gives a longer list of differences than it needs to.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Safe lines for one difference, each part under its path from `name`.
pub(super) fn lines(name: &str, it: &v1::Difference) -> String {
    let (old, new) = (serde_json::from_str(&it.old_json).ok(), parse_new(it));
    let remark = if it.forces_replacement { "  # forces the replacement" } else { "" };
    let mut parts = Parts { lines: String::new(), remark };
    parts.compare(name, old.as_ref(), new.as_ref());
    parts.lines
}

/// A safe line for a value that has no earlier one.
pub(super) fn new_value(name: &str, it: &v1::Difference) -> String {
    let value = shown(parse_new(it).as_ref());
    format!("      {}: {}\n", text::brief(name), text::brief(&value))
}

pub(super) fn json(all: &[v1::Difference]) -> Value {
    let one = |it: &v1::Difference| {
        let [old, new] =
            [&it.old_json, &it.new_json].map(|json| serde_json::from_str::<Value>(json).ok());
        serde_json::json!({
            "name": it.name, "old": old, "new": new, "unknown": it.unknown, "hidden": it.hidden,
            "forces_replacement": it.forces_replacement,
        })
    };
    all.iter().map(one).collect()
}

/// The new value, with words in the place of what it cannot show.
fn parse_new(it: &v1::Difference) -> Option<Value> {
    let mut value = serde_json::from_str::<Value>(&it.new_json).ok()?;
    for (pointers, words) in [(&it.hidden, CHANGED), (&it.unknown, UNKNOWN)] {
        for pointer in pointers {
            value.pointer_mut(pointer).into_iter().for_each(|part| *part = words.into());
        }
    }
    Some(value)
}

fn shown(value: Option<&Value>) -> String {
    let Some(value) = value else { return "(not set)".to_owned() };
    let unquoted = |text: String, words: &str| text.replace(&format!("{words:?}"), words);
    [UNKNOWN, CHANGED].into_iter().fold(value.to_string(), unquoted)
}

fn safe(text: &str) -> String {
    text::line(&text::cut(text, VALUE_CHARS))
}

struct Parts {
    lines: String,
    remark: &'static str,
}

impl Parts {
    fn compare(&mut self, path: &str, old: Option<&Value>, new: Option<&Value>) {
        match (old, new) {
            _ if old == new => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                    self.compare(&format!("{path}.{key}"), old.get(key), new.get(key));
                }
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => self.items(path, old, new),
            (Some(Value::String(old)), Some(Value::String(new)))
                if new != UNKNOWN && (old.contains('\n') || new.contains('\n')) =>
            {
                self.script(path, old, new);
            }
            _ => self.whole(path, old, new),
        }
    }

    /// An item that is added or dropped does not make all that follow it differ.
    fn items(&mut self, path: &str, old: &[Value], new: &[Value]) {
        let [was, is] = [old, new].map(|items| Vec::from_iter(items.iter().map(Value::to_string)));
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        for run in capture_diff_slices_deadline(Algorithm::Myers, &was, &is, deadline) {
            let (tag, from, to) = run.as_tag_tuple();
            for at in (0..from.len().max(to.len())).filter(|_| tag != DiffTag::Equal) {
                let (before, after) = (from.clone().nth(at), to.clone().nth(at));
                let path = format!("{path}[{}]", after.or(before).unwrap_or_default());
                self.compare(&path, before.map(|at| &old[at]), after.map(|at| &new[at]));
            }
        }
    }

    fn script(&mut self, path: &str, old: &str, new: &str) {
        self.lines += &format!("      {}:{}\n", safe(path), self.remark);
        for change in
            TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new).iter_all_changes()
        {
            let (sign, index) = match change.tag() {
                ChangeTag::Equal => continue,
                ChangeTag::Delete => ('-', change.old_index()),
                ChangeTag::Insert => ('+', change.new_index()),
            };
            let (number, line) = (index.unwrap_or_default() + 1, change.value());
            let line = safe(line.strip_suffix('\n').unwrap_or(line));
            self.lines += &format!("      {number:>5} {sign} {line}\n");
        }
    }

    fn whole(&mut self, path: &str, old: Option<&Value>, new: Option<&Value>) {
        let (old, new) = (shown(old), shown(new));
        let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
        let skipped =
            if old == new || shared < VALUE_CHARS / 10 { 0 } else { shared - CONTEXT_CHARS };
        let [old, new] = [old, new].map(|text| match skipped {
            0 => safe(&text),
            _ => safe(&String::from_iter(std::iter::once('…').chain(text.chars().skip(skipped)))),
        });
        self.lines += &format!("      {}: {old} -> {new}{}\n", safe(path), self.remark);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn between(old: Value, new: Value) -> Vec<String> {
        let (old_json, new_json) = (old.to_string(), new.to_string());
        let difference = v1::Difference { old_json, new_json, ..Default::default() };
        lines("p", &difference).lines().map(|line| line.trim().to_owned()).collect()
    }

    #[test]
    fn a_list_of_maps_differs_by_item_and_key() {
        let rules = |ports: &[u16]| Value::from_iter(ports.iter().map(|it| json!({"tcp": it})));
        assert_eq!(
            between(rules(&[80, 443, 8080]), rules(&[80, 443, 22])),
            ["p[2].tcp: 8080 -> 22"]
        );
        let dropped = between(rules(&[80, 443, 8080]), rules(&[443, 8080]));
        assert_eq!(dropped, [r#"p[0]: {"tcp":80} -> (not set)"#]);
    }

    #[test]
    fn a_hidden_part_that_differs_is_named_beside_a_visible_one() {
        let side = |size| json!({"size": size, "key": "******", "salt": "******"}).to_string();
        let (old_json, new_json, hidden) = (side(1), side(2), vec!["/key".to_owned()]);
        assert_eq!(
            lines("p", &v1::Difference { old_json, new_json, hidden, ..Default::default() }),
            "      p.size: 1 -> 2\n      p.key: \"******\" -> (another hidden value)\n"
        );
    }

    #[test]
    fn a_script_differs_by_line_and_stays_text() {
        let lines = between(json!("#!/bin/sh\nold\nend\n"), json!("#!/bin/sh\nnew\x1b\nend\n"));
        assert_eq!(lines, ["p:", "2 - old", "2 + new\\u001b"]);
    }

    #[test]
    fn a_long_text_is_shown_where_it_differs() {
        let long = |end: &str| json!("x".repeat(5000) + end);
        let context = "x".repeat(CONTEXT_CHARS);
        assert_eq!(between(long("a"), long("b")), [format!("p: …{context}a\" -> …{context}b\"")]);
    }
}

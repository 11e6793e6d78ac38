//! What an operation would do, and how objects have drifted: both as marked lines.

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use settle_proto::v1::{self, Effect};

use super::{
    json::optional,
    text,
    views::{self, DIM},
};

const UNKNOWN: &str = "(not known yet)";

/// The changes of a preview and of all its nested stacks, each with its path.
pub(crate) struct Plan<'a>(Vec<(Vec<String>, &'a v1::ResourceChange)>);

impl<'a> Plan<'a> {
    pub(crate) fn of(preview: &'a v1::Preview) -> Self {
        let mut plan = Self(Vec::new());
        plan.add(&[], &preview.changes);
        plan
    }

    /// A resource that holds a stack is always updated. That is news only if its properties change.
    fn add(&mut self, outer: &[String], changes: &'a [v1::ResourceChange]) {
        for change in changes {
            let path = [outer, std::slice::from_ref(&change.name)].concat();
            let only_holds = change.effect() == Effect::Updated
                && !change.nested.is_empty()
                && change.differences.is_empty();
            if change.effect() != Effect::Unchanged && !only_holds {
                self.0.push((path.clone(), change));
            }
            self.add(&path, &change.nested);
        }
    }

    /// How many objects in the cloud it would delete.
    pub(crate) fn destroyed(&self) -> usize {
        self.0.iter().filter(|(_, change)| change.destroys).count()
    }

    pub(crate) fn lines(&self) -> String {
        if self.0.is_empty() {
            return "Nothing would change.\n".to_owned();
        }
        let mut lines = String::new();
        for (path, change) in &self.0 {
            let (verb, sign, colour) = manner(change.effect());
            let verb = if change.uncertain { format!("may {verb}") } else { verb.to_owned() };
            lines += &heading(
                (&format!("{sign:>3} {verb}"), colour),
                &path.join("/"),
                &change.r#type,
                &change.reason,
            );
            for each in &change.differences {
                lines += &match change.effect() {
                    Effect::Added => format!(
                        "      {}: {}\n",
                        text::brief(&each.name),
                        shown(&each.new_json, &each.unknown)
                    ),
                    _ => difference(each),
                };
            }
        }
        let count = |effect| {
            format!(
                "{} to {}",
                self.0.iter().filter(|it| it.1.effect() == effect).count(),
                manner(effect).0
            )
        };
        let counts = [Effect::Added, Effect::Updated, Effect::Replaced, Effect::Deleted].map(count);
        format!("{lines}\n{}.\n", counts.join(", "))
    }

    pub(crate) fn json(&self) -> Value {
        let change = |(path, change): &(_, &v1::ResourceChange)| {
            json!({
                "path": path,
                "type": change.r#type,
                "effect": manner(change.effect()).0,
                "uncertain": change.uncertain,
                "reason": optional(&change.reason),
                "destroys": change.destroys,
                "physical_id": optional(&change.physical_id),
                "differences": Vec::from_iter(change.differences.iter().map(difference_json)),
            })
        };
        json!({ "changes": Vec::from_iter(self.0.iter().map(change)) })
    }
}

pub(crate) fn drift(drift: &v1::Drift) -> String {
    let resource = drift.resource.clone().unwrap_or_default();
    let mark = match drift {
        v1::Drift { gone: true, .. } => ("  - gone", AnsiColor::Red),
        v1::Drift { error, .. } if !error.is_empty() => ("  ? unread", AnsiColor::Magenta),
        _ => ("  ~ changed", AnsiColor::Yellow),
    };
    let path = views::path(&resource.stack_path, &resource.name);
    heading(mark, &path, &resource.r#type, &drift.error)
        + &String::from_iter(drift.differences.iter().map(difference))
}

pub(crate) fn drift_json(drift: &v1::Drift) -> Value {
    json!({
        "resource": drift.resource.as_ref().map(super::json::resource),
        "gone": drift.gone,
        "error": optional(&drift.error),
        "differences": Vec::from_iter(drift.differences.iter().map(difference_json)),
    })
}

fn manner(effect: Effect) -> (&'static str, &'static str, AnsiColor) {
    match effect {
        Effect::Added => ("create", "+", AnsiColor::Green),
        Effect::Replaced => ("replace", "-/+", AnsiColor::Magenta),
        Effect::Deleted => ("delete", "-", AnsiColor::Red),
        Effect::Updated | Effect::Unchanged | Effect::Unspecified => {
            ("update", "~", AnsiColor::Yellow)
        }
    }
}

fn heading((mark, colour): (&str, AnsiColor), path: &str, kind: &str, remark: &str) -> String {
    let (style, colon) = (
        Style::new().bold().fg_color(Some(colour.into())),
        if remark.is_empty() { "" } else { ": " },
    );
    let [path, kind, remark] = [path, kind, remark].map(text::brief);
    format!("{style}{mark}{style:#} {path} {DIM}({kind}){DIM:#}{colon}{remark}\n")
}

fn difference(it: &v1::Difference) -> String {
    let (old, new) = (shown(&it.old_json, &[]), shown(&it.new_json, &it.unknown));
    let remark = match () {
        () if it.forces_replacement => "  # forces the replacement",
        () if it.old_json == it.new_json && it.unknown.is_empty() => "  # in a hidden part",
        () => "",
    };
    format!("      {}: {old} -> {new}{remark}\n", text::brief(&it.name))
}

fn shown(json: &str, unknown: &[String]) -> String {
    let Ok(mut value) = serde_json::from_str::<Value>(json) else { return "(not set)".to_owned() };
    for pointer in unknown {
        value.pointer_mut(pointer).into_iter().for_each(|part| *part = UNKNOWN.into());
    }
    let text = value.to_string();
    text::brief(&if unknown.is_empty() {
        text
    } else {
        text.replace(&format!("{UNKNOWN:?}"), UNKNOWN)
    })
}

fn difference_json(it: &v1::Difference) -> Value {
    let [old, new] =
        [&it.old_json, &it.new_json].map(|json| serde_json::from_str::<Value>(json).ok());
    json!({"name": it.name, "old": old, "new": new, "unknown": it.unknown, "forces_replacement": it.forces_replacement})
}

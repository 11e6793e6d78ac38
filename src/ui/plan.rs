//! What an operation would do, and how objects have drifted: both as marked lines.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use settle_proto::v1::{self, Effect};

use super::{
    difference,
    json::optional,
    text,
    views::{self, DIM},
};

/// The changes of a preview and of all its nested stacks, each with its path.
pub(crate) struct Plan<'a> {
    changes: Vec<(Vec<String>, &'a v1::ResourceChange)>,
    outputs: &'a [v1::Difference],
    /// The resources whose objects have what a repair leaves as it is.
    undeclared: Vec<(Vec<String>, &'a v1::ResourceChange)>,
}

/// What a plan says would happen to a resource. The first four are always counted in its last line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verb {
    Create,
    Update,
    Replace,
    Delete,
    Erase,
    Retain,
    Use,
    Move,
    Import,
}

impl Verb {
    fn of_effect(effect: Effect) -> Self {
        match effect {
            Effect::Added => Self::Create,
            Effect::Replaced => Self::Replace,
            Effect::Deleted => Self::Delete,
            Effect::Updated | Effect::Unchanged | Effect::Unspecified => Self::Update,
        }
    }

    fn of(change: &v1::ResourceChange) -> Self {
        match Self::of_effect(change.effect()) {
            Self::Create if !change.external_id.is_empty() => Self::Use,
            Self::Update if !change.erases.is_empty() => Self::Erase,
            Self::Update if !change.import_id.is_empty() => Self::Import,
            Self::Update if !change.moved_from.is_empty() => Self::Move,
            Self::Delete if change.retains => Self::Retain,
            verb => verb,
        }
    }

    fn appearance(self) -> (&'static str, &'static str, AnsiColor) {
        match self {
            Self::Create => ("create", "+", AnsiColor::Green),
            Self::Update => ("update", "~", AnsiColor::Yellow),
            Self::Replace => ("replace", "-/+", AnsiColor::Magenta),
            Self::Delete => ("delete", "-", AnsiColor::Red),
            Self::Erase => ("erase", "!", AnsiColor::Red),
            Self::Retain => ("retain", ".", AnsiColor::Cyan),
            Self::Use => ("use", "=", AnsiColor::Cyan),
            Self::Move => ("move", ">", AnsiColor::Cyan),
            Self::Import => ("import", "<", AnsiColor::Cyan),
        }
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn of(preview: &'a v1::Preview) -> Self {
        let mut plan =
            Self { changes: Vec::new(), outputs: &preview.outputs, undeclared: Vec::new() };
        plan.add(&[], &preview.changes);
        plan
    }

    /// A resource with a nested stack is always updated, so it is listed only if it changes itself.
    fn add(&mut self, outer: &[String], changes: &'a [v1::ResourceChange]) {
        for change in changes {
            let path = [outer, std::slice::from_ref(&change.name)].concat();
            let only_nested_changes = change.effect() == Effect::Updated
                && !change.nested.is_empty()
                && change.differences.is_empty()
                && change.key_differences.is_empty()
                && change.batches.is_empty()
                && change.moved_from.is_empty();
            if change.effect() != Effect::Unchanged && !only_nested_changes {
                self.changes.push((path.clone(), change));
            }
            if !change.undeclared.is_empty() {
                self.undeclared.push((path.clone(), change));
            }
            self.add(&path, &change.nested);
        }
    }

    /// What it needs consent for, such as `delete 2 objects in the cloud`, if anything.
    pub(crate) fn losses(&self) -> Option<String> {
        let changes = self.changes.iter().map(|(_, change)| change);
        let losses = Vec::from_iter(changes.filter(|change| !change.consent_tokens.is_empty()));
        let erases = losses.iter().any(|change| !change.erases.is_empty());
        let verb = match losses.iter().filter(|change| change.destroys).count() {
            0 => "exchange",
            all if all < losses.len() => "destroy or exchange",
            _ if erases => "delete or erase",
            _ => "delete",
        };
        let objects = views::count(losses.len(), "object");
        (!losses.is_empty()).then(|| format!("{verb} {objects} in the cloud"))
    }

    /// Whether it needs consent for what `--yes` does not cover.
    pub(crate) fn exchanges(&self) -> bool {
        self.changes.iter().any(|(_, it)| !it.consent_tokens.is_empty() && !it.destroys)
    }

    /// Consent to all that it shows, and to nothing else.
    pub(crate) fn consent(&self) -> v1::Consent {
        let tokens = self.changes.iter().flat_map(|(_, change)| &change.consent_tokens);
        v1::Consent { tokens: tokens.cloned().collect() }
    }

    /// The lines that name what a repair leaves as it is.
    pub(crate) fn left(&self) -> String {
        let entry = |(path, change): &(Vec<String>, &v1::ResourceChange)| {
            let remark = "the template does not ask for this";
            heading(("  . leave", AnsiColor::Cyan), &path.join("/"), &change.r#type, remark)
                + &indented(&change.undeclared)
        };
        self.undeclared.iter().map(entry).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.outputs.is_empty()
    }

    pub(crate) fn lines(&self) -> String {
        let gap = if self.is_empty() { "" } else { "\n" };
        format!("{}{gap}{}\n", self.entries(), self.summary())
    }

    /// For a pull request. Users' text is all in one block, whose fence is longer than any in it.
    pub(crate) fn markdown(&self, stack: &str) -> String {
        let mut page = format!("### Plan for `{stack}`\n\n{}\n", self.summary());
        page.extend(self.losses().map(|losses| format!("\n**This may {losses}.**\n")));
        let entries = anstream::adapter::strip_str(&self.entries()).to_string();
        let longest = entries.split(|it| it != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest.max(2) + 1);
        // A diff is coloured by the first character of each line.
        let flush_left = |line: &str| match line.trim_start().split_at_checked(1) {
            Some((sign @ ("+" | "-" | "!"), rest)) if !rest.starts_with('/') => {
                format!("{sign}{}{rest}\n", " ".repeat(line.len() - line.trim_start().len()))
            }
            _ => format!("{line}\n"),
        };
        let entries = String::from_iter(entries.lines().map(flush_left));
        page.extend((!entries.is_empty()).then(|| format!("\n{fence}diff\n{entries}{fence}\n")));
        page
    }

    fn entries(&self) -> String {
        let mut lines = self.left();
        lines.extend(self.changes.iter().map(|(path, change)| entry(&path.join("/"), change)));
        if !self.outputs.is_empty() {
            let style = Style::new().bold().fg_color(Some(AnsiColor::Yellow.into()));
            lines += &format!("{style}  ~ outputs{style:#}\n");
            lines.extend(self.outputs.iter().map(|it| difference::lines(&it.name, it)));
        }
        lines
    }

    fn summary(&self) -> String {
        if self.is_empty() {
            return "Nothing would change.".into();
        }
        let always = [Verb::Create, Verb::Update, Verb::Replace, Verb::Delete];
        let mut counts = BTreeMap::from(always.map(|verb| (verb, 0)));
        for (_, change) in &self.changes {
            *counts.entry(Verb::of(change)).or_default() += 1;
        }
        let counts =
            counts.iter().map(|(verb, count)| format!("{count} to {}", verb.appearance().0));
        Vec::from_iter(counts).join(", ") + "."
    }

    pub(crate) fn json(&self) -> Value {
        let change = |(path, change): &(_, &v1::ResourceChange)| {
            json!({
                "path": path,
                "type": change.r#type,
                "effect": Verb::of_effect(change.effect()).appearance().0,
                "uncertain": change.uncertain,
                "reason": optional(&change.reason),
                "destroys": change.destroys,
                "needs_consent": !change.consent_tokens.is_empty(),
                "erases": optional(&change.erases),
                "deleted_with": change.deleted_with,
                "remarks": change.remarks,
                "retains": change.retains,
                "physical_id": optional(&change.physical_id),
                "external_id": optional(&change.external_id),
                "import_id": optional(&change.import_id),
                "moved_from": optional(&change.moved_from),
                "suggested_move": optional(&change.suggested_move),
                "differences": difference::json(&change.differences),
                "key_differences": difference::json(&change.key_differences),
                "batches": Vec::from_iter(change.batches.iter().map(|batch| &batch.members)),
            })
        };
        let changes = Vec::from_iter(self.changes.iter().map(change));
        let left = |(path, change): &(_, &v1::ResourceChange)| json!({"path": path, "undeclared": change.undeclared});
        let left = Vec::from_iter(self.undeclared.iter().map(left));
        json!({ "changes": changes, "outputs": difference::json(self.outputs), "left": left })
    }
}

fn entry(path: &str, change: &v1::ResourceChange) -> String {
    let verb = Verb::of(change);
    let (word, sign, colour) = verb.appearance();
    let may = if change.uncertain { "may " } else { "" };
    let stays = match verb {
        Verb::Use => format!("it stands for {}, and never changes that", change.external_id),
        Verb::Retain => "nothing is deleted in the cloud".to_owned(),
        Verb::Replace if change.retains => "the old one is retained".to_owned(),
        _ => String::new(),
    };
    let origin = match (optional(&change.moved_from), optional(&change.import_id)) {
        (Some(path), _) => format!("it has been {path}"),
        (_, Some(id)) => format!("it takes {id} under management"),
        _ => String::new(),
    };
    let remarks = [&origin, &change.reason, &change.erases, &stays].map(String::as_str);
    let remark = Vec::from_iter(remarks.into_iter().filter(|it| !it.is_empty())).join("; ");
    let mut lines =
        heading((&format!("{sign:>3} {may}{word}"), colour), path, &change.r#type, &remark);
    let show = if verb == Verb::Create { difference::new_value } else { difference::lines };
    lines.extend(change.differences.iter().map(|it| show(&it.name, it)));
    lines.extend(change.key_differences.iter().map(|it| show(&format!("({})", it.name), it)));
    lines += &indented(&change.remarks);
    if let Some(to) = optional(&change.suggested_move) {
        let is_plain = |path: &str| {
            path.starts_with(char::is_alphabetic)
                && path.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
        };
        let [from, to] =
            [path, to].map(|it| if is_plain(it) { it.to_owned() } else { json!(it).to_string() });
        lines += &indented(&[format!(
            "to keep it under its new name, add to the template: moved: {{{from}: {to}}}"
        )]);
    }
    for other in &change.deleted_with {
        lines += &format!("      deleted with it: {}\n", text::brief(other));
    }
    for (number, batch) in (1..).zip(&change.batches) {
        lines += &format!("      batch {number}: {}\n", text::line(&batch.members.join(", ")));
    }
    lines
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
        + &String::from_iter(drift.differences.iter().map(|it| difference::lines(&it.name, it)))
        + &indented(&drift.undeclared)
}

fn indented(remarks: &[String]) -> String {
    remarks.iter().map(|remark| format!("      {}\n", text::line(remark))).collect()
}

pub(crate) fn drift_json(drift: &v1::Drift) -> Value {
    json!({
        "resource": drift.resource.as_ref().map(super::json::resource),
        "gone": drift.gone,
        "error": optional(&drift.error),
        "differences": difference::json(&drift.differences),
        "undeclared": drift.undeclared,
    })
}

fn heading((mark, colour): (&str, AnsiColor), path: &str, kind: &str, remark: &str) -> String {
    let (style, colon) = (
        Style::new().bold().fg_color(Some(colour.into())),
        if remark.is_empty() { "" } else { ": " },
    );
    let [path, kind, remark] = [path, kind, remark].map(text::brief);
    format!("{style}{mark}{style:#} {path} {DIM}({kind}){DIM:#}{colon}{remark}\n")
}

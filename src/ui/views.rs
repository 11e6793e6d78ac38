//! What people read: tables, lists of fields, and lines of events. All come out safe to print.

use anstyle::Style;
use comfy_table::{Table, presets};
use prost_types::Timestamp;
use serde_json::Value;
use settle_proto::v1;
use unicode_width::UnicodeWidthStr;

use super::{json, state, text};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();

/// Columns under their headings. Long cells are cut.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings);
    table.add_rows(rows.map(|row| row.map(|cell| text::brief(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    let styles = [BOLD].into_iter().chain(std::iter::repeat(Style::new()));
    table
        .lines()
        .zip(styles)
        .map(|(line, style)| format!("{style}{}{style:#}\n", line.trim_end()))
        .collect()
}

/// Names with their whole values beside them.
pub(crate) fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let fields: Vec<_> =
        fields.into_iter().map(|(name, value)| (text::brief(name), value)).collect();
    let width = fields.iter().map(|(name, _)| name.width()).max().unwrap_or(0) + 2;
    let mut lines = String::new();
    for (name, value) in fields {
        let padding = " ".repeat(width - name.width());
        let value = text::block(value.trim_end()).replace('\n', &format!("\n{:width$}", ""));
        lines += format!("{BOLD}{name}{BOLD:#}{padding}{value}").trim_end();
        lines.push('\n');
    }
    lines
}

pub(crate) fn outputs(outputs: &[v1::Output]) -> String {
    fields(outputs.iter().map(|output| (output.name.as_str(), value(output))))
}

/// An output's value, not yet escaped: a string as it is, and anything else as JSON.
pub(crate) fn value(output: &v1::Output) -> String {
    match json::value(output) {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// One line. `stack` is the name of the stack whose events are being read.
pub(crate) fn event(event: &v1::Event, stack: &str) -> String {
    let (time, style) = (time(event.create_time), state::style(&event.state));
    let subject = match &event.resource_name {
        Some(name) => path(&event.stack_path, name),
        None if event.stack_path.is_empty() => format!("stack {stack}"),
        None => format!("stack {}", event.stack_path.join("/")),
    };
    let (mut name, subject) = (state::name(&event.state), text::brief(&subject));
    if event.abandons {
        name = name.replace("DELETE", "ABANDON");
    }
    let reason = text::brief(state::notable_reason(&event.state));
    let colon = if reason.is_empty() { "" } else { ": " };
    let user = event.requester.as_ref().filter(|it| !it.user_name.is_empty());
    let by = user.map(|it| format!(", by {}", text::brief(&it.user_name))).unwrap_or_default();
    format!("{DIM}{time}{DIM:#}  {style}{name:20}{style:#}  {subject}{by}{colon}{reason}\n")
}

/// What a resource waits for, or else why it failed. Not yet escaped.
pub(crate) fn detail(resource: &v1::Resource) -> String {
    match resource.waiting_for.as_str() {
        "" => state::failure_reason(&resource.state).to_owned(),
        cause => format!("waiting for {cause}"),
    }
}

/// Such as `1 stack` or `2 stacks`.
pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The names that lead from the root stack to a resource, not yet escaped.
pub(crate) fn path(stack_path: &[String], name: &str) -> String {
    stack_path.iter().map(String::as_str).chain([name]).collect::<Vec<_>>().join("/")
}

pub(crate) fn time(time: Option<Timestamp>) -> String {
    state::time(time)
        .map(|time| humantime::format_rfc3339_seconds(time).to_string())
        .unwrap_or_default()
}

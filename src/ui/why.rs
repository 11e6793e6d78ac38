//! Why a stack has failed, and what it waits for.

use serde_json::{Value, json};
use settle_proto::v1;

use super::{
    json::{self, optional},
    state, text,
    views::{self, BOLD, DIM},
};

/// A message can be megabytes long. `settle show` has it whole.
const MESSAGE_CHARS: usize = 4000;

pub(crate) fn lines(explanation: &v1::ExplainStackResponse) -> String {
    let stack = explanation.stack.clone().unwrap_or_default();
    let style = state::style(&stack.state);
    let mut lines = format!(
        "Stack {} is {style}{}{style:#}.\n",
        text::brief(&stack.name),
        state::name(&stack.state)
    );
    lines.extend(explanation.causes.iter().map(cause));
    lines.extend(more(explanation.more_causes, "failed"));
    lines.extend((!explanation.waits.is_empty()).then_some("\n"));
    lines.extend(explanation.waits.iter().map(wait));
    lines.extend(more(explanation.more_waits, "waiting"));
    lines
}

fn more(count: u64, what: &str) -> Option<String> {
    (count > 0)
        .then(|| format!("\nand {count} more {what}; `settle resources --nested` lists them\n"))
}

fn cause(cause: &v1::RootCause) -> String {
    let v1::Failure { kind, path, message } = cause.failure.clone().unwrap_or_default();
    let subject =
        if path.is_empty() { "The stack itself".to_owned() } else { text::brief(&path.join("/")) };
    let type_name = optional(&cause.r#type).map(|it| format!(" {DIM}({}){DIM:#}", text::brief(it)));
    let action = cause.action().as_str_name().trim_start_matches("ACTION_");
    let message = Vec::from_iter(optional(&kind).into_iter().chain([&*message])).join(": ");
    let place = optional(&cause.file).map(|file| format!("{file}:{}:{}", cause.line, cause.column));
    let details = details([
        ("error", text::cut(&message, MESSAGE_CHARS)),
        ("template", place.unwrap_or_default()),
        ("object", cause.physical_id.clone()),
        ("when", views::time(cause.fail_time)),
        ("attempts", unless_zero(cause.tries)),
        ("next", cause.advice.clone()),
    ]);
    format!(
        "\n{BOLD}{subject}{BOLD:#}{} failed in {action}\n{details}",
        type_name.unwrap_or_default()
    )
}

/// A resource that has not begun gets one line, with no details.
fn wait(wait: &v1::Wait) -> String {
    let [path, what] = [&wait.path.join("/"), &wait.waiting_for].map(|it| text::brief(it));
    let line = format!("{BOLD}{path}{BOLD:#} waits for {what}\n");
    if wait.start_time.is_none() && wait.worker_id.is_empty() {
        return line;
    }
    let details = details([
        ("worker", optional(&wait.worker_id).unwrap_or("none; it is parked").to_owned()),
        ("since", views::time(wait.start_time)),
        ("next poll", views::time(wait.due_time)),
        ("until", views::time(wait.deadline_time)),
        ("failed tries", unless_zero(wait.failed_tries)),
    ]);
    line + &details
}

fn unless_zero(count: u32) -> String {
    if count == 0 { String::new() } else { count.to_string() }
}

fn details<const N: usize>(all: [(&str, String); N]) -> String {
    let fields = views::fields(all.into_iter().filter(|(_, value)| !value.is_empty()));
    fields.lines().map(|line| format!("  {line}\n")).collect()
}

pub(crate) fn json(explanation: &v1::ExplainStackResponse) -> Value {
    let cause = |cause: &v1::RootCause| {
        let v1::Failure { kind, path, message } = cause.failure.clone().unwrap_or_default();
        let place = optional(&cause.file)
            .map(|file| json!({"file": file, "line": cause.line, "column": cause.column}));
        json!({
            "path": path,
            "type": optional(&cause.r#type),
            "physical_id": optional(&cause.physical_id),
            "action": cause.action().as_str_name().trim_start_matches("ACTION_"),
            "kind": optional(&kind),
            "message": message,
            "template": place,
            "tries": Some(cause.tries).filter(|tries| *tries > 0),
            "fail_time": json::time(cause.fail_time),
            "advice": cause.advice,
        })
    };
    let wait = |wait: &v1::Wait| {
        json!({
            "path": wait.path,
            "waiting_for": wait.waiting_for,
            "worker_id": optional(&wait.worker_id),
            "start_time": json::time(wait.start_time),
            "due_time": json::time(wait.due_time),
            "deadline_time": json::time(wait.deadline_time),
            "failed_tries": wait.failed_tries,
        })
    };
    json!({
        "stack": explanation.stack.as_ref().map(json::stack),
        "causes": Vec::from_iter(explanation.causes.iter().map(cause)),
        "more_causes": explanation.more_causes,
        "waits": Vec::from_iter(explanation.waits.iter().map(wait)),
        "more_waits": explanation.more_waits,
    })
}

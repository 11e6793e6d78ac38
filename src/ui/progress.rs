//! The progress of an operation, on stderr.
//!
//! A log gets a line for every event. A terminal gets a live list of what is running, under lines
//! for just the failures and the top-level resources, so a large tree does not scroll them away.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use settle_proto::v1::{Action, Event, Status};

use super::{Terminal, state, text, views};

const LISTED: usize = 8;
const FRAME: Duration = Duration::from_millis(100);

/// The paths of the resources that have been seen to begin, and not to end.
#[derive(Default)]
pub(crate) struct Running(RefCell<BTreeSet<String>>);

impl Running {
    /// The first few, and how many more there are.
    fn listed(&self) -> Vec<String> {
        let paths = self.0.borrow();
        let more = (paths.len() > LISTED).then(|| format!("and {} more", paths.len() - LISTED));
        paths.iter().take(LISTED).map(|path| text::brief(path)).chain(more).collect()
    }

    /// A line about them, unless there are none.
    pub(crate) fn sentence(&self) -> String {
        match self.listed().join(", ") {
            none if none.is_empty() => none,
            listed => format!("in progress: {listed}\n"),
        }
    }
}

pub(crate) struct Progress<'a> {
    terminal: &'a Terminal,
    stack: String,
    live: Option<ProgressBar>,
    running: &'a Running,
    done: usize,
}

impl<'a> Progress<'a> {
    pub(crate) fn new(terminal: &'a Terminal, stack: String, running: &'a Running) -> Self {
        let live = terminal.live_display().inspect(|live| {
            let style = ProgressStyle::with_template("{spinner} {prefix} ({elapsed}){msg}");
            live.set_style(style.expect("the template is valid").tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "));
            live.set_prefix(text::brief(&stack));
            live.enable_steady_tick(FRAME);
        });
        Self { terminal, stack, live, running, done: 0 }
    }

    pub(crate) fn show(&mut self, events: &[Event]) {
        let mut lines = String::new();
        for event in events {
            self.count(event);
            if self.deserves_a_line(event) {
                lines += &views::event(event, &self.stack);
            }
        }
        if let Some(live) = &self.live {
            live.set_message(self.summary());
        }
        if !lines.is_empty() {
            self.terminal.note(&lines);
        }
    }

    fn count(&mut self, event: &Event) {
        let Some(name) = &event.resource_name else { return };
        let path = views::path(&event.stack_path, name);
        match state::status(&event.state) {
            _ if matches!(state::action(&event.state), Action::Init | Action::Signal) => {}
            Status::InProgress => _ = self.running.0.borrow_mut().insert(path),
            status => {
                self.running.0.borrow_mut().remove(&path);
                self.done += usize::from(status == Status::Complete);
            }
        }
    }

    fn deserves_a_line(&self, event: &Event) -> bool {
        let is_top = event.stack_path.is_empty();
        match (&event.resource_name, state::status(&event.state)) {
            // The resource that holds a nested stack says the same as that stack.
            (None, _) => is_top,
            (Some(_), _) if !state::notable_reason(&event.state).is_empty() => true,
            (Some(_), Status::Complete) => is_top || self.live.is_none(),
            (Some(_), _) => self.live.is_none(),
        }
    }

    fn summary(&self) -> String {
        let summary = format!(": {} done, {} running", self.done, self.running.0.borrow().len());
        self.running.listed().iter().fold(summary, |summary, line| summary + "\n    " + line)
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if let Some(live) = &self.live {
            live.finish_and_clear();
        }
    }
}

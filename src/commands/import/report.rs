//! What an import says of each stack, and of them all.

use serde_json::json;
use settle_schema::heat::Root;

use crate::{
    error::Error,
    ui::{Terminal, text, views::count},
};

/// What has become of one tree, or would.
pub(super) enum Outcome {
    Moves {
        remarks: Vec<String>,
        /// In a dry run, what an update with no change would do.
        touched: Option<Vec<String>>,
    },
    Earlier {
        changed_to: Option<settle_schema::State>,
    },
    Refused(String),
}

pub(super) struct Report<'a> {
    terminal: &'a Terminal,
    total: usize,
    is_dry_run: bool,
    is_json: bool,
    moved: usize,
    earlier: usize,
    refused: usize,
    touched: usize,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        terminal: &'a Terminal,
        total: usize,
        is_dry_run: bool,
        is_json: bool,
    ) -> Self {
        Self { terminal, total, is_dry_run, is_json, moved: 0, earlier: 0, refused: 0, touched: 0 }
    }

    pub(super) fn add(&mut self, root: &Root, outcome: Outcome) -> Result<(), Error> {
        let (counter, result, reason, remarks, touched) = match outcome {
            Outcome::Moves { remarks, touched } => {
                let result = if self.is_dry_run { "can move" } else { "imported" };
                (&mut self.moved, result, None, remarks, touched)
            }
            Outcome::Earlier { changed_to } => {
                let remark =
                    changed_to.map(|it| format!("Settle has acted on it since, and it is {it}"));
                (&mut self.earlier, "imported earlier", None, Vec::from_iter(remark), None)
            }
            Outcome::Refused(why) => {
                (&mut self.refused, "cannot move", Some(why), Vec::new(), None)
            }
        };
        *counter += 1;
        self.touched += usize::from(touched.as_ref().is_some_and(|it| !it.is_empty()));
        if self.is_json {
            let line = json!({
                "id": root.id, "name": root.name, "project": root.tenant,
                "result": result, "reason": reason, "remarks": remarks, "update_would": touched,
            });
            return self.terminal.print(&(text::line(&line.to_string()) + "\n"));
        }
        let (number, total) = (self.moved + self.earlier + self.refused, self.total);
        let verdict = match touched.as_deref() {
            Some([]) => "; an update with no change would touch nothing",
            Some(_) => "; an update with no change would",
            None => "",
        };
        let name = text::line(&format!("{} ({}, project {})", root.name, root.id, root.tenant));
        let details =
            touched.iter().flatten().chain(&remarks).chain(&reason).flat_map(|it| it.lines());
        let details = String::from_iter(details.map(|line| format!("    {}\n", text::line(line))));
        self.terminal.print(&format!("[{number}/{total}] {name}: {result}{verdict}\n{details}"))
    }

    /// `software` is how many configs and deployments belong to no stack.
    pub(super) fn end(self, software: usize) -> Result<(), Error> {
        let moved = match self.is_dry_run {
            true => format!(
                "{} can move, of which an update would touch {}",
                count(self.moved, "stack"),
                self.touched
            ),
            false => format!("{} imported", count(self.moved, "stack")),
        };
        let summary = format!(
            "{moved}; {} imported earlier; {} cannot move; {software} configs and deployments outside stacks",
            self.earlier, self.refused
        );
        if self.refused > 0 {
            return Err(Error::Failed(summary));
        }
        self.terminal.inform(&summary);
        Ok(())
    }
}

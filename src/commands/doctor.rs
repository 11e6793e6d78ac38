//! `settle doctor`.

use std::time::Duration;

use clap::Args;
use serde_json::json;
use settle_converge::{Diagnosis, Finding};
use settle_schema::Options;

use crate::{
    error::Error,
    node::{self, IfMissing},
    options::{Global, values},
    ui::{Terminal, views},
};

/// Check that everything in progress will settle. It changes nothing
#[derive(Args)]
pub(crate) struct Doctor {
    /// How long to wait for a dead worker's claims to be taken over, if there are any
    #[arg(long, value_name = "TIME", value_parser = values::duration, default_value = "15s")]
    takeover: Duration,
}

impl Doctor {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        global.refuse_server("doctor")?;
        let store = node::store(global, IfMissing::Refuse, Options::default()).await?;
        let examined = Diagnosis::of(&store, self.takeover).await;
        let Diagnosis { trees, findings } =
            examined.map_err(|error| Error::Unreachable(error.to_string()))?;
        let rows =
            findings.iter().map(|Finding { root, problem }| [root.to_string(), problem.clone()]);
        if global.json {
            let problems = rows.map(|[id, problem]| json!({"stack_id": id, "problem": problem}));
            terminal
                .print_json(&json!({"examined": trees, "problems": Vec::from_iter(problems)}))?;
        } else if !findings.is_empty() {
            terminal.print(&views::table(["STACK", "PROBLEM"], rows))?;
        }
        let summary = format!("stacks with work to do: {trees}; problems: {}", findings.len());
        if !findings.is_empty() {
            return Err(Error::Failed(summary));
        }
        terminal.inform(&summary);
        Ok(())
    }
}

//! `settle drift`.

use clap::Args;
use serde_json::json;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    options::Global,
    ui::{Terminal, plan, views::count},
};

/// Compare a stack with the cloud, and exit with 1 if they differ. It changes nothing
#[derive(Args)]
pub(crate) struct Drift {
    /// The stack's name or id
    stack: String,
}

impl Drift {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let request = v1::DetectDriftRequest { project: client.project(), stack: self.stack };
        let v1::DetectDriftResponse { compared, drifts } =
            client.call(request, Stub::detect_drift).await?;
        let printed = match global.json {
            true => {
                let drifts = Vec::from_iter(drifts.iter().map(plan::drift_json));
                terminal.print_json(&json!({"compared": compared, "drifts": drifts}))
            }
            false => terminal.print(&String::from_iter(drifts.iter().map(plan::drift))),
        };
        let objects = count(compared as usize, "object");
        match (drifts.iter().filter(|drift| !drift.error.is_empty()).count(), drifts.len()) {
            (_, 0) => printed.map(|()| terminal.inform(&format!("no drift in {objects}"))),
            (0, drifted) => {
                let remedy = match drifts.iter().all(|drift| drift.undeclared.is_empty()) {
                    true => "repairs it",
                    false => "puts back what the template declares, and leaves the rest",
                };
                Err(Error::Failed(format!(
                    "drift in {drifted} of {objects}; `settle up --repair` {remedy}"
                )))
            }
            (unread, _) => {
                Err(Error::Unreachable(format!("{unread} of {objects} could not be read")))
            }
        }
    }
}

//! `settle down`.

use clap::Args;
use settle_proto::v1;

use super::verdict;
use crate::{
    client::{Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::Terminal,
};

/// Delete a stack and all that it holds, and wait
#[derive(Args)]
pub(crate) struct Down {
    /// The stack's name or id
    stack: String,
}

impl Down {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let advice = "run this command again to resume it".to_owned();
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let request = v1::DeleteStackRequest {
                project: session.client.project(),
                stack: self.stack,
                credentials: session.credentials.clone(),
                request_id: request_id(),
            };
            let accepted = session.client.call(request, Stub::delete_stack).await?;
            let outcome = session.follow(accepted.operation.unwrap_or_default()).await?;
            let printed =
                if global.json { terminal.print_json(&verdict::json(&outcome)) } else { Ok(()) };
            verdict::of(&outcome, outcome.stack.delete_time.is_some(), printed)
        })
        .await
    }
}

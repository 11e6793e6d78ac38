//! `settle cancel`.

use clap::Args;
use settle_proto::v1::{self, Action, Status};

use super::outcome;
use crate::{
    client::{Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::{Terminal, state},
};

/// Stop the operation that is running on a stack, and wait
#[derive(Args)]
pub(crate) struct Cancel {
    /// The stack's name or id
    stack: String,

    /// Go back to the previous template, instead of leaving the stack failed
    #[arg(long)]
    rollback: bool,
}

impl Cancel {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let advice = format!(
            "`settle show {}` shows its state; `up` and `down` both continue from there",
            self.stack
        );
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let request = v1::CancelOperationRequest {
                project: session.client.project(),
                stack: self.stack,
                rollback: self.rollback,
                credentials: session.credentials.clone(),
                request_id: request_id(),
            };
            let accepted = session.client.call(request, Stub::cancel_operation).await?;
            let outcome = session.follow(accepted.operation.unwrap_or_default()).await?;
            // A cancelled stack is FAILED, and that is what was asked for.
            let state = (state::action(&outcome.stack.state), state::status(&outcome.stack.state));
            let succeeded = !self.rollback || state == (Action::Rollback, Status::Complete);
            let printed = terminal.print_json_if(global.json, &outcome::json(&outcome));
            outcome::result(&outcome, succeeded, printed)
        })
        .await
    }
}

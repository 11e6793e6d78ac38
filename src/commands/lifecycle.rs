//! `settle suspend`, `resume` and `check`.

use clap::Args;
use settle_converge::Visit;
use settle_proto::v1;

use super::outcome;
use crate::{
    client::{Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::Terminal,
};

#[derive(Args)]
pub(crate) struct Lifecycle {
    /// The stack's name or id
    stack: String,
}

impl Lifecycle {
    pub(super) async fn run(
        self,
        kind: Visit,
        global: &Global,
        terminal: &Terminal,
    ) -> Result<(), Error> {
        let advice = outcome::advice(&self.stack);
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let (client, credentials) = (&session.client, session.credentials.clone());
            let (project, stack, request_id) = (client.project(), self.stack, request_id());
            let operation = match kind {
                Visit::Suspend => {
                    let request =
                        v1::SuspendStackRequest { project, stack, credentials, request_id };
                    client.call(request, Stub::suspend_stack).await?.operation
                }
                Visit::Resume => {
                    let request =
                        v1::ResumeStackRequest { project, stack, credentials, request_id };
                    client.call(request, Stub::resume_stack).await?.operation
                }
                Visit::Check => {
                    let request = v1::CheckStackRequest { project, stack, credentials, request_id };
                    client.call(request, Stub::check_stack).await?.operation
                }
            };
            outcome::wait_for_completion(session, operation, global, terminal).await
        })
        .await
    }
}

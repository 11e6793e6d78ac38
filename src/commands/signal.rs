//! `settle signal`.

use clap::Args;
use serde_json::json;
use settle_proto::v1;

use super::outcome;
use crate::{
    client::{Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::{self, Terminal},
};

/// Send a signal to a resource, or clear its hook
#[derive(Args)]
pub(crate) struct Signal {
    /// The name or id of the stack that holds the resource
    stack: String,

    /// The resource's name; in a nested stack, OUTER/INNER
    resource: String,

    /// The signal's data
    #[arg(long, value_name = "JSON")]
    data: Option<String>,

    /// Clear this hook, such as pre-create
    #[arg(long, value_name = "HOOK", conflicts_with = "data")]
    clear_hook: Option<String>,
}

impl Signal {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let advice = outcome::advice(&self.stack);
        let cleared = self.clear_hook.map(|hook| json!({ "unset_hook": hook }).to_string());
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let client = &session.client;
            let stack = client.stack(&self.stack).await?;
            let request = v1::SignalResourceRequest {
                project: client.project(),
                stack: stack.id.clone(),
                resource: self.resource,
                details_json: cleared.or(self.data).unwrap_or_default(),
                request_id: request_id(),
            };
            client.call(request, Stub::signal_resource).await?;
            session.wait_for_tree(stack.clone()).await?;
            match global.json {
                true => terminal.print_json(&ui::json::stack(&client.stack(&stack.id).await?)),
                false => Ok(()),
            }
        })
        .await
    }
}

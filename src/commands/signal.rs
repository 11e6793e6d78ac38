//! `settle signal`.

use clap::Args;
use serde_json::json;
use settle_proto::v1;

use super::outcome;
use crate::{
    client::{Client, Session, Stub, request_id},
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
            let (holder, resource) = locate(client, &stack.id, &self.resource).await?;
            let request = v1::SignalResourceRequest {
                project: client.project(),
                stack: holder,
                resource: resource.to_owned(),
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

/// The id of the stack that a path ends in, and its last name.
async fn locate<'a>(client: &Client, top: &str, path: &'a str) -> Result<(String, &'a str), Error> {
    let (mut stack, mut rest) = (top.to_owned(), path);
    while let Some((name, inner)) = rest.split_once('/') {
        let mut all = client.resources(&stack, false).await?.into_iter();
        let holder = all.find(|it| it.current && it.name == name && !it.nested_stack_id.is_empty());
        let missing = || Error::Input(format!("{path}: no resource {name} holds a nested stack"));
        (stack, rest) = (holder.ok_or_else(missing)?.nested_stack_id, inner);
    }
    Ok((stack, rest))
}

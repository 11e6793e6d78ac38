//! `settle down`.

use clap::Args;
use settle_proto::v1;

use super::verdict;
use crate::{
    client::{Client, Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::{Global, values},
    ui::{Terminal, json, views},
};

/// Delete a stack and all that it holds, and wait
#[derive(Args)]
pub(crate) struct Down {
    /// The stack's name or id
    stack: String,

    /// Leave this resource's object in the cloud; in a nested stack, OUTER/INNER. Repeat it for more
    #[arg(long, value_name = "RESOURCE", value_parser = values::name)]
    retain: Vec<String>,
}

impl Down {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let advice = "run this command again to resume it".to_owned();
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let left = self.left(&session.client).await?;
            let request = v1::DeleteStackRequest {
                project: session.client.project(),
                stack: self.stack,
                credentials: session.credentials.clone(),
                request_id: request_id(),
                retain: self.retain,
            };
            let accepted = session.client.call(request, Stub::delete_stack).await?;
            let outcome = session.follow(accepted.operation.unwrap_or_default()).await?;
            let printed = if global.json {
                let mut stack = verdict::json(&outcome);
                stack["retained"] = left.iter().map(json::resource).collect();
                terminal.print_json(&stack)
            } else if left.is_empty() {
                Ok(())
            } else {
                let row = |it: v1::Resource| {
                    [views::path(&it.stack_path, &it.name), it.r#type, it.physical_id]
                };
                terminal.print(&views::table(
                    ["LEFT IN THE CLOUD", "TYPE", "PHYSICAL ID"],
                    left.into_iter().map(row),
                ))
            };
            verdict::of(&outcome, outcome.stack.delete_time.is_some(), printed)
        })
        .await
    }

    /// The resources whose objects are to stay. After the delete there is no record of them.
    async fn left(&self, client: &Client) -> Result<Vec<v1::Resource>, Error> {
        if self.retain.is_empty() {
            return Ok(Vec::new());
        }
        let mut all = client.resources(&self.stack, true).await?;
        all.retain(|it| {
            let path = views::path(&it.stack_path, &it.name) + "/";
            let is_named = self.retain.iter().any(|named| path.starts_with(&format!("{named}/")));
            is_named && it.nested_stack_id.is_empty() && !it.physical_id.is_empty()
        });
        Ok(all)
    }
}

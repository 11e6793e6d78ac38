//! `settle down`.

use std::collections::HashSet;

use clap::Args;
use settle_proto::v1;

use super::{
    consent::{self, Confirmation},
    outcome,
};
use crate::{
    client::{Client, Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::{Global, values},
    ui::{Terminal, json, state, views},
};

/// Delete a stack and all that it holds, and wait
#[derive(Args)]
pub(crate) struct Down {
    /// The stack's name or id
    stack: String,

    /// Leave this resource's object in the cloud; in a nested stack, OUTER/INNER. Repeat it for more
    #[arg(long, value_name = "RESOURCE", value_parser = values::name)]
    retain: Vec<String>,
    #[command(flatten)]
    confirmation: Confirmation,
}

/// The resource that an event is about.
fn subject(event: v1::Event) -> v1::Resource {
    v1::Resource {
        name: event.resource_name.unwrap_or_default(),
        stack_id: event.stack_id,
        stack_path: event.stack_path,
        r#type: event.resource_type,
        physical_id: event.physical_id,
        state: event.state,
        ..Default::default()
    }
}

impl Down {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let advice = "run this command again to resume it".to_owned();
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let retained = self.retained(&session.client).await?;
            let stack = self.confirmed(&session.client, terminal, retained.len()).await?;
            let request = v1::DeleteStackRequest {
                project: session.client.project(),
                stack,
                credentials: session.credentials.clone(),
                request_id: request_id(),
                retain: self.retain,
            };
            let accepted = session.client.call(request, Stub::delete_stack).await?;
            let outcome = session.follow(accepted.operation.unwrap_or_default()).await?;
            // Until the stack is deleted, no object has finally been left in the cloud.
            let is_deleted = outcome.stack.delete_time.is_some();
            let kept: HashSet<_> = outcome.stack.retained_ids.iter().collect();
            let (mut left, gone): (Vec<_>, Vec<_>) =
                retained.into_iter().partition(|it| !is_deleted || kept.contains(&it.physical_id));
            // Only the events name the replaced objects, and those that the template retains.
            let listed: HashSet<_> = left.iter().map(|it| it.physical_id.clone()).collect();
            let others = outcome
                .abandoned
                .iter()
                .filter(|it| kept.contains(&it.physical_id) && !listed.contains(&it.physical_id));
            left.extend(others.cloned().map(subject));
            for it in gone {
                let path = views::path(&it.stack_path, &it.name);
                terminal.warn(&format!("{path} has no object in the cloud to retain"));
            }
            let printed = if global.json {
                let mut stack = outcome::json(&outcome);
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
            outcome::result(&outcome, is_deleted, printed)
        })
        .await
    }

    /// Asks for confirmation, and returns the confirmed stack's id, since its name may have been
    /// reused by then. A delete that has begun needs no second confirmation.
    async fn confirmed(
        &self,
        client: &Client,
        terminal: &Terminal,
        retained: usize,
    ) -> Result<String, Error> {
        if !self.confirmation.should_ask(terminal) {
            return Ok(self.stack.clone());
        }
        let stack = client.stack(&self.stack).await?;
        if state::action(&stack.state) != v1::Action::Delete {
            let count = client.resources(&stack.id, true).await?.len().saturating_sub(retained);
            let (name, resources) = (&stack.name, views::count(count, "resource"));
            let question = format!("This deletes stack {name}, with {resources}.");
            consent::ask(terminal, "", &question, name).await?;
        }
        Ok(stack.id)
    }

    /// The resources whose objects are to stay. After the delete there is no record of them.
    async fn retained(&self, client: &Client) -> Result<Vec<v1::Resource>, Error> {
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

//! `settle show`.

use std::time::Duration;

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    options::Global,
    ui::{Terminal, json, state, views},
};

/// Show a stack's state, with the whole reason for it, and its parameters
#[derive(Args)]
pub(crate) struct Show {
    /// The stack's name or id
    stack: String,
}

impl Show {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let (project, stack) = (client.project(), self.stack);
        let request = v1::GetStackRequest { project, stack, describe: true };
        let v1::GetStackResponse { stack, description, parameters } =
            client.call(request, Stub::get_stack).await?;
        let stack = stack.unwrap_or_default();
        if global.json {
            let mut shown = json::stack(&stack);
            shown["description"] = json::optional(&description).into();
            shown["parameters"] =
                parameters.into_iter().map(|each| (each.name, each.value)).collect();
            return terminal.print_json(&shown);
        }

        let timeout = stack.timeout.and_then(|timeout| Duration::try_from(timeout).ok());
        let parameters = parameters.iter().map(|each| format!("{}={}\n", each.name, each.value));
        let fields = [
            ("name", stack.name),
            ("id", stack.id),
            ("parent", stack.parent_id),
            ("project", stack.project),
            ("tags", stack.tags.join(", ")),
            ("description", description),
            ("status", state::name(&stack.state)),
            ("reason", state::reason(&stack.state).to_owned()),
            ("created", views::time(stack.create_time)),
            ("updated", views::time(stack.update_time)),
            ("deleted", views::time(stack.delete_time)),
            ("timeout", humantime::format_duration(timeout.unwrap_or_default()).to_string()),
            ("rollback", if stack.rollback_on_failure { "on failure" } else { "no" }.to_owned()),
            ("protected", if stack.protected { "against deletion" } else { "" }.to_owned()),
            ("parameters", parameters.collect()),
        ];
        terminal.print(&views::fields(fields.into_iter().filter(|(_, value)| !value.is_empty())))
    }
}

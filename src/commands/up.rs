//! `settle up`.

use std::{path::Path, time::Duration};

use clap::{Args, builder::BoolishValueParser};
use settle_proto::v1::{self, Action};
use settle_resources::Catalog;
use tonic::{Code, Status};

use super::{outputs::warn_of_errors, verdict};
use crate::{
    client::{Session, Stub, request_id},
    error::Error,
    gather::Sources,
    node::IfMissing,
    options::{Global, values},
    ui::{Terminal, json, state, views},
};

/// Create or update a stack, wait for it, and print its outputs
#[derive(Args)]
pub(crate) struct Up {
    /// The stack's name [default: the template's file name, without its extension]
    #[arg(long, value_parser = stack_name)]
    name: Option<String>,

    #[command(flatten)]
    sources: Sources,

    /// How long an operation may take, such as 90s or 2h [default: as before, and at first 1h]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    timeout: Option<Duration>,

    /// Go back to the previous template if this one fails [default: as before, and at first no]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    rollback: Option<bool>,

    /// A tag. Repeat it for more, or give an empty one for none [default: as before]
    #[arg(long)]
    tag: Vec<String>,

    /// Compare with the cloud, and undo what was changed or deleted by hand
    #[arg(long)]
    repair: bool,

    /// Return once the operation is accepted. Needs --server
    #[arg(long)]
    no_wait: bool,
}

impl Up {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        if self.no_wait && global.server.is_none() {
            let why = "--no-wait needs --server: without one, this command does the work";
            return Err(Error::Input(why.into()));
        }
        let (definition, folder) = self.sources.gather()?;
        let name = self.name.clone().map_or_else(|| name_after(&self.sources.template), Ok)?;
        if global.server.is_none() {
            // Before the database is opened, so that a bad template does not even create one.
            settle_api::check_definition(&Catalog::standard(), definition.clone())
                .map_err(|status| folder.explain(status))?;
        }

        let advice =
            format!("run this command again to resume it, or `settle cancel {name}` to stop it");
        Session::run(global, terminal, IfMissing::Create, advice, async |session| {
            let operation = self.begin(session, &name, definition, terminal).await;
            let operation = operation.map_err(|status| folder.explain(status))?;
            match self.no_wait {
                true => print_accepted(operation, global, terminal),
                false => see_through(session, operation, global, terminal).await,
            }
        })
        .await
    }

    async fn begin(
        &self,
        session: &Session,
        name: &str,
        definition: v1::Definition,
        terminal: &Terminal,
    ) -> Result<v1::Operation, Status> {
        let Session { client, credentials, .. } = session;
        let timeout = self.timeout.and_then(|timeout| timeout.try_into().ok());
        let tags: Vec<_> = self.tag.iter().filter(|tag| !tag.is_empty()).cloned().collect();
        let mut earlier = None;
        match client.stack(name, false).await.map(|found| found.stack.unwrap_or_default()) {
            Ok(stack) if state::action(&stack.state) == Action::Delete => {
                let state = state::name(&stack.state);
                let remedy = format!("stack {name} is {state}; run `settle down {name}` first");
                return Err(Status::failed_precondition(remedy));
            }
            Ok(stack) => earlier = Some(stack.operation_id),
            Err(status) if status.code() == Code::NotFound => {
                let request = v1::CreateStackRequest {
                    project: client.project(),
                    name: name.to_owned(),
                    definition: Some(definition.clone()),
                    timeout,
                    rollback_on_failure: self.rollback.unwrap_or_default(),
                    credentials: credentials.clone(),
                    request_id: request_id(),
                    tags: tags.clone(),
                    adopt: None,
                };
                match client.call(request, Stub::create_stack).await {
                    // Another `up` got there first.
                    Err(status) if status.code() == Code::AlreadyExists => {}
                    created => return Ok(created?.operation.unwrap_or_default()),
                }
            }
            Err(status) => return Err(status),
        }
        let request = v1::UpdateStackRequest {
            project: client.project(),
            stack: name.to_owned(),
            definition: Some(definition),
            timeout,
            rollback_on_failure: self.rollback,
            join: true,
            observe: self.repair,
            credentials: credentials.clone(),
            request_id: request_id(),
            tags: (!self.tag.is_empty()).then_some(v1::Tags { values: tags }),
            ..Default::default()
        };
        let operation =
            client.call(request, Stub::update_stack).await?.operation.unwrap_or_default();
        if earlier.as_ref() == Some(&operation.id) {
            // Its next event may be far off, and silence would look like a hang.
            terminal.inform(&format!("joining the operation that is under way on stack {name}"));
        }
        Ok(operation)
    }
}

pub(super) fn stack_name(text: &str) -> Result<String, String> {
    let name = values::name(text)?;
    settle_converge::check_name(&name).map_err(|error| error.to_string())?;
    Ok(name)
}

/// The default name. The service would refuse a bad one too, but cannot know where it came from.
fn name_after(template: &Path) -> Result<String, Error> {
    let stem = template.file_stem().unwrap_or_default().to_string_lossy();
    if settle_converge::check_name(&stem).is_ok() {
        return Ok(stem.into_owned());
    }
    Err(Error::Input(format!(
        "the file's name, {stem:?}, cannot be a stack's; give one with --name"
    )))
}

fn print_accepted(
    operation: v1::Operation,
    global: &Global,
    terminal: &Terminal,
) -> Result<(), Error> {
    let stack = operation.stack.unwrap_or_default();
    if global.json {
        return terminal.print_json(&json::stack(&stack));
    }
    let status = state::name(&stack.state);
    terminal.print(&views::fields([("name", stack.name), ("id", stack.id), ("status", status)]))
}

async fn see_through(
    session: &Session,
    operation: v1::Operation,
    global: &Global,
    terminal: &Terminal,
) -> Result<(), Error> {
    let outcome = session.follow(operation).await?;
    let state = &outcome.stack.state;
    let succeeded = state::status(state) == v1::Status::Complete
        && state::action(state) != Action::Rollback
        && !outcome.superseded;
    let outputs =
        if succeeded { session.client.outputs(&outcome.stack.id).await? } else { Vec::new() };
    warn_of_errors(&outputs, terminal);
    let printed = if global.json {
        let mut stack = verdict::json(&outcome);
        stack["outputs"] = json::outputs(&outputs);
        terminal.print_json(&stack)
    } else {
        terminal.print(&views::outputs(&outputs))
    };
    verdict::of(&outcome, succeeded, printed)
}

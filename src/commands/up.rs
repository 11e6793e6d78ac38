//! `settle up`.

use clap::{Args, builder::BoolishValueParser};
use settle_proto::v1::{self, Action};
use tonic::{Code, Status};

use super::{
    consent, outcome,
    outputs::warn_of_errors,
    plan::{DesiredStack, Plan},
};
use crate::{
    client::{Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::{self, Terminal, json, state, views},
};

/// Create or update a stack, wait for it, and print its outputs
#[derive(Args)]
pub(crate) struct Up {
    #[command(flatten)]
    plan: Plan,

    /// Go back to the previous template if this one fails [default: as before, and at first no]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    rollback: Option<bool>,

    /// A tag. Repeat it for more, or give an empty one for none [default: as before]
    #[arg(long)]
    tag: Vec<String>,

    /// Delete, replace and erase objects in the cloud without asking. A script needs it for that
    #[arg(long, short)]
    yes: bool,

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
        let desired = self.plan.gather(global)?;
        let name = &desired.name;
        let advice =
            format!("run this command again to resume it, or `settle cancel {name}` to stop it");
        Session::run(global, terminal, IfMissing::Create, advice, async |session| {
            let found = desired.find(&session.client).await?;
            let consent = match (self.yes, &found) {
                (true, Some(_)) if desired.repair => {
                    let preview =
                        desired.preview(&session.client, &session.credentials, true).await?;
                    terminal.note(&ui::plan::Plan::of(&preview).left());
                    None
                }
                (true, _) => None,
                (false, Some(_)) => Some(ask_consent(session, &desired, terminal).await?),
                // Should another `up` make the stack first, nothing of that may be destroyed.
                (false, None) => Some(v1::Consent::default()),
            };
            let operation = self.begin(session, &desired, found.is_some(), consent).await;
            let operation = operation.map_err(|status| desired.folder.explain(status))?;
            if found.is_some_and(|stack| stack.operation_id == operation.id) {
                // Its next event may be far off, and silence would look like a hang.
                terminal
                    .inform(&format!("joining the operation that is under way on stack {name}"));
            }
            match self.no_wait {
                true => print_accepted(operation, global, terminal),
                false => wait_and_print(session, operation, global, terminal).await,
            }
        })
        .await
    }

    async fn begin(
        &self,
        session: &Session,
        desired: &DesiredStack,
        exists: bool,
        consent: Option<v1::Consent>,
    ) -> Result<v1::Operation, Status> {
        let Session { client, credentials, .. } = session;

        let tags: Vec<_> = self.tag.iter().filter(|tag| !tag.is_empty()).cloned().collect();
        if !exists {
            let request = v1::CreateStackRequest {
                rollback_on_failure: self.rollback.unwrap_or_default(),
                request_id: request_id(),
                tags: tags.clone(),
                ..desired.create(client, credentials)
            };
            match client.call(request, Stub::create_stack).await {
                // Another `up` got there first.
                Err(status) if status.code() == Code::AlreadyExists => {}
                created => return Ok(created?.operation.unwrap_or_default()),
            }
        }
        let request = v1::UpdateStackRequest {
            rollback_on_failure: self.rollback,
            join: true,
            consent,
            request_id: request_id(),
            tags: (!self.tag.is_empty()).then_some(v1::Tags { values: tags }),
            ..desired.update(client, credentials)
        };
        Ok(client.call(request, Stub::update_stack).await?.operation.unwrap_or_default())
    }
}

/// What the update may destroy: nothing, or what the user has been shown and has agreed to.
async fn ask_consent(
    session: &Session,
    desired: &DesiredStack,
    terminal: &Terminal,
) -> Result<v1::Consent, Error> {
    let preview = desired.preview(&session.client, &session.credentials, true).await?;
    let (plan, name) = (ui::plan::Plan::of(&preview), &desired.name);
    // An operation that is joined keeps the consent with which it began.
    let Some(losses) = plan.losses().filter(|_| !preview.under_way) else {
        terminal.note(&plan.left());
        return Ok(v1::Consent::default());
    };
    if !terminal.can_ask() {
        terminal.note(&plan.lines());
        return Err(Error::Failed(format!(
            "this may {losses}, so stack {name} is left as it is; give --yes to go on"
        )));
    }
    let question = format!("This may {losses}.");
    consent::ask(terminal, &plan.lines(), &question, name).await?;
    Ok(plan.consent())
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

async fn wait_and_print(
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
        let mut stack = outcome::json(&outcome);
        stack["outputs"] = json::outputs(&outputs);
        terminal.print_json(&stack)
    } else {
        terminal.print(&views::outputs(&outputs))
    };
    outcome::result(&outcome, succeeded, printed)
}

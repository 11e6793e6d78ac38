//! `settle up` and `settle revert`.

use clap::Args;
use settle_proto::v1::{self, Action};
use tonic::{Code, Status};

use super::{
    consent,
    desired::{DesiredStack, StackOptions},
    outcome,
    outputs::warn_of_errors,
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
    stack: StackOptions,

    #[command(flatten)]
    how: Converge,
}

/// Go back to one of the revisions that `settle history` lists
#[derive(Args)]
pub(crate) struct Revert {
    /// The stack's name or id
    stack: String,

    /// The revision's number
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    revision: u64,

    #[command(flatten)]
    how: Converge,
}

#[derive(Args)]
#[group(skip)]
struct Converge {
    /// Delete, replace and erase objects in the cloud without asking. A script needs it for that
    #[arg(long, short)]
    yes: bool,

    /// Exit with 1 if another operation is running, instead of superseding it
    #[arg(long)]
    if_idle: bool,

    /// Wait until no other operation is running, instead of superseding it
    #[arg(long, conflicts_with = "if_idle")]
    queue: bool,

    #[command(flatten)]
    wait: Wait,
}

#[derive(Args)]
#[group(skip)]
pub(super) struct Wait {
    /// Return once the operation is accepted. Needs --server
    #[arg(long)]
    no_wait: bool,
}

impl Up {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        self.how.wait.check(global)?;
        self.how.run(self.stack.gather(global, terminal)?, global, terminal).await
    }
}

impl Revert {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        self.how.wait.check(global)?;
        self.how.run(DesiredStack::revision(self.stack, self.revision), global, terminal).await
    }
}

/// What to do after a signal has ended a command that converges a stack.
pub(super) fn advice(stack: &str) -> String {
    format!("run this command again to resume it, or `settle cancel {stack}` to stop it")
}

impl Converge {
    async fn run(
        &self,
        desired: DesiredStack,
        global: &Global,
        terminal: &Terminal,
    ) -> Result<(), Error> {
        let name = desired.name();
        let if_missing = if desired.reverts() { IfMissing::Refuse } else { IfMissing::Create };
        Session::run(global, terminal, if_missing, advice(name), async |session| {
            let (found, operation) = loop {
                self.wait_for_turn(session, name, terminal).await?;
                let found = desired.find(&session.client).await?;
                let consent = self.consent(session, &desired, found.is_some(), terminal).await?;
                match self.begin(session, &desired, found.is_some(), consent).await {
                    // Another that waited has come first.
                    Err(status) if self.queue && status.code() == Code::Aborted => {
                        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
                    }
                    outcome => break (found, outcome.map_err(|status| desired.explain(status))?),
                }
            };
            if found.is_some_and(|stack| stack.operation_id == operation.id) {
                // Its next event may be far off, and silence would look like a hang.
                terminal
                    .inform(&format!("joining the operation that is under way on stack {name}"));
            }
            self.wait.conclude(session, operation, global, terminal).await
        })
        .await
    }

    /// Comes before the plan, which is worth nothing while the stack changes.
    async fn wait_for_turn(
        &self,
        session: &Session,
        name: &str,
        terminal: &Terminal,
    ) -> Result<(), Error> {
        while (self.if_idle || self.queue)
            && let Some(stack) = session.client.find(name).await?.filter(|it| !it.settled)
        {
            let state = state::name(&stack.state);
            if self.if_idle {
                return Err(Error::Failed(format!(
                    "stack {name} is {state}, and is left to that operation"
                )));
            }
            terminal.inform(&format!("waiting, since stack {name} is {state}"));
            session.wait_until_settled(&stack).await?;
        }
        Ok(())
    }

    /// What the update may destroy: anything, nothing, or what the user has been shown and has agreed to.
    async fn consent(
        &self,
        session: &Session,
        desired: &DesiredStack,
        exists: bool,
        terminal: &Terminal,
    ) -> Result<Option<v1::Consent>, Error> {
        let (name, nothing) = (desired.name(), Some(v1::Consent::default()));
        if !exists || (self.yes && !desired.repairs() && !desired.reverts()) {
            // Should another `up` make the stack first, nothing of that may be destroyed.
            return Ok(nothing.filter(|_| !self.yes));
        }
        let (preview, _) =
            desired.preview((&session.client, &session.credentials), true, false).await?;
        let plan = ui::plan::Plan::of(&preview);
        // An operation that is joined keeps the consent with which it began.
        let Some(losses) = plan.losses().filter(|_| !preview.under_way && !self.yes) else {
            terminal.note(&if desired.reverts() { plan.lines() } else { plan.left() });
            return Ok(nothing.filter(|_| !self.yes));
        };
        if !terminal.can_ask() {
            terminal.note(&plan.lines());
            let way = if plan.exchanges() {
                "agree on a terminal, or apply a saved plan"
            } else {
                "give --yes to go on"
            };
            return Err(Error::Failed(format!(
                "this may {losses}, so stack {name} is left as it is; {way}"
            )));
        }
        consent::ask(terminal, &plan.lines(), &format!("This may {losses}."), name).await?;
        Ok(Some(plan.consent()))
    }

    async fn begin(
        &self,
        session: &Session,
        desired: &DesiredStack,
        exists: bool,
        consent: Option<v1::Consent>,
    ) -> Result<v1::Operation, Status> {
        let Session { client, credentials, .. } = session;
        if !exists {
            let request = v1::CreateStackRequest {
                request_id: request_id(),
                ..desired.create(client, credentials)
            };
            match client.call(request, Stub::create_stack).await {
                // Another `up` got there first.
                Err(status) if status.code() == Code::AlreadyExists => {}
                created => return Ok(created?.operation.unwrap_or_default()),
            }
        }
        let request = v1::UpdateStackRequest {
            join: true,
            consent,
            if_idle: self.if_idle || self.queue,
            request_id: request_id(),
            ..desired.update(client, credentials)
        };
        Ok(client.call(request, Stub::update_stack).await?.operation.unwrap_or_default())
    }
}

impl Wait {
    pub(super) fn check(&self, global: &Global) -> Result<(), Error> {
        if self.no_wait && global.server.is_none() {
            let why = "--no-wait needs --server: without one, this command does the work";
            return Err(Error::Input(why.into()));
        }
        Ok(())
    }

    /// Prints an operation that has been accepted, or follows it and prints the outputs.
    pub(super) async fn conclude(
        &self,
        session: &Session,
        operation: v1::Operation,
        global: &Global,
        terminal: &Terminal,
    ) -> Result<(), Error> {
        match self.no_wait {
            true => print_accepted(operation, global, terminal),
            false => wait_and_print(session, operation, global, terminal).await,
        }
    }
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
    let outputs = match succeeded {
        true => session.client.outputs(&outcome.stack.id).await,
        false => Ok(Vec::new()),
    };
    let outputs = match outputs {
        Err(status) if status.code() == Code::PermissionDenied => {
            terminal.warn(&format!("the outputs are not shown: {}", status.message()));
            Vec::new()
        }
        outputs => outputs?,
    };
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

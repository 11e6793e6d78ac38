//! What the commands that change a stack share: begin an operation, and wait for its end.
//!
//! With no `--server` the command is the whole deployment, so it runs a worker. That worker is
//! private: it works on this command's stack, and leaves any other in the database alone.

use std::cell::Cell;

use settle_api::{Api, encode_credentials};
use settle_proto::v1;
use settle_schema::{StackId, Store};
use settle_worker::{Role, Worker};

use super::{Client, embed, node};
use crate::{
    error::Error,
    node::IfMissing,
    options::{Global, values::is_secure},
    signals::Signals,
    sweep,
    ui::{Progress, Running, Terminal, state},
};

/// A client for changing a stack.
pub(crate) struct Session {
    pub(crate) client: Client,
    pub(crate) credentials: Option<v1::Credentials>,
    embedded: Option<(Api, Worker, Store)>,
    /// The stack whose operation it has followed.
    followed: Cell<Option<StackId>>,
    running: Running,
}

/// How an operation ended.
pub(crate) struct Outcome {
    /// The stack, settled.
    pub(crate) stack: v1::Stack,
    /// Why it was rolled back, if it was. The rollback has replaced the stack's own reason.
    pub(crate) rollback_cause: Option<String>,
    /// Whether its state is that of somebody else's later operation.
    pub(crate) superseded: bool,
    /// The events of the deleted resources whose objects were left in the cloud.
    pub(crate) abandoned: Vec<v1::Event>,
}

impl Session {
    /// Runs `work` in a session, and stops the worker however that ends.
    ///
    /// If a signal ends it, `advice` tells the user how to go on.
    pub(crate) async fn run(
        global: &Global,
        terminal: &Terminal,
        if_missing: IfMissing,
        advice: String,
        work: impl AsyncFnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let session = Self::open(global, terminal, if_missing).await?;
        let mut signals = Signals::catch()?;
        let outcome = tokio::select! {
            outcome = work(&session) => outcome,
            part = session.worker_died() => Err(Error::worker_died(part)),
            signal = signals.next() => {
                let status = if session.embedded.is_some() { "is paused" } else { "runs on" };
                let running = session.running.sentence();
                let advice = format!("interrupted; an operation that has begun {status}\n{running}{advice}");
                Err(Error::Interrupted { signal, advice })
            }
        };
        if let Some((api, worker, store)) = session.embedded {
            let clean_up = async {
                api.close().await;
                worker.shutdown().await;
                let own = session.followed.get();
                if let Err(error) = sweep::spawn_sweeps(&store, own, global, terminal).await {
                    terminal.warn(&error.to_string());
                }
            };
            signals.unless_signalled(clean_up).await;
        }
        outcome
    }

    async fn open(
        global: &Global,
        terminal: &Terminal,
        if_missing: IfMissing,
    ) -> Result<Self, Error> {
        let (followed, running) = Default::default();
        if let Some(url) = &global.server {
            let client = Client::remote(url, global, terminal).await?;
            let credentials = client.credentials(global)?;
            return Ok(Self { client, credentials, embedded: None, followed, running });
        }
        let node = node(global, if_missing).await?;
        let api = Api::new(node.engine.clone());
        let client = Client::new(embed(&api), global, terminal);
        let (credentials, store) = (client.credentials(global)?, node.engine.store().clone());
        let worker = node.start_worker(Role::Private).await?;
        Ok(Self { client, credentials, embedded: Some((api, worker, store)), followed, running })
    }

    async fn worker_died(&self) -> &'static str {
        match &self.embedded {
            Some((_, worker, _)) => worker.died().await,
            None => std::future::pending().await,
        }
    }

    /// With no server, runs the work that a call has started in a stack's tree without beginning an
    /// operation. A running operation is left to its own command or worker.
    pub(crate) async fn wait_for_tree(&self, mut stack: v1::Stack) -> Result<(), Error> {
        let Some((_, worker, _)) = &self.embedded else { return Ok(()) };
        while !stack.parent_id.is_empty() {
            stack = self.client.stack(&stack.parent_id).await?;
        }
        if let (true, Ok(root)) = (stack.settled, stack.id.parse()) {
            worker.serve_tree(root);
            self.client.watch(&stack.id, true, &mut String::new(), |_| Ok(())).await?;
        }
        Ok(())
    }

    /// Waits for the end of another's operation. With no server it helps, since that one's command may be dead.
    pub(crate) async fn wait_until_settled(&self, stack: &v1::Stack) -> Result<(), Error> {
        if let (Some((_, worker, _)), Ok(root)) = (&self.embedded, stack.id.parse()) {
            worker.serve_tree(root);
        }
        self.client.watch(&stack.id, false, &mut String::new(), |_| Ok(())).await
    }

    /// Shows an operation's progress until its stack is settled.
    pub(crate) async fn follow(&self, operation: v1::Operation) -> Result<Outcome, Error> {
        let v1::Operation { id, stack, mut cursor } = operation;
        let v1::Stack { id: stack_id, name, request_id, .. } = stack.unwrap_or_default();
        if let (Some((_, worker, _)), Ok(root)) = (&self.embedded, stack_id.parse()) {
            self.followed.set(Some(root));
            // An operation that was joined, not begun, has had nothing dispatched to this worker.
            worker.serve_tree(root);
        }
        let mut progress = Progress::new(&self.client.terminal, name, &self.running);
        let (mut cause, mut abandoned) = (None, Vec::new());
        loop {
            let show = |events: &[v1::Event]| {
                progress.show(events);
                let is_left = |it: &&v1::Event| {
                    it.abandons && state::status(&it.state) == v1::Status::Complete
                };
                abandoned.extend(events.iter().filter(is_left).cloned());
                if let Some(reason) = events.iter().rev().find_map(cause_of_rollback) {
                    cause = Some(reason.to_owned());
                }
                Ok(())
            };
            self.client.watch(&stack_id, true, &mut cursor, show).await?;
            let stack = self.client.stack(&stack_id).await?;
            // If it is not, another operation began just as the stream ended.
            if stack.settled {
                let rolled_back = state::action(&stack.state) == v1::Action::Rollback;
                let is_own_rollback = rolled_back && stack.request_id == request_id;
                let superseded = stack.operation_id != id && !is_own_rollback;
                return Ok(Outcome {
                    rollback_cause: cause.filter(|_| is_own_rollback),
                    superseded,
                    abandoned,
                    stack,
                });
            }
        }
    }
}

/// The reason, if this is the failure of the root stack in something other than a rollback.
fn cause_of_rollback(event: &v1::Event) -> Option<&str> {
    let state = event.state.as_ref()?;
    let is_root = event.resource_name.is_none() && event.stack_path.is_empty();
    let failed = state.status() == v1::Status::Failed && state.action() != v1::Action::Rollback;
    (is_root && failed).then_some(&state.reason)
}

impl Client {
    /// The cloud credentials to send, unless the token serves instead.
    ///
    /// A server would use its own in place of those that cannot be read, and so act in another
    /// project. Without one they get only a warning, since the stack may need no cloud.
    pub(crate) fn credentials(&self, global: &Global) -> Result<Option<v1::Credentials>, Error> {
        let problem = match (!self.has_token).then(|| global.credentials().transpose()).flatten() {
            None => return Ok(None),
            Some(Ok(found)) if global.server.as_ref().is_none_or(is_secure) => {
                return Ok(Some(encode_credentials(found)));
            }
            Some(Ok(_)) => "--server is neither https nor loopback".to_owned(),
            Some(Err(error)) if global.server.is_some() => {
                return Err(Error::Input(format!("cannot use your cloud credentials: {error}")));
            }
            Some(Err(error)) => error.to_string(),
        };
        self.terminal.warn(&format!("going on without your cloud credentials: {problem}"));
        Ok(None)
    }
}

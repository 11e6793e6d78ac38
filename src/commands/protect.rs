//! `settle protect` and `settle unprotect`.

use clap::Args;
use settle_proto::v1;

use crate::{
    client::{Client, Stub},
    error::Error,
    options::{Global, values},
    ui::{Terminal, json},
};

/// Guard a stack against deletion
#[derive(Args)]
pub(crate) struct Protect {
    /// The stack's name or id
    stack: String,
}

/// Let a stack be deleted again
#[derive(Args)]
pub(crate) struct Unprotect {
    /// The stack's name or id
    stack: String,

    /// Lift this resource's stored protection instead, where no update can drop its key
    #[arg(long, value_name = "PATH", value_parser = values::name)]
    resource: Option<String>,
}

impl Protect {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let request =
            v1::ProtectStackRequest { stack: self.stack, protect: true, ..Default::default() };
        send(request, global, terminal).await
    }
}

impl Unprotect {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let (stack, resource) = (self.stack, self.resource.unwrap_or_default());
        send(v1::ProtectStackRequest { stack, resource, ..Default::default() }, global, terminal)
            .await
    }
}

async fn send(
    request: v1::ProtectStackRequest,
    global: &Global,
    terminal: &Terminal,
) -> Result<(), Error> {
    let client = Client::open(global, terminal).await?;
    let request = v1::ProtectStackRequest { project: client.project(), ..request };
    let stack = client.call(request, Stub::protect_stack).await?.stack.unwrap_or_default();
    terminal.print_json_if(global.json, &json::stack(&stack))
}

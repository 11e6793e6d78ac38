//! `settle plan`, and what it shares with `up`: the stack that a command line asks for.

use std::{path::Path, time::Duration};

use clap::{Args, ValueEnum};
use settle_proto::v1::{self, Action};
use tonic::Status;

use crate::{
    client::{Client, Stub},
    error::Error,
    gather::{Folder, Sources},
    options::{Global, values},
    ui::{self, Terminal, state},
};

/// Show what `up` would create, update, replace and delete. It changes nothing
#[derive(Args)]
pub(crate) struct PlanCommand {
    #[command(flatten)]
    plan: Plan,

    /// Exit with 1 if anything would change
    #[arg(long)]
    exit_code: bool,

    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct Plan {
    /// The stack's name [default: the template's file name, without its extension]
    #[arg(long, value_parser = stack_name)]
    name: Option<String>,

    #[command(flatten)]
    sources: Sources,

    /// Compare with the cloud, so as to undo what was changed or deleted by hand
    #[arg(long)]
    repair: bool,
    /// Replace this resource whatever its properties are; in a nested stack, OUTER/INNER. Repeat it for more
    #[arg(long, value_name = "PATH", value_parser = values::name)]
    replace: Vec<String>,
    /// How long an operation may take, such as 90s or 2h [default: as before, and at first 1h]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    timeout: Option<Duration>,
}

/// The stack that a command line asks for.
pub(super) struct DesiredStack {
    pub(super) name: String,
    pub(super) folder: Folder,
    definition: v1::Definition,
    pub(super) repair: bool,
    replace: Vec<String>,
    timeout: Option<prost_types::Duration>,
}

impl PlanCommand {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let desired = self.plan.gather(global)?;
        let client = Client::open(global, terminal).await?;
        let credentials = client.credentials(global)?;
        let exists = desired.find(&client).await?.is_some();
        let preview = desired.preview(&client, &credentials, exists).await?;
        let plan = ui::plan::Plan::of(&preview);
        let printed = match self.format {
            _ if global.json => terminal.print_json(&plan.json()),
            Format::Text => terminal.print(&plan.lines()),
            Format::Markdown => terminal.print(&plan.markdown(&desired.name)),
        };
        if self.exit_code && !(exists && plan.is_empty()) {
            return Err(Error::Failed(format!("stack {} would change", desired.name)));
        }
        printed
    }
}

impl Plan {
    pub(super) fn gather(&self, global: &Global) -> Result<DesiredStack, Error> {
        let (definition, folder) = self.sources.gather()?;
        let name = self.name.clone().map_or_else(|| default_name(&self.sources.template), Ok)?;
        if global.server.is_none() {
            // Before the database is opened, so that a bad template does not even create one.
            settle_api::check_definition(&settle_openstack::catalog(), definition.clone())
                .map_err(|status| folder.explain(status))?;
        }
        let (repair, replace) = (self.repair, self.replace.clone());
        let timeout = self.timeout.and_then(|timeout| timeout.try_into().ok());
        Ok(DesiredStack { name, folder, definition, repair, replace, timeout })
    }
}

impl DesiredStack {
    /// The stack of this name, if it exists.
    pub(super) async fn find(&self, client: &Client) -> Result<Option<v1::Stack>, Status> {
        match (&self.name, client.find(&self.name).await?) {
            (name, Some(stack)) if state::action(&stack.state) == Action::Delete => {
                let state = state::name(&stack.state);
                Err(Status::failed_precondition(format!(
                    "stack {name} is {state}; run `settle down {name}` first"
                )))
            }
            (name, None) if !self.replace.is_empty() => {
                Err(Status::not_found(format!("there is no stack {name}, so nothing to replace")))
            }
            (_, found) => Ok(found),
        }
    }

    pub(super) fn create(
        &self,
        client: &Client,
        credentials: &Option<v1::Credentials>,
    ) -> v1::CreateStackRequest {
        v1::CreateStackRequest {
            project: client.project(),
            name: self.name.clone(),
            definition: Some(self.definition.clone()),
            credentials: credentials.clone(),
            timeout: self.timeout,
            ..Default::default()
        }
    }

    pub(super) fn update(
        &self,
        client: &Client,
        credentials: &Option<v1::Credentials>,
    ) -> v1::UpdateStackRequest {
        let v1::CreateStackRequest { project, name: stack, definition, credentials, .. } =
            self.create(client, credentials);
        v1::UpdateStackRequest {
            project,
            stack,
            definition,
            credentials,
            timeout: self.timeout,
            observe: self.repair,
            replace: self.replace.clone(),
            ..Default::default()
        }
    }

    pub(super) async fn preview(
        &self,
        client: &Client,
        credentials: &Option<v1::Credentials>,
        exists: bool,
    ) -> Result<v1::Preview, Error> {
        let preview = if exists {
            let request =
                v1::PreviewUpdateRequest { update: Some(self.update(client, credentials)) };
            client.call(request, Stub::preview_update).await.map(|answer| answer.preview)
        } else {
            let request =
                v1::PreviewCreateRequest { create: Some(self.create(client, credentials)) };
            client.call(request, Stub::preview_create).await.map(|answer| answer.preview)
        };
        Ok(preview.map_err(|status| self.folder.explain(status))?.unwrap_or_default())
    }
}

pub(super) fn stack_name(text: &str) -> Result<String, String> {
    let name = values::name(text)?;
    settle_converge::check_name(&name).map_err(|error| error.to_string())?;
    Ok(name)
}

/// The default name. The service would refuse a bad one too, but cannot know where it came from.
fn default_name(template: &Path) -> Result<String, Error> {
    let stem = template.file_stem().unwrap_or_default().to_string_lossy();
    if settle_converge::check_name(&stem).is_ok() {
        return Ok(stem.into_owned());
    }
    Err(Error::Input(format!(
        "the file's name, {stem:?}, cannot be a stack's; give one with --name"
    )))
}

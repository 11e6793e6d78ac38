//! The stack that a command line asks for, which `plan`, `up` and `revert` share.

use std::{path::Path, time::Duration};

use clap::{Args, builder::BoolishValueParser};
use settle_proto::v1::{self, Action};
use tonic::Status;

use crate::{
    client::{Client, Stub},
    error::Error,
    gather::{Folder, Sources},
    options::{Global, values},
    ui::{Terminal, state},
};

#[derive(Args)]
#[group(skip)]
pub(crate) struct StackOptions {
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

    /// Go back to the previous template if this one fails [default: as before, and at first no]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    rollback: Option<bool>,

    /// A tag. Repeat it for more, or give an empty one for none [default: as before]
    #[arg(long)]
    tag: Vec<String>,
}

pub(super) struct DesiredStack {
    /// Where its documents have come from, unless it goes back to a revision.
    folder: Option<Folder>,
    /// The update that gives a stack this state. A create is made from it.
    request: v1::UpdateStackRequest,
}

impl StackOptions {
    /// Reads the documents, and prints the warnings about them.
    pub(super) fn gather(
        &self,
        global: &Global,
        terminal: &Terminal,
    ) -> Result<DesiredStack, Error> {
        let (definition, folder) = self.sources.gather()?;
        let name = self.name.clone().map_or_else(|| default_name(&self.sources.template), Ok)?;
        let catalog = global.catalog().clone();
        folder.warn(&settle_api::definition_warnings(&catalog, definition.clone()), terminal);
        if global.server.is_none() {
            // Before the database is opened, so that a bad template does not even create one.
            settle_api::check_definition(&catalog, definition.clone())
                .map_err(|status| folder.explain(status))?;
        }
        let tags = self.tag.iter().filter(|tag| !tag.is_empty()).cloned();
        let request = v1::UpdateStackRequest {
            stack: name,
            definition: Some(definition),
            timeout: self.timeout.and_then(|timeout| timeout.try_into().ok()),
            observe: self.repair,
            replace: self.replace.clone(),
            rollback_on_failure: self.rollback,
            tags: (!self.tag.is_empty()).then(|| v1::Tags { values: tags.collect() }),
            ..Default::default()
        };
        Ok(DesiredStack { folder: Some(folder), request })
    }
}

impl DesiredStack {
    pub(super) fn revision(stack: String, revision: u64) -> Self {
        Self {
            folder: None,
            request: v1::UpdateStackRequest { stack, revision, ..Default::default() },
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.request.stack
    }

    pub(super) fn repairs(&self) -> bool {
        self.request.observe
    }

    pub(super) fn reverts(&self) -> bool {
        self.request.revision > 0
    }

    /// The service's answer as an error, with paths that the user can open.
    pub(super) fn explain(&self, status: Status) -> Error {
        match &self.folder {
            Some(folder) => folder.explain(status),
            None => status.into(),
        }
    }

    /// The stack of this name, if it exists.
    pub(super) async fn find(&self, client: &Client) -> Result<Option<v1::Stack>, Status> {
        let name = self.name();
        match client.stack(name).await {
            Ok(stack) if state::action(&stack.state) == Action::Delete => {
                let state = state::name(&stack.state);
                Err(Status::failed_precondition(format!(
                    "stack {name} is {state}; run `settle down {name}` first"
                )))
            }
            Err(status) if status.code() == tonic::Code::NotFound && !self.reverts() => {
                match self.request.replace.is_empty() {
                    true => Ok(None),
                    false => Err(Status::not_found(format!(
                        "there is no stack {name}, so nothing to replace"
                    ))),
                }
            }
            found => found.map(Some),
        }
    }

    pub(super) fn create(
        &self,
        client: &Client,
        credentials: &Option<v1::Credentials>,
    ) -> v1::CreateStackRequest {
        let update = self.update(client, credentials);
        v1::CreateStackRequest {
            project: update.project,
            name: update.stack,
            definition: update.definition,
            credentials: update.credentials,
            timeout: update.timeout,
            rollback_on_failure: update.rollback_on_failure.unwrap_or_default(),
            tags: update.tags.unwrap_or_default().values,
            ..Default::default()
        }
    }

    pub(super) fn update(
        &self,
        client: &Client,
        credentials: &Option<v1::Credentials>,
    ) -> v1::UpdateStackRequest {
        let (project, credentials) = (client.project(), credentials.clone());
        v1::UpdateStackRequest { project, credentials, ..self.request.clone() }
    }

    /// With `save`, the answer has the sealed plan too.
    pub(super) async fn preview(
        &self,
        (client, credentials): (&Client, &Option<v1::Credentials>),
        exists: bool,
        save: bool,
    ) -> Result<(v1::Preview, Vec<u8>), Error> {
        let answer = if exists {
            let request =
                v1::PreviewUpdateRequest { update: Some(self.update(client, credentials)), save };
            client.call(request, Stub::preview_update).await.map(|it| (it.preview, it.saved_plan))
        } else {
            let request =
                v1::PreviewCreateRequest { create: Some(self.create(client, credentials)), save };
            client.call(request, Stub::preview_create).await.map(|it| (it.preview, it.saved_plan))
        };
        let (preview, saved) = answer.map_err(|status| self.explain(status))?;
        Ok((preview.unwrap_or_default(), saved))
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

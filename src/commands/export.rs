//! `settle export`, `abandon` and `adopt`.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use settle_proto::v1;
use tonic::Code;

use super::outcome;
use crate::{
    client::{Client, Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::{Global, values},
    ui::Terminal,
};

/// Print all that an adoption needs, as JSON, with hidden values masked
#[derive(Args)]
pub(crate) struct Export {
    /// The stack's name or id
    stack: String,
}

/// Forget a stack, and leave its objects in the cloud
#[derive(Args)]
pub(crate) struct Abandon {
    /// The stack's name or id
    stack: String,

    /// A new file for the stack's export, in which nothing is masked
    export: PathBuf,
}

/// Make a stack of the objects that an export names, and wait
#[derive(Args)]
pub(crate) struct Adopt {
    /// The new stack's name
    #[arg(value_parser = super::desired::stack_name)]
    name: String,

    /// An export by Heat or by Settle
    export: PathBuf,

    /// A parameter's value, in place of the export's. Repeat it for others
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = values::Assignment)]
    parameter: Vec<(String, String)>,

    /// How long an operation may take, which Heat's export does not say [default: the export's, or 1h]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    timeout: Option<Duration>,

    /// Go back to the previous template if an update fails, which Heat's export does not say either
    #[arg(long)]
    rollback: bool,
}

/// The answers that say for certain that a request was not carried out.
const REFUSALS: [Code; 6] = [
    Code::Aborted,
    Code::FailedPrecondition,
    Code::InvalidArgument,
    Code::NotFound,
    Code::PermissionDenied,
    Code::Unauthenticated,
];

impl Export {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let client = Client::open(global, terminal).await?;
        let request = v1::ExportStackRequest { project: client.project(), stack: self.stack };
        let export = client.call(request, Stub::export_stack).await?.export.unwrap_or_default();
        terminal.print_json(&serde_json::from_str(&export.text).unwrap_or_default())
    }
}

impl Abandon {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let advice = format!("`settle down {}` ends an abandonment that has begun", self.stack);
        Session::run(global, terminal, IfMissing::Refuse, advice, async |session| {
            let client = &session.client;
            let (project, stack) = (client.project(), self.stack);
            // The masked export goes first, so that the ids are safe even if the answer is lost.
            let asked = v1::ExportStackRequest { project: project.clone(), stack: stack.clone() };
            let masked = client.call(asked, Stub::export_stack).await?.export.unwrap_or_default();
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            save(options.create_new(true), &self.export, &masked)?;

            let (credentials, request_id) = (session.credentials.clone(), request_id());
            let request = v1::AbandonStackRequest { project, stack, credentials, request_id };
            let answer = client.call(request, Stub::abandon_stack).await;
            if answer.as_ref().is_err_and(|status| REFUSALS.contains(&status.code())) {
                // Nothing has happened. The file would pass for a whole export, and make another try fail.
                fs::remove_file(&self.export).map_err(|error| unusable(&self.export, &error))?;
            }
            let answer = answer?;
            match answer.export {
                Some(whole) => save(File::options().truncate(true), &self.export, &whole)?,
                None => terminal.warn("the first answer was lost, so hidden values stay masked"),
            }
            outcome::wait_for_completion(session, answer.operation, global, terminal).await
        })
        .await
    }
}

impl Adopt {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let name = self.export.display().to_string();
        let bytes = fs::read(&self.export).map_err(|error| unusable(&self.export, &error))?;
        let text =
            settle_template::decode(&bytes).map_err(|error| unusable(&self.export, &error))?;
        let advice = outcome::advice(&self.name);
        Session::run(global, terminal, IfMissing::Create, advice, async |session| {
            let parameters = self.parameter.into_iter().collect();
            let request = v1::CreateStackRequest {
                project: session.client.project(),
                name: self.name,
                timeout: self.timeout.and_then(|timeout| timeout.try_into().ok()),
                rollback_on_failure: self.rollback,
                adopt: Some(v1::Document { name, text }),
                definition: Some(v1::Definition { parameters, ..Default::default() }),
                credentials: session.credentials.clone(),
                request_id: request_id(),
                ..Default::default()
            };
            let accepted = session.client.call(request, Stub::create_stack).await?;
            outcome::wait_for_completion(session, accepted.operation, global, terminal).await
        })
        .await
    }
}

fn save(options: &mut fs::OpenOptions, path: &Path, export: &v1::Document) -> Result<(), Error> {
    let written = options.write(true).open(path).and_then(|mut file| {
        file.write_all(export.text.as_bytes())?;
        file.sync_all()
    });
    written.map_err(|error| unusable(path, &error))
}

fn unusable(path: &Path, error: &dyn std::error::Error) -> Error {
    Error::Input(format!("{}: {error}", path.display()))
}

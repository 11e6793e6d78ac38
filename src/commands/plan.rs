//! `settle plan` and `settle apply`, and the file that leads from one to the other.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};
use settle_proto::v1;

use super::{desired::StackOptions, up};
use crate::{
    client::{Client, Session, Stub, request_id},
    error::Error,
    node::IfMissing,
    options::Global,
    ui::{self, Terminal, state},
};

/// Show what `up` would create, update, replace and delete. It changes nothing
#[derive(Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    stack: StackOptions,

    /// Save the plan with all its inputs, encrypted, for `settle apply`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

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

/// Carry out a saved plan without a question, unless the stack has changed since
#[derive(Args)]
pub(crate) struct Apply {
    /// What `settle plan --out` has written
    file: PathBuf,

    #[command(flatten)]
    wait: up::Wait,
}

impl Plan {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        if let Some(path) = self.out.as_ref().filter(|it| it.is_file()) {
            remove_earlier(path)?;
        }
        let desired = self.stack.gather(global, terminal)?;
        // Only the database that is to apply it can seal it.
        let if_missing = if self.out.is_some() { IfMissing::Create } else { IfMissing::Refuse };
        let client = Client::open_or_create(global, terminal, if_missing).await?;
        let credentials = client.credentials(global)?;
        let exists = desired.find(&client).await?.is_some();
        let (preview, sealed) =
            desired.preview((&client, &credentials), exists, self.out.is_some()).await?;
        let plan = ui::plan::Plan::of(&preview);
        if let Some(path) = &self.out {
            let file = json!({
                "settle_plan": FORMAT,
                "stack": desired.name(),
                "plan": plan.json(),
                "request_id": request_id(),
                "sealed": BASE64_STANDARD.encode(sealed),
            });
            write(path, &format!("{file:#}\n")).map_err(|error| {
                Error::Input(format!("cannot write {}: {error}", path.display()))
            })?;
        }
        let printed = match self.format {
            _ if global.json => terminal.print_json(&plan.json()),
            Format::Text => terminal.print(&plan.lines()),
            Format::Markdown => terminal.print(&plan.markdown(desired.name())),
        };
        if self.exit_code && !(exists && plan.is_empty()) {
            return Err(Error::Failed(format!("stack {} would change", desired.name())));
        }
        printed
    }
}

impl Apply {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        self.wait.check(global)?;
        let SavedPlan { stack: name, request_id, sealed } = read(&self.file)?;
        Session::run(global, terminal, IfMissing::Refuse, up::advice(&name), async |session| {
            let (client, credentials) = (&session.client, session.credentials.clone());
            let before = client.find(&name).await?;
            // The id is the same each time, so a command that was killed takes its operation up again.
            let request = v1::ApplyPlanRequest {
                project: client.project(),
                saved_plan: sealed,
                credentials,
                request_id: request_id.clone(),
            };
            if let Some(stack) = before.filter(|it| it.settled && it.request_id == request_id) {
                let state = state::name(&stack.state);
                return Err(Error::Failed(format!(
                    "this plan has been applied, and stack {name} is {state}"
                )));
            }
            let operation =
                client.call(request, Stub::apply_plan).await?.operation.unwrap_or_default();
            if operation.stack.as_ref().is_some_and(|it| it.request_id != request_id) {
                return Err(Error::Failed(format!(
                    "this plan has been applied, and stack {name} has changed since"
                )));
            }
            self.wait.conclude(session, operation, global, terminal).await
        })
        .await
    }
}

/// The version of the file.
const FORMAT: u64 = 2;

/// What `apply` needs of the file. The plan in it is only for reading.
struct SavedPlan {
    stack: String,
    request_id: String,
    sealed: Vec<u8>,
}

fn read(path: &Path) -> Result<SavedPlan, Error> {
    let bytes = fs::read(path)
        .map_err(|error| Error::Input(format!("cannot read {}: {error}", path.display())))?;
    let parse = || {
        let file: Value = serde_json::from_str(&settle_template::decode(&bytes).ok()?).ok()?;
        let text = |key| {
            file.get(key).filter(|_| file["settle_plan"] == FORMAT)?.as_str().map(str::to_owned)
        };
        let sealed = BASE64_STANDARD.decode(text("sealed")?).ok()?;
        Some(SavedPlan { stack: text("stack")?, request_id: text("request_id")?, sealed })
    };
    parse().ok_or_else(|| {
        Error::Input(format!(
            "{} is not a saved plan; `settle plan --out FILE` writes one",
            path.display()
        ))
    })
}

/// Should this plan fail, a pipeline must not go on to apply an earlier one.
fn remove_earlier(path: &Path) -> Result<(), Error> {
    let (shown, is_empty) = (path.display(), fs::metadata(path).is_ok_and(|it| it.len() == 0));
    if read(path).is_err() && !is_empty {
        return Err(Error::Input(format!("{shown} is not a saved plan, so it is left as it is")));
    }
    fs::remove_file(path).map_err(|error| Error::Input(format!("cannot write {shown}: {error}")))
}

/// Writes all of it or nothing.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

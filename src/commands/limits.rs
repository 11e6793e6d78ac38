//! `settle limits`.

use clap::Args;
use serde_json::json;
use settle_converge::Limit;
use settle_schema::Options;

use crate::{
    error::Error,
    node::{self, IfMissing},
    options::Global,
    ui::{Terminal, views},
};

/// Show or set how much a project may have
#[derive(Args)]
pub(crate) struct Limits {
    /// What to set first. A value is a number, `none` for no limit, or `default`
    #[arg(value_name = "LIMIT=VALUE", value_parser = change)]
    changes: Vec<Change>,

    /// Those of every project that has none of its own, and not those of --project
    #[arg(long)]
    every_project: bool,
}

#[derive(Clone)]
enum Change {
    Set(Limit, Option<u64>),
    Reset(Limit),
}

fn change(text: &str) -> Result<Change, String> {
    let (name, value) = text.split_once('=').ok_or("write it as in stacks=500")?;
    let unknown = || format!("the limits are {}", Limit::ALL.map(Limit::name).join(", "));
    let limit = Limit::ALL.into_iter().find(|it| it.name() == name).ok_or_else(unknown)?;
    Ok(match (value, value.parse()) {
        ("default", _) => Change::Reset(limit),
        ("none", _) => Change::Set(limit, None),
        (_, Ok(0)) if matches!(limit, Limit::RequestsPerSecond) => {
            return Err("a rate is at least 1; write `none` for no limit".into());
        }
        (_, Ok(most)) => Change::Set(limit, Some(most)),
        (_, Err(_)) => return Err("a value is a whole number, `none` or `default`".into()),
    })
}

impl Limits {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        global.refuse_server("limits")?;
        let project = match (global.project.as_deref(), self.every_project) {
            (Some(project), false) => Some(project),
            (None, true) => None,
            _ => return Err(Error::Input("give either --project or --every-project".into())),
        };
        let store = node::store(global, IfMissing::Refuse, Options::default()).await?;
        if let Some(project) = project
            && store.count_roots(project).await? == 0
        {
            terminal.warn(
                "that project has no stacks; those made without --server or --project belong to \"default\"",
            );
        }
        let mut both = store.limits(project.unwrap_or_default()).await?;
        let settings = &mut both[usize::from(project.is_none())..];
        for change in &self.changes {
            match *change {
                Change::Set(limit, most) => settings[0].insert(limit.name().to_owned(), most),
                Change::Reset(limit) => settings[0].remove(limit.name()),
            };
        }
        if !self.changes.is_empty() {
            store.set_limits(project, &settings[0]).await?;
        }
        let all = Limit::ALL.map(|limit| {
            let source = match settings.iter().position(|set| set.contains_key(limit.name())) {
                Some(0) if project.is_some() => "this project",
                Some(_) => "every project",
                None => "built in",
            };
            (limit.name(), limit.under(settings), source)
        });
        if global.json {
            let one =
                |(name, most, source)| json!({"limit": name, "value": most, "source": source});
            return terminal.print_json(&all.into_iter().map(one).collect());
        }
        let rows = all.into_iter().map(|(name, most, source)| {
            [name.to_owned(), most.map_or("none".into(), |it| it.to_string()), source.to_owned()]
        });
        terminal.print(&views::table(["LIMIT", "VALUE", "SOURCE"], rows))
    }
}

//! Reading Heat's database, for an import. Nothing here writes to it.
//!
//! A tree is read in one read-only transaction, so it is whole even if Heat still runs. What Heat
//! has encrypted is decrypted here.

mod cipher;
mod reader;
mod rows;
mod tree;

use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;

use crate::db::Target;
use crate::error::{Error, Result};
use cipher::Cipher;
use reader::{Filter, Reader};
pub use rows::{Config, Deployment, Event, Login, Resource, Root, Snapshot, Stack, Template};
pub use tree::Tree;

/// Alembic's revisions, oldest first.
const REVISIONS: [&str; 4] = ["c6214ca60943", "d2db381e3324", "88be64598c0f", "97b2a986f922"];
/// The last version before Alembic, whose tables are those of the first revision.
const LAST_BEFORE_ALEMBIC: i64 = 86;
/// Where `resource_snapshot` and `snapshot.action` come, among the revisions.
const WITH_RESOURCE_SNAPSHOTS: usize = 2;
const WITH_SNAPSHOT_ACTIONS: usize = 3;

/// Heat's database.
pub struct Database {
    reader: Reader,
    cipher: Cipher,
    /// Its place among the revisions.
    revision: usize,
}

/// The configs and deployments that clients have made, and that belong to no stack.
#[derive(Default)]
pub struct Software {
    /// The configs.
    pub configs: Vec<Config>,
    /// The deployments.
    pub deployments: Vec<Deployment>,
}

impl Database {
    /// Opens it at a URL of the form that a [`Store`](crate::Store) takes. `key` is Heat's
    /// `auth_encryption_key`.
    pub fn open<'a>(url: &'a str, key: &'a str) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let mut reader = Reader::new(Target::parse(url)?);
            let revision = revision(&mut reader).await?;
            Ok(Self { reader, cipher: Cipher::new(key), revision })
        })
    }

    /// The hosts of the engines that Heat itself would call up, and how long it would go on doing so.
    pub fn live_engines(&mut self) -> BoxFuture<'_, Result<(Vec<String>, Duration)>> {
        Box::pin(async move {
            let engines: Vec<rows::Engine> = self.reader.select(Filter::Live).await?;
            let (mut hosts, mut longest) = (Vec::new(), Duration::ZERO);
            for engine in engines {
                let silence = Duration::from_secs(2 * engine.report_interval);
                let until = engine.updated_at.or(engine.created_at).map(|it| it + silence);
                if let Some(Ok(left)) =
                    until.map(|it| SystemTime::from(it).duration_since(SystemTime::now()))
                {
                    hosts.extend((!hosts.contains(&engine.host)).then_some(engine.host));
                    longest = longest.max(left);
                }
            }
            Ok((hosts, longest))
        })
    }

    /// The root stacks that are not deleted, oldest first.
    pub fn roots(&mut self) -> BoxFuture<'_, Result<Vec<Root>>> {
        Box::pin(async move {
            let mut roots: Vec<Root> = self.reader.select(Filter::Roots).await?;
            roots.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
            Ok(roots)
        })
    }

    /// The ids of the configs and of the deployments that belong to no stack, each with its project.
    pub fn loose_software(&mut self) -> BoxFuture<'_, Result<Vec<(String, String)>>> {
        Box::pin(async move {
            let configs: Vec<rows::LooseConfig> = self.reader.select(Filter::LooseConfigs).await?;
            let deployments: Vec<rows::LooseDeployment> =
                self.reader.select(Filter::LooseDeployments).await?;
            let configs = configs.into_iter().map(|it| (it.tenant, it.id));
            Ok(configs.chain(deployments.into_iter().map(|it| (it.tenant, it.id))).collect())
        })
    }

    /// The configs and the deployments that have these ids.
    pub fn software<'a>(&'a mut self, ids: &'a [String]) -> BoxFuture<'a, Result<Software>> {
        Box::pin(async move {
            let configs = self.reader.among("id", ids).await?;
            Ok(Software { configs, deployments: self.reader.among("id", ids).await? })
        })
    }
}

async fn revision(reader: &mut Reader) -> Result<usize> {
    reader.connect().await?;
    let unsupported = |found: String| {
        Error::Heat(format!(
            "Heat's database has {found}, which this release cannot read. It reads version \
             {LAST_BEFORE_ALEMBIC} and the revisions {}",
            REVISIONS.join(", ")
        ))
    };
    if let Ok(Some(found)) =
        reader.select::<rows::Revision>(Filter::All).await.map(|mut rows| rows.pop())
    {
        let known = REVISIONS.iter().position(|it| *it == found.version_num);
        return known.ok_or_else(|| unsupported(format!("the revision {}", found.version_num)));
    }
    match reader.select::<rows::Version>(Filter::All).await.map(|mut rows| rows.pop()) {
        Ok(Some(found)) if found.version == LAST_BEFORE_ALEMBIC => Ok(0),
        Ok(Some(found)) => Err(unsupported(format!("the version {}", found.version))),
        Err(error) if error.is_transient() => Err(error),
        _ => Err(Error::Heat("the database is not Heat's: it has no table of versions".into())),
    }
}

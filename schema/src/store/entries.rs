//! Finding entries, and the settings that the processes of a deployment share.

use diesel::{
    QueryDsl,
    sql_types::{BigInt, Binary, Text},
};
use futures::future::BoxFuture;

use super::{
    Store, at_most,
    records::{self, bytes, search_key},
};
use crate::{
    Entry, EntryId, EntryKind, StackId,
    db::retry,
    error::Result,
    sql::{
        Select,
        compose::Composed,
        sets::{self, Mode, Row},
        tables::settings,
    },
};

const PUBLIC_URL: &str = "public_url";
const LISTEN_URL: &str = "listen_url";

/// Asks for entries of one kind, newest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryQuery {
    /// The project, or `None` for all projects.
    pub project: Option<String>,
    /// Their kind.
    pub kind: EntryKind,
    /// Only the one with this id.
    pub id: Option<EntryId>,
    /// Only those about this server or handle.
    pub subject: Option<String>,
    /// Only those of this tree.
    pub root: Option<StackId>,
    /// Only those with a lower id.
    pub before: Option<EntryId>,
    /// The most to give, or `None` for all.
    pub limit: Option<usize>,
}

impl EntryQuery {
    /// Every entry of this kind in a project, or in all.
    pub fn new(project: Option<&str>, kind: EntryKind) -> Self {
        let project = project.map(str::to_owned);
        Self { project, kind, id: None, subject: None, root: None, before: None, limit: None }
    }

    /// Only those about this server or handle.
    pub fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }
}

impl Store {
    /// A page of entries.
    pub fn entries<'a>(&'a self, query: &'a EntryQuery) -> BoxFuture<'a, Result<Vec<Entry>>> {
        Box::pin(async move {
            let mut sql =
                Composed::<(Binary, Binary)>::new("SELECT id, body FROM entries WHERE kind = ");
            sql.value::<Text>(query.kind.as_str())
                .among::<Binary>(" AND project", query.project.as_deref().map(search_key), "")
                .among::<Binary>(" AND id", query.id.map(|id| bytes(id.0)), "")
                .among::<Binary>(" AND subject", query.subject.as_deref().map(search_key), "")
                .among::<Binary>(" AND root", query.root.map(|id| bytes(id.0)), "");
            if let Some(before) = query.before {
                sql.sql(" AND id < ").value::<Binary>(bytes(before.0));
            }
            sql.sql(" ORDER BY id DESC LIMIT ")
                .value::<BigInt>(at_most(query.limit.unwrap_or(usize::MAX)));
            let rows = self.readers.rows(Select::new(sql)).await?;
            rows.into_iter().map(|row| records::open(&self.keyring, row)).collect()
        })
    }

    /// The address at which guests reach the API: the latest that an operator gave, or else the
    /// latest at which it was served.
    pub fn public_url(&self) -> BoxFuture<'_, Result<Option<String>>> {
        Box::pin(async move {
            let query = Select::new(settings::table.select((settings::name, settings::value)));
            let all = self.readers.rows::<_, (String, Vec<u8>)>(query).await?;
            let setting = |name| all.iter().find(|row| row.0 == name);
            let found = setting(PUBLIC_URL).or_else(|| setting(LISTEN_URL));
            Ok(found.map(|(_, url)| String::from_utf8_lossy(url).into_owned()))
        })
    }

    /// Records the address that an operator gives for guests.
    pub async fn set_public_url(&self, url: &str) -> Result<()> {
        self.set(PUBLIC_URL, url).await
    }

    /// Records an address at which the API is served.
    pub async fn set_listen_url(&self, url: &str) -> Result<()> {
        self.set(LISTEN_URL, url).await
    }

    async fn set(&self, name: &'static str, value: &str) -> Result<()> {
        retry(|| async {
            let value = value.as_bytes().to_vec();
            let row = Row::default().fixed(settings::name, name).set(settings::value, value);
            let write = sets::write("settings", Mode::Upsert, vec![row]);
            self.writers.session().await?.execute(vec![write]).await.map(drop)
        })
        .await
    }
}

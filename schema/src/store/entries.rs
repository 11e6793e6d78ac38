//! Finding entries.

use diesel::{
    ExpressionMethods, QueryDsl,
    sql_types::{BigInt, Binary, Text},
};
use futures::future::BoxFuture;

use super::{
    Store, at_most, only,
    records::{self, bytes, search_key},
};
use crate::{
    Entry, EntryId, EntryKind, StackId,
    error::Result,
    sql::{Select, Statement, compose::Composed, sets::among, tables::entries},
};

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

    /// The oldest notifications that are still to be sent.
    pub fn notifications(&self, limit: usize) -> BoxFuture<'_, Result<Vec<Entry>>> {
        let kind = entries::kind.eq(EntryKind::Notification.as_str());
        let unsent = entries::table.filter(entries::project.eq(Vec::<u8>::new())).filter(kind);
        let oldest = unsent.order(entries::id).limit(at_most(limit));
        Box::pin(async move {
            let query = Select::new(oldest.select((entries::id, entries::body)));
            let rows = self.readers.rows(query).await?;
            rows.into_iter().map(|row| records::open(&self.keyring, row)).collect()
        })
    }

    /// Removes notifications that have been sent. No transaction reads one, so this takes no lock.
    pub fn remove_notifications(&self, sent: &[EntryId]) -> BoxFuture<'_, Result<()>> {
        let sent = among(entries::id, sent.iter().map(|id| bytes(id.0)).collect());
        let deletes = sent.map(|it| Statement::new(diesel::delete(entries::table.filter(it))));
        let deletes = Vec::from_iter(deletes);
        Box::pin(async move { self.writers.session().await?.execute(deletes).await.map(drop) })
    }

    /// How many entries of this kind a tree has.
    pub fn count_entries(&self, root: StackId, kind: EntryKind) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            let of_tree = entries::table.filter(entries::root.eq(bytes(root.0)));
            let query = Select::new(of_tree.filter(entries::kind.eq(kind.as_str())).count());
            only(self.readers.rows(query).await?).map(i64::unsigned_abs)
        })
    }
}

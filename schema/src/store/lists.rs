//! Listings, in pages that begin at a key, so that a late page costs what the first does.
//!
//! A query for one stack names only the stack, and its rows are checked against the tree
//! afterwards. Given both, a planner without statistics would walk the whole tree's index.

use diesel::{ExpressionMethods, QueryDsl, sql_types::Binary};
use serde::de::DeserializeOwned;

use super::{
    Store, at_most,
    records::{self, Record, bytes, event_id},
};
use crate::{
    Event, Position, Resource, ResourceId, Stack, StackId,
    error::Result,
    sql::{
        Select,
        tables::{events, resources, stacks},
    },
};

/// Asks for a project's stacks, newest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackQuery {
    /// The project.
    pub project: String,
    /// Whether to include nested stacks.
    pub nested: bool,
    /// Whether to include deleted stacks.
    pub deleted: bool,
    /// Only stacks with a lower id.
    pub before: Option<StackId>,
    /// The most to give.
    pub limit: usize,
}

/// Asks for a tree's resources, current or not, by id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceQuery {
    /// The tree.
    pub root: StackId,
    /// Only those of this stack.
    pub stack: Option<StackId>,
    /// Only those with a higher id.
    pub after: Option<ResourceId>,
    /// The most to give.
    pub limit: usize,
}

/// Asks for a tree's events, by position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventQuery {
    /// The tree.
    pub root: StackId,
    /// Only those of this stack.
    pub stack: Option<StackId>,
    /// Only those with a higher position.
    pub after: Option<Position>,
    /// Only those with a lower position.
    pub before: Option<Position>,
    /// Whether to begin with the highest position.
    pub newest_first: bool,
    /// The most to give.
    pub limit: usize,
}

/// Makes a [`Select`] of a query, narrowed by those of the conditions that apply. Each choice is a
/// statement of its own, because a planner cannot use an index for a condition that may be void.
macro_rules! select {
    ($query:expr) => {
        Select::new($query)
    };
    ($query:expr, $condition:expr $(, $others:expr)*) => {
        match $condition {
            Some(condition) => select!($query.filter(condition) $(, $others)*),
            None => select!($query $(, $others)*),
        }
    };
}
pub(super) use select;

impl Store {
    /// The project's stack of this name that is not deleted. A root comes before a nested stack.
    pub async fn stack_named(&self, project: &str, name: &str) -> Result<Option<Stack>> {
        let query = stacks::table
            .filter(stacks::project.eq(records::probe(project)))
            .filter(stacks::name.eq(records::probe(name)))
            .filter(stacks::deleted_at.is_null())
            .order((stacks::depth, stacks::id.desc()))
            .limit(1)
            .select((stacks::id, stacks::body));
        Ok(self.list(Select::new(query)).await?.pop())
    }

    /// A page of stacks.
    pub async fn stacks(&self, query: &StackQuery) -> Result<Vec<Stack>> {
        let above_all = || vec![0xff; 17];
        let page = stacks::table
            .filter(stacks::project.eq(records::probe(&query.project)))
            .filter(stacks::id.lt(query.before.map_or_else(above_all, |id| bytes(id.0))))
            .order(stacks::id.desc())
            .limit(at_most(query.limit))
            .select((stacks::id, stacks::body));
        let roots = (!query.nested).then(|| stacks::depth.eq(0_i64));
        let live = (!query.deleted).then(|| stacks::deleted_at.is_null());
        self.list(select!(page, roots, live)).await
    }

    /// A page of resources.
    pub async fn resources(&self, query: &ResourceQuery) -> Result<Vec<Resource>> {
        let page = resources::table
            .filter(resources::id.gt(query.after.map_or_else(Vec::new, |id| bytes(id.0))))
            .order(resources::id)
            .limit(at_most(query.limit))
            .select((resources::id, resources::body));
        let page = match query.stack {
            Some(stack) => Select::new(page.filter(resources::stack.eq(bytes(stack.0)))),
            None => Select::new(page.filter(resources::root.eq(bytes(query.root.0)))),
        };
        let mut found: Vec<Resource> = self.list(page).await?;
        found.retain(|resource| resource.root == query.root);
        Ok(found)
    }

    /// A page of events.
    pub async fn events(&self, query: &EventQuery) -> Result<Vec<Event>> {
        let root = bytes(query.root.0);
        let page = events::table
            .filter(events::position.gt(query.after.map_or(i64::MIN, |position| position.0)))
            .filter(events::position.lt(query.before.map_or(i64::MAX, |position| position.0)))
            .limit(at_most(query.limit))
            .select((events::root, events::position, events::body));
        let of_stack = query.stack.map(|stack| events::stack.eq(bytes(stack.0)));
        let of_tree = events::root.eq(root.clone());
        let (forwards, backwards) = (events::position, events::position.desc());
        let page = match (of_stack, query.newest_first) {
            (Some(of_stack), true) => Select::new(page.filter(of_stack).order(backwards)),
            (Some(of_stack), false) => Select::new(page.filter(of_stack).order(forwards)),
            (None, true) => Select::new(page.filter(of_tree).order(backwards)),
            (None, false) => Select::new(page.filter(of_tree).order(forwards)),
        };
        let rows: Vec<(Vec<u8>, i64, Vec<u8>)> = self.readers.rows(page).await?;
        let open = |(_, at, body)| records::open(&self.keyring, (event_id(query.root, at), body));
        rows.into_iter().filter(|row| row.0 == root).map(open).collect()
    }

    async fn list<R: Record + DeserializeOwned>(
        &self,
        query: Select<(Binary, Binary)>,
    ) -> Result<Vec<R>> {
        let rows = self.readers.rows(query).await?;
        rows.into_iter().map(|row| records::open(&self.keyring, row)).collect()
    }
}

//! Listings, in pages that begin at a key, so that a late page costs what the first does.
//!
//! A query for one stack names only the stack, and its rows are checked against the tree
//! afterwards. Given both, a planner without statistics would walk the whole tree's index.

use std::collections::BTreeSet;

use diesel::{
    ExpressionMethods, QueryDsl,
    sql_types::{BigInt, Binary, Text},
};
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{
    Store, at_most, only,
    records::{self, Record, bytes, event_id},
};
use crate::{
    Action, Event, Phase, Position, Resource, ResourceId, Stack, StackId,
    error::Result,
    sql::{
        Select,
        compose::Composed,
        tables::{events, resources, stacks},
    },
};

/// Asks for stacks. A list that is empty filters nothing; any other is met by any of its values,
/// unless it says otherwise. The default is every root that is not deleted, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackQuery {
    /// The project, or `None` for all projects.
    pub project: Option<String>,
    /// Whether to include nested stacks.
    pub nested: bool,
    /// Whether to include deleted stacks.
    pub deleted: bool,
    /// Only those with these ids.
    pub ids: Vec<StackId>,
    /// Only those with these names.
    pub names: Vec<String>,
    /// Only those whose latest operation is of these kinds.
    pub actions: Vec<Action>,
    /// Only those whose latest operation has come this far.
    pub phases: Vec<Phase>,
    /// Only those directly within these stacks. It takes `nested` to find any.
    pub parents: Vec<StackId>,
    /// Only those that these users created.
    pub owners: Vec<String>,
    /// Only those that have all these tags.
    pub tags: Vec<String>,
    /// Only those that have any of these tags.
    pub tags_any: Vec<String>,
    /// Not those that have all these tags.
    pub not_tags: Vec<String>,
    /// Not those that have any of these tags. Hidden tags belong here.
    pub not_tags_any: Vec<String>,
    /// What to sort by, most significant first. The id, which grows with time, breaks ties.
    pub sort: Vec<StackKey>,
    /// Whether the lowest comes first.
    pub ascending: bool,
    /// Only those that follow this stack in that order. With `sort`, none follows an unknown one.
    pub marker: Option<StackId>,
    /// The most to give, or `None` for all.
    pub limit: Option<usize>,
}

/// What stacks can be sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackKey {
    /// The bytes of the name.
    Name,
    /// The phase of the latest operation, as Heat spells it.
    Phase,
    /// The time of creation.
    CreatedAt,
    /// The time of the latest update. A stack that has had none is lowest.
    UpdatedAt,
}

impl StackQuery {
    /// Starts a query, and ends it with the conditions that make up the whole listing.
    fn matching<ST>(&self, select: &'static str) -> Composed<ST> {
        const TAGGED: &str =
            " AND EXISTS (SELECT 1 FROM stack_tags WHERE stack = stacks.id AND tag";
        const UNTAGGED: &str =
            " AND NOT EXISTS (SELECT 1 FROM stack_tags WHERE stack = stacks.id AND tag";
        const COUNT: &str = " AND (SELECT COUNT(*) FROM stack_tags WHERE stack = stacks.id AND tag";
        let ids = |ids: &[StackId]| ids.iter().map(|id| bytes(id.0)).collect::<Vec<_>>();
        let texts = |texts: &[String]| -> BTreeSet<_> {
            texts.iter().map(|text| records::search_key(text)).collect()
        };

        let mut sql = Composed::new(select);
        sql.sql(" FROM stacks WHERE 1 = 1")
            .among::<Binary>(" AND project", texts(self.project.as_slice()), "")
            .sql(if self.nested { " AND depth >= 0" } else { " AND depth = 0" })
            .sql(if self.deleted { "" } else { " AND deleted_at IS NULL" })
            .among::<Binary>(" AND id", ids(&self.ids), "")
            .among::<Binary>(" AND name", texts(&self.names), "")
            .among::<Text>(" AND action", self.actions.iter().map(|it| it.as_str()), "")
            .among::<Text>(" AND status", self.phases.iter().map(|it| it.as_str()), "")
            .among::<Binary>(" AND parent", ids(&self.parents), "")
            .among::<Binary>(" AND owner", texts(&self.owners), "")
            .among::<Binary>(TAGGED, texts(&self.tags_any), ")")
            .among::<Binary>(UNTAGGED, texts(&self.not_tags_any), ")");
        for (tags, comparison) in [(texts(&self.tags), ") = "), (texts(&self.not_tags), ") < ")] {
            if !tags.is_empty() {
                let count = at_most(tags.len());
                sql.among::<Binary>(COUNT, tags, comparison).value::<BigInt>(count);
            }
        }
        sql
    }

    pub(super) fn page<ST>(&self, select: &'static str) -> Composed<ST> {
        let mut keys = Vec::new();
        for key in &self.sort {
            let column = match key {
                StackKey::Name => "name",
                StackKey::Phase => "status",
                StackKey::CreatedAt => "created_at",
                StackKey::UpdatedAt => "COALESCE(updated_at, -1)",
            };
            if !keys.contains(&column) {
                keys.push(column);
            }
        }
        keys.push("id");
        let (beyond, direction) = if self.ascending { (" > ", "") } else { (" < ", " DESC") };

        let mut sql = self.matching(select);
        match self.marker.map(|id| bytes(id.0)) {
            None => &mut sql,
            Some(marker) if self.sort.is_empty() => {
                sql.sql(" AND id").sql(beyond).value::<Binary>(marker)
            }
            // Another project's stack must not be a marker: the page would reveal how its name
            // sorts.
            Some(marker) => (sql.sql(" AND (").each(&keys, "").sql(")").sql(beyond))
                .sql("(SELECT ")
                .each(&keys, "")
                .sql(" FROM stacks marker WHERE id = ")
                .value::<Binary>(marker)
                .among::<Binary>(
                    " AND project",
                    self.project.as_deref().map(records::search_key),
                    "",
                )
                .sql(")"),
        }
        .sql(" ORDER BY ")
        .each(&keys, direction)
        .sql(" LIMIT ")
        .value::<BigInt>(at_most(self.limit.unwrap_or(usize::MAX)));
        sql
    }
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
    pub fn stack_named<'a>(
        &'a self,
        project: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Stack>>> {
        if_simulated!(self.stack_named(project, name));
        Box::pin(async move {
            let query = stacks::table
                .filter(stacks::project.eq(records::search_key(project)))
                .filter(stacks::name.eq(records::search_key(name)))
                .filter(stacks::deleted_at.is_null())
                .filter(stacks::depth.ge(0))
                .order((stacks::depth, stacks::id.desc()))
                .limit(1)
                .select((stacks::id, stacks::body));
            Ok(self.list(Select::new(query)).await?.pop())
        })
    }

    /// How many stacks there are on all pages together.
    pub fn count_stacks<'a>(&'a self, query: &'a StackQuery) -> BoxFuture<'a, Result<u64>> {
        Box::pin(async move {
            let count = Select::new(query.matching::<BigInt>("SELECT COUNT(*)"));
            only(self.readers.rows(count).await?).map(i64::unsigned_abs)
        })
    }

    /// How many root stacks a project has that are not deleted. It reads only an index.
    pub fn count_roots<'a>(&'a self, project: &'a str) -> BoxFuture<'a, Result<u64>> {
        Box::pin(async move {
            let own = stacks::table.filter(stacks::project.eq(records::search_key(project)));
            let query = Select::new(own.filter(stacks::live_name.gt(Vec::<u8>::new())).count());
            only(self.readers.rows(query).await?).map(i64::unsigned_abs)
        })
    }

    /// A page of all a tree's stacks, by id.
    pub fn stacks_of_tree(
        &self,
        root: StackId,
        after: Option<StackId>,
        limit: usize,
    ) -> BoxFuture<'_, Result<Vec<Stack>>> {
        let page = stacks::table
            .filter(stacks::root.eq(bytes(root.0)))
            .filter(stacks::id.gt(after.map_or_else(Vec::new, |id| bytes(id.0))))
            .order(stacks::id)
            .limit(at_most(limit))
            .select((stacks::id, stacks::body));
        Box::pin(self.list(Select::new(page)))
    }

    /// A page of resources.
    pub fn resources<'a>(
        &'a self,
        query: &'a ResourceQuery,
    ) -> BoxFuture<'a, Result<Vec<Resource>>> {
        if_simulated!(self.resources(query));
        Box::pin(async move {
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
        })
    }

    /// A page of events.
    pub fn events<'a>(&'a self, query: &'a EventQuery) -> BoxFuture<'a, Result<Vec<Event>>> {
        if_simulated!(self.events(query));
        Box::pin(async move {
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
            let open =
                |(_, at, body)| records::open(&self.keyring, (event_id(query.root, at), body));
            rows.into_iter().filter(|row| row.0 == root).map(open).collect()
        })
    }

    async fn list<R: Record + DeserializeOwned>(
        &self,
        query: Select<(Binary, Binary)>,
    ) -> Result<Vec<R>> {
        let rows = self.readers.rows(query).await?;
        rows.into_iter().map(|row| records::open(&self.keyring, row)).collect()
    }
}

//! What can be said of many trees at once, without opening a record.

use std::collections::HashMap;

use diesel::QueryDsl;
use futures::future::BoxFuture;

use super::{
    Store,
    records::{bytes, id},
};
use crate::{
    StackId,
    error::Result,
    sql::{
        Select,
        sets::among,
        tables::{stacks, trees},
    },
};

fn keys(roots: &[StackId]) -> Vec<Vec<u8>> {
    roots.iter().map(|root| bytes(root.0)).collect()
}

impl Store {
    /// The revisions of those of these trees that exist. Every commit to a tree raises its own.
    pub fn revisions<'a>(
        &'a self,
        roots: &'a [StackId],
    ) -> BoxFuture<'a, Result<HashMap<StackId, i64>>> {
        if_simulated!(self.revisions(roots));
        Box::pin(async move {
            let all = trees::table.select((trees::root, trees::revision));
            let queries = among(trees::root, keys(roots)).map(|it| Select::new(all.filter(it)));
            let queries = queries.collect();
            let rows: Vec<Vec<(Vec<u8>, i64)>> =
                self.readers.session().await?.load(queries).await?;
            rows.into_iter().flatten().map(|(root, revision)| Ok((id(&root)?, revision))).collect()
        })
    }

    /// The projects of those of these trees that exist.
    pub fn projects<'a>(
        &'a self,
        roots: &'a [StackId],
    ) -> BoxFuture<'a, Result<HashMap<StackId, String>>> {
        if_simulated!(self.projects(roots));
        Box::pin(async move {
            let all = stacks::table.select((stacks::id, stacks::project));
            let queries = among(stacks::id, keys(roots)).map(|it| Select::new(all.filter(it)));
            let queries = queries.collect();
            let rows: Vec<Vec<(Vec<u8>, Vec<u8>)>> =
                self.readers.session().await?.load(queries).await?;
            let owned = |(root, project): (Vec<u8>, Vec<u8>)| {
                Ok((id(&root)?, String::from_utf8_lossy(&project).into_owned()))
            };
            rows.into_iter().flatten().map(owned).collect()
        })
    }
}

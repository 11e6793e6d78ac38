//! A tree's texts: its templates, files and environments, and its credential.
//!
//! Each tree has its own copy of a content, so that no tree's lock guards another's data. A content
//! is stored in parts, so that its size is not bound by a packet's.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use diesel::{ExpressionMethods, QueryDsl};

use futures::future::BoxFuture;

use super::{
    Store,
    records::{Context, Record, bytes},
};
use crate::{
    Digest, StackId,
    db::Session,
    error::{Error, Result},
    seal::RowId,
    sql::{
        Select,
        sets::{Row, among},
        tables::{contents, trees},
    },
};

const PART_BYTES: usize = 1 << 20;

/// Where a part belongs. Its seal covers the count, so that a lost part cannot go unseen.
pub(super) fn part_id(root: StackId, digest: &[u8], part: i64, parts: i64) -> Vec<u8> {
    [root.0.as_bytes(), digest, &part.to_be_bytes(), &parts.to_be_bytes()].concat()
}

pub(super) struct Part<'a> {
    digest: Digest,
    part: i64,
    parts: i64,
    bytes: &'a [u8],
}

impl Record for Part<'_> {
    const TABLE: &'static str = "contents";

    fn row(&self, context: &Context) -> Result<Row> {
        let id = part_id(context.root, &self.digest.0, self.part, self.parts);
        let body = context.keyring.seal(RowId { table: Self::TABLE, id: &id }, self.bytes)?;
        Ok(Row::default()
            .fixed(contents::root, bytes(context.root.0))
            .fixed(contents::digest, self.digest.0.to_vec())
            .fixed(contents::part, self.part)
            .fixed(contents::parts, self.parts)
            .body(contents::body, body))
    }
}

/// The parts of those contents that the tree lacks.
pub(super) async fn missing_parts<'a>(
    session: &mut Session,
    root: StackId,
    offered: &'a [(Digest, Arc<str>)],
) -> Result<Vec<Part<'a>>> {
    if offered.is_empty() {
        return Ok(Vec::new());
    }
    let mut missing: BTreeMap<Vec<u8>, _> =
        offered.iter().map(|content| (content.0.0.to_vec(), content)).collect();
    let queries = among(contents::digest, missing.keys().cloned().collect()).map(|condition| {
        let of_tree = contents::table.filter(contents::root.eq(bytes(root.0)));
        Select::new(of_tree.filter(condition).select(contents::digest))
    });
    let queries = queries.collect();
    for stored in session.load::<_, Vec<u8>>(queries).await?.into_iter().flatten() {
        missing.remove(&stored);
    }

    let mut all = Vec::new();
    for (digest, text) in missing.into_values() {
        let mut pieces: Vec<_> = text.as_bytes().chunks(PART_BYTES).collect();
        if pieces.is_empty() {
            pieces.push(b"");
        }
        let parts = pieces.len() as i64;
        let numbered = (0..).zip(pieces);
        all.extend(numbered.map(|(part, bytes)| Part { digest: *digest, part, parts, bytes }));
    }
    Ok(all)
}

fn credential_of(root: &StackId) -> RowId<'_> {
    RowId { table: "trees", id: root.0.as_bytes() }
}

pub(super) fn seal_credential(context: &Context, text: &str) -> Result<Vec<u8>> {
    context.keyring.seal(credential_of(&context.root), text.as_bytes())
}

impl Store {
    /// Those of the contents that the tree has.
    pub fn content<'a>(
        &'a self,
        root: StackId,
        digests: &'a [Digest],
    ) -> BoxFuture<'a, Result<HashMap<Digest, Arc<str>>>> {
        if_simulated!(self.content(root, digests));
        Box::pin(async move {
            let wanted: BTreeMap<_, _> = digests.iter().map(|it| (it.0.to_vec(), *it)).collect();
            let queries =
                among(contents::digest, wanted.keys().cloned().collect()).map(|condition| {
                    let of_tree = contents::table.filter(contents::root.eq(bytes(root.0)));
                    let columns =
                        (contents::digest, contents::part, contents::parts, contents::body);
                    Select::new(of_tree.filter(condition).select(columns))
                });
            let queries = queries.collect();
            let answers = self.readers.session().await?.load(queries).await?;
            let mut rows: Vec<(Vec<u8>, i64, i64, Vec<u8>)> =
                answers.into_iter().flatten().collect();
            // Not left to the server, which would copy the bodies to sort them.
            rows.sort_unstable();

            let mut found = HashMap::new();
            for pieces in rows.chunk_by_mut(|one, next| one.0 == next.0) {
                let count = pieces.len() as i64;
                let mut text = Vec::with_capacity(pieces.iter().map(|piece| piece.3.len()).sum());
                for (digest, part, parts, body) in pieces.iter_mut() {
                    let id = part_id(root, digest, *part, *parts);
                    let place = RowId { table: Part::TABLE, id: &id };
                    if *parts != count {
                        return Err(place.corrupt("is part of a content that lacks other parts"));
                    }
                    text.extend_from_slice(self.keyring.open(place, body)?);
                }
                if let Some(digest) = wanted.get(&pieces[0].0) {
                    found.insert(*digest, utf8(&text)?.into());
                }
            }
            Ok(found)
        })
    }

    /// The tree's cloud credential, if there is such a tree and it has one.
    pub fn credential(&self, root: StackId) -> BoxFuture<'_, Result<Option<String>>> {
        if_simulated!(self.credential(root));
        Box::pin(async move {
            let query = Select::new(trees::table.find(bytes(root.0)).select(trees::credential));
            let Some(Some(mut body)) = self.readers.rows::<_, Option<Vec<u8>>>(query).await?.pop()
            else {
                return Ok(None);
            };
            Ok(Some(utf8(self.keyring.open(credential_of(&root), &mut body)?)?.to_owned()))
        })
    }
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::Corrupt("a text is not UTF-8".to_owned()))
}

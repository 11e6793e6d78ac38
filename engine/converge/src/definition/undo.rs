//! The moves that a return to an earlier definition takes back: a rollback, a restore or a revert.

use std::collections::BTreeMap;

use settle_schema::{Position, Resource, StackId};

use crate::plan::moves::Move;
use crate::transition::Undo;
use crate::{Engine, Result, Retry};

impl Engine {
    /// The way back from the moves that a tree has had after this position.
    pub(crate) async fn undo_since(
        &self,
        root: StackId,
        since: Position,
        retry: Retry,
    ) -> Result<Undo> {
        let last_move = self.stack_by_id(root, retry).await?.history.last_move;
        let mut later = BTreeMap::new();
        if last_move > Some(since) {
            let note = |resource: Resource| {
                let moves =
                    resource.moves.into_iter().filter(|it| resource.current && it.at > since);
                later.extend(moves.map(|it| (it.at, Move::new(it.to, it.from))));
            };
            self.scan_resources(root, retry, note).await?;
        }
        Ok(Undo { moves: later.into_values().rev().collect(), last_move })
    }
}

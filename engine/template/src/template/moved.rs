//! The `moved` section.

use std::collections::HashMap;

use crate::document::Node;
use crate::error::quoted;
use crate::{Error, Position, limits};

/// The most entries of one template.
const MOST: usize = 1000;

/// A resource's former path and its new one, each as names joined by `/`, from the template down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// The former path.
    pub from: String,
    /// The new one.
    pub to: String,
    /// Where the entry is.
    pub position: Position,
}

pub(super) fn read(section: Option<&Node>) -> Result<Vec<Move>, Error> {
    let Some(section) = section else { return Ok(Vec::new()) };
    let entries = section.map("moved")?;
    if entries.len() > MOST {
        let message = format!("moved has more than the limit of {MOST} entries");
        return Err(limits::exceeded(message).at(section.position));
    }
    let mut moves = Vec::new();
    for (from, entry) in entries {
        let to = match entry.value.to_value() {
            crate::Value::Number(member) => member.to_string(),
            _ => entry.value.string(&format!("the new path of {}", quoted(from)))?.to_owned(),
        };
        let is_path = |path: &str| {
            path.split('/').all(|name| !name.is_empty()) && path.chars().count() <= 255
        };
        if let Some(path) = [from, &to].into_iter().find(|path| !is_path(path)) {
            let message = format!(
                "moved: {} is no path of up to 255 characters, such as outer/inner",
                quoted(path)
            );
            return Err(Error::invalid(message).at(entry.position));
        }
        moves.push(Move { from: from.clone(), to, position: entry.position });
    }
    // A circle could never be done: each update would turn it once more.
    let next: HashMap<_, _> = moves.iter().map(|it| (&it.from, &it.to)).collect();
    for Move { from, to, position } in &moves {
        let mut chain = std::iter::successors(Some(to), |path| next.get(path).copied());
        if chain.by_ref().take(moves.len()).any(|path| path == from) {
            let message = format!("moved: {} leads back to itself", quoted(from));
            return Err(Error::invalid(message).at(*position));
        }
    }
    Ok(moves)
}

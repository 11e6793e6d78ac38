//! A template's `moved` section, held against its resources.

use std::collections::HashMap;

use settle_template::{Error, ErrorKind, Faults, Move, suggestion};

use crate::Blueprint;

impl Blueprint {
    /// The moves that count, each with the path at which its chain ends. One to a resource that its
    /// condition turns off does not count.
    pub fn moves(&self) -> Vec<Move> {
        let mut moves = self.final_moves();
        moves.retain(|it| self.resources.contains_key(first_name(&it.to)));
        moves
    }

    fn final_moves(&self) -> Vec<Move> {
        let all = &self.source.template.moved;
        let holders = || all.iter().filter(|it| !self.resources.contains_key(&it.from));
        let next: HashMap<_, _> = all.iter().map(|it| (it.from.as_str(), &it.to)).collect();
        let renamed: HashMap<_, _> = holders().map(|it| (it.from.as_str(), &it.to)).collect();
        let follow = |path: &String| match (next.get(path.as_str()), path.split_once('/')) {
            (Some(to), _) => Some((*to).clone()),
            (None, Some((holder, rest))) => Some(format!("{}/{rest}", renamed.get(holder)?)),
            (None, None) => None,
        };
        let end = |it: &Move| std::iter::successors(Some(it.to.clone()), follow).take(CHAIN).last();
        all.iter().map(|it| Move { to: end(it).unwrap_or_default(), ..it.clone() }).collect()
    }

    pub(super) fn check_moves(&self, faults: &mut Faults) -> Result<(), Error> {
        let declared = &self.source.template.resources;
        for Move { from, to, position } in self.final_moves() {
            let name = first_name(&to);
            let cause = match self.resources.get(name) {
                None if declared.contains_key(name) => continue,
                None => {
                    let guess = suggestion(name, declared.keys().map(String::as_str));
                    format!("the template has no resource {name:?}{guess}")
                }
                Some(it) if name != to && !it.implementation.descriptor().holds_stack() => {
                    format!("{name:?} holds no nested stack")
                }
                // A resource may move into a nested stack that takes its name.
                Some(_)
                    if from != name
                        && self.resources.contains_key(&from)
                        && !self.is_undecided(&from) =>
                {
                    format!("the template still has a resource {from:?}")
                }
                Some(_) => continue,
            };
            let message = format!("moved: {from:?} cannot move to {to:?}: {cause}");
            let error = Error::new(ErrorKind::InvalidTemplateReference, message);
            faults.note::<()>(Err(error.at(position).in_file(&self.source.template.file)))?;
        }
        Ok(())
    }
}

/// How many entries in a row are followed.
const CHAIN: usize = 100;

fn first_name(path: &str) -> &str {
    path.split_once('/').map_or(path, |(first, _)| first)
}

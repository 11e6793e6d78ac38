//! The values that a preview can tell: ids, attributes and outputs.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use settle_resources::{Blueprint, Query, has_unknown};
use settle_schema::{Map, Resource};
use settle_template::{Answers, Evaluated, Marks, select};

use super::nested::STACK_ID;
use super::walk::Walk;
use crate::difference::{differences, shown};
use crate::sensitivity::{Answer, Evaluation, Sensitivity};
use crate::{Difference, Error, Result};

/// A resource that is carried on with.
pub(super) struct Kept {
    pub(super) resource: Resource,
    /// Whether it is sure to keep its object, and so its id.
    pub(super) sure: bool,
    /// Whether it keeps its attributes too.
    pub(super) quiet: bool,
    /// Whether `get_resource` would give the same.
    pub(super) same_reference: bool,
}

/// The values that a resource's attributes would have, by name.
pub(super) type Foreseen = HashMap<String, Answer>;

/// What can be told of the resources that a walk has passed.
#[derive(Default)]
pub(super) struct Known<'a> {
    pub(super) kept: HashMap<&'a str, Kept>,
    pub(super) foreseen: HashMap<&'a str, Foreseen>,
    /// The records that references to other stacks, and the resources of plug-ins, would have.
    pub(super) records: HashMap<&'a str, Resource>,
    /// Those on which the operation has nothing to do that a read must wait for.
    pub(super) ready: HashSet<&'a str>,
    pub(super) undermining: HashSet<&'a str>,
}

impl Known<'_> {
    fn foresee(&self, resource: &str, query: &Query) -> Option<Answer> {
        let (name, path) = match query {
            Query::Reference => (STACK_ID, &[][..]),
            Query::Attribute(path) => (path.first()?.as_str()?, &path[1..]),
        };
        let Answer { value, secret, .. } = self.foreseen.get(resource)?.get(name)?;
        let secret = Sensitivity { marks: secret.marks.select(path).clone(), ..secret.clone() };
        Some(Answer { value: select(value, path), secret, defines: None })
    }
}

impl Walk<'_> {
    /// A nested stack's outputs, as far as they can be told. Without them a value would seem to change
    /// when its resource only moves, is read again, or gets a new password.
    pub(super) async fn foresee(&self, blueprint: &Blueprint, known: &Known<'_>) -> Foreseen {
        let mut foreseen = Foreseen::new();
        for key in blueprint.source().template.outputs.keys() {
            let evaluation = &mut Evaluation::new(&self.inherited);
            let value = self.answer(known, evaluation, |it| blueprint.output(key, it)).await;
            if let Some(value) = value.ok().flatten().filter(|it| !has_unknown(it)) {
                let secret = evaluation.of_output(blueprint, key);
                foreseen.insert(key.clone(), Answer { value, secret, defines: None });
            }
        }
        foreseen
    }

    /// How the outputs of a stack that exists would change.
    pub(super) async fn outputs(
        &self,
        blueprint: &Blueprint,
        known: &Known<'_>,
    ) -> Result<Vec<Difference>> {
        let Some(stack) = &self.stack else { return Ok(Vec::new()) };
        let stored = match stack.record().outputs.clone() {
            Some(stored) => stored,
            // An update is the way out of a definition whose outputs cannot be worked out.
            None => stack.outputs().await.unwrap_or_default(),
        };
        let (mut old, mut marks) = (Map::new(), HashMap::new());
        for output in stored {
            marks.insert(output.key.clone(), stack.output_sensitivity(&output).await?.marks);
            old.insert(output.key, output.value);
        }
        let (mut new, mut unknown) = (Map::new(), Vec::new());
        for key in blueprint.source().template.outputs.keys() {
            let evaluation = &mut Evaluation::new(&self.inherited);
            let value = self.answer(known, evaluation, |it| blueprint.output(key, it)).await;
            let own = evaluation.of_output(blueprint, key).marks;
            let own = own.and(&marks.remove(key).unwrap_or_default());
            match value {
                Ok(Some(value)) => drop(new.insert(key.clone(), value)),
                // An output that fails does not fail its stack.
                Ok(None) | Err(_) => unknown.push(not_known_yet(key, old.shift_remove(key), &own)),
            }
            marks.insert(key.clone(), own);
        }
        Ok([differences(&old, &new, &Marks::of(marks)), unknown].concat())
    }

    /// Evaluates with the ids and attributes that would stay as they are. Answers with the value if
    /// they are all that it needs.
    pub(super) async fn answer<T>(
        &self,
        known: &Known<'_>,
        evaluation: &mut Evaluation<'_>,
        evaluate: impl Fn(&Answers) -> Result<Evaluated<T>, settle_template::Error>,
    ) -> Result<Option<T>> {
        loop {
            let lookups = match evaluate(&evaluation.answers) {
                Ok(Evaluated::Value(value)) => return Ok(Some(value)),
                Ok(Evaluated::Needs(lookups)) => lookups,
                Err(_) => return Ok(None),
            };
            let (stack, answered) = (self.context(), evaluation.answers.len());
            for lookup in lookups {
                let Some((resource, query)) = crate::context::question(&lookup) else { continue };
                let stays =
                    |kept: &&Kept| kept.quiet || (kept.same_reference && query == Query::Reference);
                let kept = known.kept.get(resource).filter(|kept| kept.sure).filter(stays);
                if let Some(record) = known.records.get(resource).or(kept.map(|it| &it.resource)) {
                    let answer =
                        stack.answer(Some(record), &query).await.map_err(Error::from_cloud)?;
                    if !has_unknown(&answer.value) {
                        evaluation.add(lookup.clone(), answer);
                    }
                } else if let Some(answer) = known.foresee(resource, &query) {
                    evaluation.add(lookup.clone(), answer);
                }
            }
            stack.note_answers(evaluation);
            if evaluation.answers.len() == answered {
                return Ok(None);
            }
        }
    }
}

/// The difference to a value that only the operation will bring.
pub(super) fn not_known_yet(name: &str, old: Option<Value>, marks: &Marks) -> Difference {
    Difference {
        name: name.to_owned(),
        old: old.map(|old| shown(old, marks)),
        new: Some(Value::Null),
        unknown: vec![String::new()],
        hidden: Vec::new(),
        forces_replacement: false,
    }
}

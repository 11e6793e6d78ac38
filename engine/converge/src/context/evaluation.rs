//! Evaluating a stack's properties, keys and outputs, with the look-ups that they need.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures::FutureExt;
use serde_json::Value;
use settle_resources::{Blueprint, Failure, Instance, Keys};
use settle_schema::{Hook, Map, Output, ResourceOptions, Restored};
use settle_template::{Answers, Evaluated, Limits, Marks, if_cheap, size};

use super::{Current, StackContext, in_order, in_service, question};
use crate::BoxResult;
use crate::memory::{self, COPIES, fitted};
use crate::sensitivity::{Answer, Evaluation, METADATA, PROPERTIES};

/// Outputs that take longer than this are evaluated with their tree unlocked.
const LONGEST_PIPELINED: std::time::Duration = std::time::Duration::from_millis(10);

/// A resource's keys, and its properties or their fault.
type Resolved = (ResourceOptions, Result<Map, Failure>);

/// Evaluates one part of the resource or output with this name.
type Part<T> = fn(&Blueprint, &str, &Answers) -> Result<Evaluated<T>, settle_template::Error>;

/// What an evaluation gives.
pub(super) trait Outcome: Send + 'static {
    fn size(&self) -> usize;
}

impl Outcome for Value {
    fn size(&self) -> usize {
        size(self)
    }
}

impl Outcome for Map {
    fn size(&self) -> usize {
        self.values().map(size).sum()
    }
}

impl Outcome for Keys {
    fn size(&self) -> usize {
        self.metadata.size() + self.update_policy.size()
    }
}

impl StackContext {
    /// Evaluates a resource's keys and its properties. A fault in the properties is answered apart,
    /// since a hook comes before it. `known` holds resources that need not be read again.
    pub fn definition<'a>(
        &'a self,
        name: &'a str,
        known: &'a mut Current,
    ) -> BoxResult<'a, Resolved, Failure> {
        Box::pin(async move {
            let (blueprint, inherited) = (self.blueprint().await?, self.inherited().await?);
            let mut evaluation = Evaluation::new(&inherited);
            evaluation.is_for_check = true;
            let keys = self.evaluate(known, &mut evaluation, Blueprint::keys, name).await?;
            let mut properties =
                self.evaluate(known, &mut evaluation, Blueprint::properties, name).await;
            let mut sensitive = None;
            if let (Ok(properties), Some(planned)) =
                (&mut properties, blueprint.resources().get(name))
            {
                let mut own = evaluation.of_resource(&blueprint, name, properties);
                if planned.implementation.descriptor().reads_stack {
                    let named = self.resources_named(&[name]).await?;
                    let held = crate::plan::existing(&named).map(Arc::as_ref);
                    own = own.and(Box::pin(self.read_reference(properties, held)).await?);
                }
                let flow = &planned.implementation.descriptor().secrets;
                let is_external = keys.external_id.is_some();
                let own = self.complete(own, (name, flow), properties, is_external).await?;
                let (marks, mut texts) = (own.marks.part(PROPERTIES), own.texts.clone());
                properties
                    .iter()
                    .for_each(|(name, value)| marks.part(name).texts(value, &mut texts));
                self.memory.note_texts(texts);
                sensitive = Some(own.into());
                let copy = self.stack.definition.restored.iter().find(|copy| copy.path == [name]);
                if let Some(Restored { id, physical_id, properties: own, data, .. }) = copy.cloned()
                {
                    let part = Instance {
                        id,
                        physical_id,
                        properties: own.into(),
                        data,
                        ..Instance::default()
                    };
                    planned.implementation.extensions().snapshots.restore(properties, &part);
                }
            }
            let hooks = blueprint.source().environment.hooks(name);
            let hooks = hooks.into_iter().filter_map(Hook::named).collect();
            let is_live = self.has_looked_outside.load(Relaxed);
            let protect = keys.protect || self.stack.definition.protect;
            Ok((
                ResourceOptions {
                    sensitive,
                    is_live,
                    protect,
                    ..crate::plan::options(keys, hooks)
                },
                properties,
            ))
        })
    }

    /// Evaluates a resource's metadata alone, and its marks.
    pub(crate) async fn evaluate_metadata(&self, name: &str) -> Result<(Map, Marks), Failure> {
        let (blueprint, inherited) = (self.blueprint().await?, self.inherited().await?);
        let (mut evaluation, known) = (Evaluation::new(&inherited), &mut Current::new());
        let keys = self.evaluate(known, &mut evaluation, Blueprint::keys, name).await?;
        Ok((keys.metadata, evaluation.of_keys(&blueprint, name).part(METADATA).clone()))
    }

    /// Evaluates the outputs. One that fails carries its error and harms no other.
    pub fn outputs(&self) -> BoxResult<'_, Vec<Output>, Failure> {
        Box::pin(async move {
            let (blueprint, inherited) = (self.blueprint().await?, self.inherited().await?);
            let mut known = Current::new();
            let (limit, option) = (Limits::get().expansion, "--max-expansion-size")
                .min((memory::share(32), "--memory-limit"));
            let (mut outputs, mut room) = (Vec::new(), limit);
            let began = tokio::time::Instant::now();
            for (key, output) in &blueprint.source().template.outputs {
                if began.elapsed() > LONGEST_PIPELINED {
                    self.committed().await;
                }
                let mut evaluation = Evaluation::new(&inherited);
                let value =
                    self.evaluate(&mut known, &mut evaluation, Blueprint::output, key).await;
                let (mut value, error) = match value {
                    Ok(value) => (value, None),
                    Err(failure) if failure.transient => return Err(failure),
                    Err(failure) => (Value::Null, Some(self.redact(failure.message))),
                };
                // What depends on attributes could not be measured when the stack was accepted.
                room = room.checked_sub(size(&value)).ok_or_else(|| {
                    let message = format!(
                        "the outputs expand to more than the limit of {} MiB, which {option} sets",
                        limit >> 20
                    );
                    Failure::new("RequestLimitExceeded", message)
                })?;
                let description = output.description.clone();
                let secret = evaluation.of_output(&blueprint, key);
                let sensitive = Some(secret.clone().into());
                self.secrets.apply(secret, &mut value);
                let (key, is_live) = (key.clone(), self.has_looked_outside.load(Relaxed));
                outputs.push(Output { key, description, value, error, sensitive, is_live });
            }
            Ok(outputs)
        })
    }

    /// One round of an evaluation. A costly one leaves the tree's lock and the runtime's threads.
    async fn attempt<T: Send + 'static>(
        &self,
        part: Part<T>,
        name: &str,
        answers: &mut Answers,
    ) -> Result<Evaluated<T>, Failure> {
        let blueprint = self.blueprint().await?;
        if let Some(outcome) = if_cheap(|| part(&blueprint, name, answers)) {
            return Ok(outcome?);
        }
        self.committed().await;
        let (name, given) = (name.to_owned(), std::mem::take(answers));
        let work = move || Ok((part(&blueprint, &name, &given), given));
        let outcome;
        (outcome, *answers) = Box::pin(self.engine.in_turn(self.stack.project_id(), work)).await?;
        Ok(outcome?)
    }

    pub(super) async fn evaluate<T: Outcome>(
        &self,
        known: &mut Current,
        evaluation: &mut Evaluation<'_>,
        part: Part<T>,
        name: &str,
    ) -> Result<T, Failure> {
        let is_for_dependent = evaluation.is_for_check;
        loop {
            let lookups = match self.attempt(part, name, &mut evaluation.answers).await? {
                Evaluated::Value(value) if memory::try_charge(COPIES * value.size())? => {
                    return Ok(value);
                }
                Evaluated::Value(value) => {
                    drop(value);
                    Box::pin(memory::wait()).await;
                    continue;
                }
                Evaluated::Needs(lookups) => lookups,
            };
            let questions: Vec<_> = lookups.iter().map(question).collect();
            let names = questions.iter().flatten().map(|(name, _)| *name);
            let unknown: Vec<_> = names.filter(|name| !known.contains_key(*name)).collect();
            if !unknown.is_empty() {
                known.extend(in_service(self.resources_named(&unknown).await?));
            }
            let asked = questions.iter().map(|question| match question {
                Some((name, query)) => {
                    let resource = known.get(*name).map(Arc::as_ref);
                    let ask = move || match is_for_dependent {
                        true => self.answer_dependent(resource, query),
                        false => self.answer(resource, query),
                    };
                    fitted(ask, |it| size(&it.value)).boxed()
                }
                None => Box::pin(async {
                    let value =
                        settle_openstack::Cloud::of_tree(self).await?.availability_zones().await?;
                    Ok(Answer { value, ..Answer::default() })
                }),
            });
            let answers = in_order(asked.collect()).await?;
            for (lookup, answer) in lookups.iter().zip(answers) {
                evaluation.add(lookup.clone(), answer);
            }
            self.note_answers(evaluation);
        }
    }
}

//! Plays the engine's part for a type that holds a stack.

use std::time::Duration;

use serde_json::{Value, json};
use settle_template::Map;

use super::kind;
use crate::testing::{FakeContext, accepted, run};
use crate::{ChildTemplate, Member, MemberState, Provider, Result, Run, Step, keeping_former};

/// The members of a nested stack, each with its definition.
pub(super) type Batch = Map;

#[derive(Clone, Copy)]
pub(super) enum Act {
    Create,
    Update,
    Adjust,
}

pub(super) struct Nest {
    pub(super) kind: std::sync::Arc<dyn Provider>,
    pub(super) cx: FakeContext,
    pub(super) run: Run,
    /// The pauses of the latest action.
    pub(super) pauses: Vec<Duration>,
    /// How many operations on the nested stack an action gets before it is interrupted.
    pub(super) max_batches: usize,
}

/// A member that holds this value.
pub(super) fn holding(value: &str) -> Value {
    json!({ "type": "OS::Heat::Value", "properties": { "value": value } })
}

/// Each member's name and value, in the order of their names.
pub(super) fn shown(batch: &Batch) -> String {
    let show = |(name, it): (&String, &Value)| {
        format!("{name}{}", it["properties"]["value"].as_str().unwrap())
    };
    let mut members = Vec::from_iter(batch.iter().map(show));
    members.sort();
    members.join(" ")
}

impl Nest {
    pub(super) fn new(name: &str, properties: Value) -> Self {
        let (kind, mut cx) = (kind(name), FakeContext::default());
        cx.stack.timeout = Duration::from_secs(3600);
        Self { run: run(&*kind, properties), kind, cx, pauses: Vec::new(), max_batches: 1000 }
    }

    pub(super) async fn created(name: &str, properties: Value) -> Self {
        let mut nest = Self::new(name, properties);
        nest.act(Act::Create).await.unwrap();
        nest
    }

    pub(super) fn policy(&mut self, policy: Value) {
        self.run.instance.update_policy = policy.as_object().unwrap().clone();
    }

    pub(super) async fn update(&mut self, properties: Value) -> Result<Vec<Batch>> {
        let wanted = accepted(&*self.kind, properties);
        let former = std::mem::replace(&mut self.run.instance.properties, wanted);
        self.run.former_properties.push(former);
        self.act(Act::Update).await
    }

    /// Takes an action to its end, and answers with what it asked of the nested stack. Every step
    /// is taken twice, as after an error between the step and the commit of its answer.
    pub(super) async fn act(&mut self, act: Act) -> Result<Vec<Batch>> {
        (self.run.progress, self.run.child_complete) = (Value::Null, false);
        self.run.elapsed = Duration::ZERO;
        self.pauses.clear();
        let mut batches = Vec::new();
        while batches.len() < self.max_batches {
            let step = match self.step(act).await? {
                Step::Done => Step::Done,
                _ => self.step(act).await?,
            };
            self.run.child_complete = matches!(step, Step::Converge(_));
            match step {
                Step::Done => {
                    self.run.former_properties.clear();
                    break;
                }
                Step::Wait { pause, .. } => {
                    self.run.elapsed += pause;
                    self.pauses.push(pause);
                }
                Step::Converge(child) => self.converge(child.template, &mut batches),
                other => panic!("{other:?}"),
            }
        }
        Ok(batches)
    }

    async fn step(&mut self, act: Act) -> Result<Step> {
        match act {
            Act::Create => self.kind.create(&self.cx, &mut self.run).await,
            Act::Update => self.kind.update(&self.cx, &mut self.run).await,
            Act::Adjust => self.kind.extensions().signals.adjust(&self.cx, &mut self.run).await,
        }
    }

    fn converge(&mut self, template: ChildTemplate, done: &mut Vec<Batch>) {
        let (text, untouched, sequence) = match template {
            ChildTemplate::Generated(text) => (text, Default::default(), Default::default()),
            ChildTemplate::Transitional { text, untouched, sequence } => {
                (text, untouched, sequence)
            }
            ChildTemplate::File(_) => panic!("{template:?}"),
        };
        let former = self.cx.template.clone();
        for begun in 1..=sequence.batches.len().max(1).min(self.max_batches - done.len()) {
            if begun > 1 && !sequence.pause.is_zero() {
                self.run.elapsed += sequence.pause;
                self.pauses.push(sequence.pause);
            }
            let waiting = Vec::from_iter(sequence.batches.iter().skip(begun).flatten().cloned());
            let text = keeping_former(&text, &former, |name| waiting.iter().any(|it| it == name));
            done.push(self.take_batch(text, untouched.iter().cloned().chain(waiting).collect()));
        }
    }

    fn take_batch(&mut self, text: String, untouched: Vec<String>) -> Batch {
        self.run.instance.physical_id = Some(self.cx.child.id.clone());
        self.cx.template = text.into();
        let batch = self.members();
        self.cx.list_resources.retain_mut(|it| {
            let is_left = untouched.contains(&it.name);
            if !is_left && it.state == MemberState::Impaired {
                it.state = MemberState::Healthy;
            }
            batch.contains_key(&it.name) && (is_left || it.state == MemberState::Healthy)
        });
        for name in batch.keys() {
            if self.cx.list_resources.iter().all(|member| member.name != *name) {
                let (name, state) = (name.clone(), MemberState::Healthy);
                self.cx.list_resources.push(Member {
                    name,
                    physical_id: None,
                    state,
                    settled: true,
                });
            }
        }
        self.cx.members =
            batch.iter().map(|(name, it)| (name.clone(), it["properties"].clone())).collect();
        batch
    }

    pub(super) fn members(&self) -> Batch {
        let template: Value = serde_json::from_str(&self.cx.template).unwrap();
        template["resources"].as_object().unwrap().clone()
    }

    /// Oldest first.
    pub(super) fn names(&self) -> Vec<String> {
        self.cx.list_resources.iter().map(|member| member.name.clone()).collect()
    }

    pub(super) async fn read(&self, path: Value) -> Result<Value> {
        super::read(&*self.kind, &self.cx, &self.run.instance, path).await
    }
}

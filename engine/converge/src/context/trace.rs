//! Following secrets from one resource to the next.
//!
//! A type that holds a stack builds its attributes from that stack's outputs and resources, each in
//! its own way. So it is asked once more, if it has read anything secret, in a context that masks
//! what it reads. Where the two answers differ, the first is secret.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use settle_resources::guest::HeatGuest;
use settle_resources::{Failure, Instance, Provider, Query, SecretFlow};
use settle_schema::{Action, Map, Output, Resource};
use settle_template::{Marks, Redactor};

use super::StackContext;
use crate::sensitivity::url::holds_token;
use crate::sensitivity::{Answer, CONFIGS, FORMER, PROPERTIES, Sensitivity, quotes, secrets_of};
use crate::{BoxResult, Result, instance};

/// A longer secret is not stored again with all that is made from it.
const LONGEST_TEXT: usize = 4096;

/// What a context does with the secrets in its answers.
#[derive(Clone)]
pub(super) enum Secrets {
    Given,
    /// They are given, and their texts are put here. It stays `None` if there is no secret.
    Noted(Arc<Mutex<Option<BTreeSet<String>>>>),
    Masked,
}

impl Secrets {
    pub(super) fn apply(&self, secret: Sensitivity, value: &mut Value) {
        match self {
            Self::Noted(texts) if secret.marks.any() => {
                texts.lock().get_or_insert_default().extend(secret.texts);
            }
            Self::Masked => secret.marks.mask(value),
            Self::Given | Self::Noted(_) => {}
        }
    }
}

impl StackContext {
    /// A resource's answer, with what is secret in it. One that is not there, or not built,
    /// answers null, as in Heat.
    pub(crate) fn answer<'a>(
        &'a self,
        resource: Option<&'a Resource>,
        query: &'a Query,
    ) -> BoxResult<'a, Answer, Failure> {
        Box::pin(async move {
            let Some(resource) = resource.filter(|it| it.state.action != Action::Init) else {
                return Ok(Answer::default());
            };
            let (kind, instance) = (self.implementation(resource)?, instance(resource));
            if !kind.descriptor().holds_stack() {
                let value = self.query_type(&*kind, &instance, query).await?;
                return Ok(self.trace(resource, self.sensitivity(resource).await?, query, value));
            }
            let noted = Arc::default();
            let noting = self.with(Secrets::Noted(Arc::clone(&noted)));
            let value = noting.query_type(&*kind, &instance, query).await?;
            let Some(texts) = noted.lock().take() else {
                return Ok(Answer { value, ..Answer::default() });
            };
            let masked = self.with(Secrets::Masked).query_type(&*kind, &instance, query).await;
            let marks = masked.map_or(Marks::Whole, |masked| Marks::between(&value, &masked));
            Ok(Answer { value, secret: Sensitivity::new(marks, || texts), defines: None })
        })
    }

    async fn query_type(
        &self,
        kind: &dyn Provider,
        instance: &Instance,
        query: &Query,
    ) -> Result<Value, Failure> {
        let mut answer = match query {
            Query::Reference => kind.reference(self, instance).await?,
            Query::Attribute(path) => kind.attribute(self, instance, path).await?,
        };
        HeatGuest::of(&instance.data).inspect(|guest| guest.amend(query, &mut answer));
        Ok(answer)
    }

    /// Finds the secrets in the answer of a resource that holds no stack.
    fn trace(&self, resource: &Resource, own: Sensitivity, query: &Query, value: Value) -> Answer {
        let flow = self.engine.catalog().secrets(&resource.implementation);
        let made = flow.made(query).within(&value);
        let passed = flow.passed(query, &own.held(resource), own.marks.part(CONFIGS).any());
        let quoted = match query {
            Query::Reference => Marks::whole_if(own.hides_id(self.engine.catalog(), resource)),
            Query::Attribute(_) if flow.quotes() => self.quoted(&own.texts_of(resource), &value),
            Query::Attribute(_) => Marks::None,
        };
        let secret = Sensitivity::new(passed.within(&value).and(&made).and(&quoted), || {
            let mut texts = own.texts.clone();
            made.texts(&value, &mut texts);
            texts.extend(flow.kept(&resource.object.data).map(str::to_owned));
            texts.retain(|text| text.len() <= LONGEST_TEXT);
            texts
        });
        Answer { value, secret, defines: flow.defines_members().then_some(own) }
    }

    /// The secrets among the properties that a cloud shows for a resource, wherever it has put them.
    pub(crate) fn quoted_in(&self, own: &Sensitivity, resource: &Resource, real: &Map) -> Marks {
        let mut texts = own.texts.clone();
        let marks = own.marks.part(PROPERTIES);
        resource.properties.iter().for_each(|(name, it)| marks.part(name).texts(it, &mut texts));
        let moved = real.iter().filter(|(name, it)| resource.properties.get(*name) != Some(it));
        Marks::of(moved.map(|(name, value)| (name, self.quoted(&texts, value))))
    }

    /// The parts of a value from outside that repeat a secret URL, a secret of the stack, or one
    /// of its resource's `own`.
    fn quoted(&self, own: &BTreeSet<String>, value: &Value) -> Marks {
        Marks::found(value, &|text| {
            let mut others = secrets_of(&self.stack);
            holds_token(text)
                || quotes(text, own)
                || others.any(|secret| secret.len() >= Redactor::SHORTEST && text.contains(secret))
        })
    }

    /// Adds to a resource's sensitivity what its template does not show: the secrets in the
    /// configs that it names or has run, and the marks of the properties that it has had until now.
    pub(super) async fn complete(
        &self,
        mut own: Sensitivity,
        (name, flow): (&str, &SecretFlow),
        properties: &Map,
        is_external: bool,
    ) -> Result<Sensitivity> {
        let mut in_configs = is_external && flow.is_config();
        for id in flow.configs(properties) {
            let config = self.directory.sensitivity_of_config(id).await?;
            in_configs |= config.marks.any();
            own.texts.extend(config.texts);
        }
        let now = own.marks.part(PROPERTIES);
        let mut ever = now.clone();
        for old in self.memory.named(self.stack.id, name) {
            let stored = Sensitivity::stored(&old);
            ever = ever.and(&stored.as_ref().map_or(Marks::Whole, |it| it.held(&old)));
            // An update need not run it again, nor replace every output if it does.
            in_configs |= flow.is_deployment()
                && stored.map_or(*old.properties != *properties, |it| {
                    flow.attributes(&it.held(&old), it.marks.part(CONFIGS).any()).any()
                });
        }
        let former = if ever == *now { Marks::None } else { ever };
        let more = Marks::of([(CONFIGS, Marks::whole_if(in_configs)), (FORMER, former)]);
        Ok(Sensitivity { marks: own.marks.and(&more), ..own })
    }

    /// The stack's stored outputs, with their secrets treated as this context treats them.
    pub(crate) async fn stored_outputs(&self) -> Result<Option<Vec<Output>>> {
        let Some(mut outputs) = self.stack.outputs.clone() else { return Ok(None) };
        if !matches!(self.secrets, Secrets::Given) {
            for output in &mut outputs {
                self.secrets.apply(self.output_sensitivity(output).await?, &mut output.value);
            }
        }
        Ok(Some(outputs))
    }
}

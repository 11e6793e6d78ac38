//! What is kept from a reader.
//!
//! An API hands a reader's request an engine that is [for readers](Engine::for_reader), so no route
//! has to remember to mask. Values are masked by their marks. Messages have none, and were masked
//! when they were stored, with the secrets that their resource had met. A guest may quote any other,
//! so for a reader they are masked again, with all that the tree has.

use std::collections::BTreeSet;

use futures::future::BoxFuture;
use serde_json::Value;
use settle_schema::{Action, Event, Key, Map, Phase, ResourceQuery, Stack, StackId, State, Status};
use settle_template::{MASK, Marks, Redactor, redact};

use super::{BATCH, ResourceView};
use crate::{
    Engine, Error, Patience, StackContext,
    context::{Sensitivity, kept, secrets_of},
    guest::{holds_token, without_secrets},
};

/// Who is to see what an engine's reads answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Someone who may change the project's stacks, and so could have any secret put into an output.
    Member,
    Reader,
}

impl Engine {
    /// The same engine, but its reads mask every secret.
    #[must_use]
    pub fn for_reader(&self) -> Self {
        self.for_audience(Audience::Reader)
    }

    pub(super) fn for_audience(&self, audience: Audience) -> Self {
        let mut engine = self.clone();
        engine.1 = audience;
        engine
    }

    pub(crate) fn is_for_reader(&self) -> bool {
        self.1 == Audience::Reader
    }

    /// For a reader, what is secret in all that a stack's parent has given it.
    pub(super) async fn withheld_in(&self, stack: &Stack) -> Result<Option<Sensitivity>, Error> {
        match self.is_for_reader() {
            true => StackContext::to_show(self, stack).inherited().await.map(Some),
            false => Ok(None),
        }
    }

    /// For a reader, masks the secret URLs that a user has copied from another stack.
    pub(super) fn mask_urls_in(&self, value: &mut Value) {
        match value {
            _ if !self.is_for_reader() => {}
            Value::String(text) => mask_urls(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_urls_in(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.mask_urls_in(item)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// A stack with a reason that may be shown.
    pub(super) async fn shown_stack(&self, mut stack: Stack) -> Result<Stack, Error> {
        self.mask_messages(stack.root, Vec::from_iter(message(&mut stack.state))).await?;
        Ok(stack)
    }

    pub(super) async fn mask_events(
        &self,
        root: StackId,
        events: &mut [Event],
    ) -> Result<(), Error> {
        let quote = |it: &&mut Event| it.phase == Phase::Failed || it.action == Action::Signal;
        let reasons = events.iter_mut().filter(quote).map(|event| &mut event.reason);
        self.mask_messages(root, reasons.collect()).await
    }

    /// Masks the reasons and the physical ids of some resources of one tree.
    pub(super) async fn mask_views(
        &self,
        root: StackId,
        views: Vec<&mut ResourceView>,
    ) -> Result<(), Error> {
        if !self.is_for_reader() {
            return Ok(());
        }
        let mut messages = Vec::new();
        for ResourceView { resource, .. } in views {
            let own = match Sensitivity::stored(resource) {
                Some(own) => own,
                // Only an id that the template has chosen can be a secret.
                None if resource.terms.external_id.is_none()
                    && !Sensitivity::total().hides_id(resource) =>
                {
                    Sensitivity::default()
                }
                None => {
                    let stack = self.stack_by_id(resource.stack, Patience::Brief).await?;
                    StackContext::to_show(self, &stack).sensitivity(resource).await?
                }
            };
            if own.hides_id(resource) {
                resource.object.physical_id = Some(MASK.to_owned());
            }
            messages.extend(message(&mut resource.state));
        }
        self.mask_messages(root, messages).await
    }

    /// For a reader, masks every secret of a tree in these messages.
    pub(super) fn mask_messages<'a>(
        &'a self,
        root: StackId,
        messages: Vec<&'a mut String>,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            if self.is_for_reader() && !messages.is_empty() {
                let secrets = self.secrets_of_tree(root).await?;
                for message in messages {
                    let text = without_secrets(std::mem::take(message));
                    *message = redact(text, &secrets, Redactor::SHORTEST);
                }
            }
            Ok(())
        })
    }

    /// The hidden values of a tree's stacks, and the secrets that its resources have made.
    async fn secrets_of_tree(&self, root: StackId) -> Result<BTreeSet<String>, Error> {
        let (mut secrets, mut stacks) = (BTreeSet::new(), BTreeSet::from([Key::Stack(root)]));
        let mut query = ResourceQuery { root, stack: None, after: None, limit: BATCH };
        loop {
            let batch = Patience::Brief.retry(|| self.store().resources(&query)).await?;
            query.after = batch.last().filter(|_| batch.len() == BATCH).map(|last| last.id);
            for resource in batch {
                stacks.insert(Key::Stack(resource.stack));
                secrets.extend(kept(&resource).map(str::to_owned));
                secrets.extend(resource.terms.sensitive.into_iter().flat_map(|it| it.texts.0));
            }
            if query.after.is_none() {
                break;
            }
        }
        for keys in Vec::from_iter(stacks).chunks(BATCH) {
            let rows = Patience::Brief.retry(|| self.store().read(keys)).await?;
            secrets.extend(rows.stacks.iter().flat_map(secrets_of).cloned());
        }
        Ok(secrets)
    }
}

fn message(state: &mut State) -> Option<&mut String> {
    match &mut state.status {
        Status::Failed(failure) => Some(&mut failure.message),
        Status::InProgress | Status::Complete => None,
    }
}

pub(super) fn mask_urls(text: &mut String) {
    if holds_token(text) {
        *text = without_secrets(std::mem::take(text));
    }
}

/// Masks a map that must stay one, although its keys may be secret.
pub(super) fn mask_map(marks: &Marks, map: &mut Map) {
    match marks {
        Marks::Whole if !map.is_empty() => *map = Map::from_iter([(MASK.to_owned(), MASK.into())]),
        _ => marks.mask_values(map),
    }
}

//! What is kept from a reader.
//!
//! An API hands a reader's request an engine that is [for readers](Engine::for_reader), so no route
//! has to remember to mask. Values are masked by their marks. Messages have none, and were masked
//! when they were stored, with the secrets that their resource had met. For a reader they are
//! masked again, with all that the tree has now. Where even that may miss a secret, a reader gets no
//! message: a guest may send anything, and a release without marks left secrets in its messages.

use std::collections::BTreeSet;

use serde_json::Value;
use settle_schema::{Action, Event, Key, Map, Phase, Resource, Rows, Stack, StackId, Status};
use settle_template::{MASK, Marks, Redactor, redact};

use super::ResourceView;
use crate::sensitivity::url::{holds_token, without_secrets};
use crate::sensitivity::{Sensitivity, kept, secrets_of};
use crate::{BoxResult, Engine, FailureKind, Result, Retry, StackContext};

impl Engine {
    /// For a reader, what is secret in all that a stack's parent has given it.
    pub(super) async fn withheld_in(&self, stack: &Stack) -> Result<Option<Sensitivity>> {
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
    pub(super) async fn shown_stack(&self, mut stack: Stack) -> Result<Stack> {
        self.mask_status(stack.root, &mut stack.state.status).await?;
        Ok(stack)
    }

    pub(super) async fn mask_status(&self, root: StackId, status: &mut Status) -> Result<()> {
        self.mask_messages(root, Vec::from_iter(self.failure_message(status))).await
    }

    /// The message of a failure. A reader gets none that may quote a guest.
    fn failure_message<'a>(&self, status: &'a mut Status) -> Option<&'a mut String> {
        let Status::Failed(failure) = status else { return None };
        if self.is_for_reader() && FailureKind::of(&failure.kind).may_quote_guest() {
            MASK.clone_into(&mut failure.message);
        }
        Some(&mut failure.message)
    }

    /// For a reader, masks the reasons and the physical ids in some events of one tree.
    pub(super) async fn mask_events(&self, root: StackId, events: &mut [Event]) -> Result<()> {
        if !self.is_for_reader() || events.is_empty() {
            return Ok(());
        }
        let (is_marked, mut reasons) = (self.has_marked_history(root).await?, Vec::new());
        for event in events {
            if !is_marked && event.resource.is_some() {
                event.physical_id.iter_mut().for_each(|id| MASK.clone_into(id));
            }
            if event.action == Action::Signal {
                MASK.clone_into(&mut event.reason);
            } else if event.phase == Phase::Failed {
                let (heading, kind) = heading(&event.reason).unwrap_or(("", FailureKind::Other));
                if !is_marked || kind.may_quote_guest() {
                    event.reason = format!("{heading}{MASK}");
                }
                reasons.push(&mut event.reason);
            }
        }
        self.remove_secrets(root, reasons).await
    }

    /// Masks the reasons and the physical ids of some resources of one tree.
    pub(super) async fn mask_views(
        &self,
        root: StackId,
        views: Vec<&mut ResourceView>,
    ) -> Result<()> {
        if !self.is_for_reader() {
            return Ok(());
        }
        let (mut marked, mut unmarked) = (Vec::new(), Vec::new());
        for ResourceView { resource, waiting_for, .. } in views {
            let own = match Sensitivity::stored(resource) {
                Some(own) => own,
                // Only an id that the template has chosen can be a secret.
                None if resource.options.external_id.is_none()
                    && !Sensitivity::total().hides_id(self.catalog(), resource) =>
                {
                    Sensitivity::default()
                }
                None => {
                    let stack = self.stack_by_id(resource.stack, Retry::Brief).await?;
                    StackContext::to_show(self, &stack).sensitivity(resource).await?
                }
            };
            if own.hides_id(self.catalog(), resource) {
                resource.object.physical_id = Some(MASK.to_owned());
            }
            let message = self.failure_message(&mut resource.state.status);
            match resource.options.sensitive {
                Some(_) => marked.extend(message),
                None => unmarked.extend(message.into_iter().chain(waiting_for)),
            }
        }
        self.mask_messages(root, unmarked).await?;
        self.remove_secrets(root, marked).await
    }

    /// For a reader, masks messages that any release may have stored in this tree.
    pub(super) fn mask_messages<'a>(
        &'a self,
        root: StackId,
        messages: Vec<&'a mut String>,
    ) -> BoxResult<'a, ()> {
        Box::pin(async move {
            if !self.is_for_reader() || messages.is_empty() {
                return Ok(());
            }
            if self.has_marked_history(root).await? {
                return self.remove_secrets(root, messages).await;
            }
            messages.into_iter().for_each(|message| MASK.clone_into(message));
            Ok(())
        })
    }

    /// Whether a release with marks created the tree, and so has written all of its messages.
    async fn has_marked_history(&self, root: StackId) -> Result<bool> {
        Ok(self.stack_by_id(root, Retry::Brief).await?.definition.sensitive.is_some())
    }

    async fn remove_secrets(&self, root: StackId, messages: Vec<&mut String>) -> Result<()> {
        if !messages.is_empty() {
            let secrets = Box::pin(self.secrets_of_tree(root)).await?;
            for message in messages {
                let text = without_secrets(std::mem::take(message));
                *message = redact(text, &secrets, Redactor::SHORTEST);
            }
        }
        Ok(())
    }

    /// The hidden values of a tree's stacks, and the secrets that its resources have made.
    async fn secrets_of_tree(&self, root: StackId) -> Result<BTreeSet<String>> {
        let (mut secrets, mut stacks) = (BTreeSet::new(), BTreeSet::from([Key::Stack(root)]));
        let add = |resource: Resource| {
            stacks.insert(Key::Stack(resource.stack));
            secrets.extend(kept(self.catalog(), &resource).map(str::to_owned));
            secrets.extend(resource.options.sensitive.into_iter().flat_map(|it| it.texts.0));
        };
        self.scan_resources(root, Retry::Brief, add).await?;
        let add = |rows: Rows| secrets.extend(rows.stacks.iter().flat_map(secrets_of).cloned());
        self.read_in_batches(&Vec::from_iter(stacks), add).await?;
        Ok(secrets)
    }
}

/// The part of a failure's reason that comes before its message, such as `Conflict: resources.a: `,
/// and the kind that it names.
fn heading(reason: &str) -> Option<(&str, FailureKind)> {
    let parts = Vec::from_iter(reason.split_inclusive(": ").take(3));
    let place = parts.iter().position(|it| it.starts_with("resources.") && it.ends_with(": "))?;
    let kind = FailureKind::of(parts[place.checked_sub(1)?].trim_end_matches(": "));
    Some((&reason[..parts[..=place].concat().len()], kind))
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

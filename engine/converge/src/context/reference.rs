//! Reading another stack's outputs, for a resource that refers to it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;
use settle_resources::reference::{OUTPUTS, STACK, STACK_ID};
use settle_resources::{Failure, Fields};
use settle_schema::{Action, Map, Resource, Stack, StackId};
use settle_template::Marks;

use super::StackContext;
use crate::sensitivity::{PROPERTIES, Sensitivity};
use crate::{Error, Result};

impl StackContext {
    /// Adds to a reference's properties the id and the outputs of the stack that they name, and answers
    /// with what is secret in those. While that stack is FAILED, `held` keeps what it has read before.
    pub(crate) async fn read_reference(
        &self,
        properties: &mut Map,
        held: Option<&Resource>,
    ) -> Result<Sensitivity, Failure> {
        self.has_looked_outside.store(true, Relaxed);
        self.committed().await;
        let name = properties.field(STACK).str().to_owned();
        let other = self.engine.stack(&self.stack.project, &name).await?;
        require_usable(&other, self.stack.root)?;
        let id = Value::from(other.id.to_string());
        let held = held.filter(|it| it.properties.get(STACK_ID) == Some(&id));
        properties.insert(STACK_ID.into(), id);
        if other.outputs.is_none() && !other.is_settled() {
            let message =
                format!("stack {name} is {}, so its outputs are not known yet", other.state);
            return Err(Error::NotYet(message).into());
        }
        if other.outputs.is_none() && other.state.failure().is_some() {
            let Some(held) = held else {
                let message = format!("stack {name} is {}, so it has no outputs", other.state);
                return Err(Failure::invalid(message));
            };
            properties.insert(OUTPUTS.into(), held.properties.field(OUTPUTS).value().clone());
            let own = self.sensitivity(held).await?;
            let marks = own.held(held).part(OUTPUTS).clone().under(&[PROPERTIES, OUTPUTS]);
            return Ok(Sensitivity { marks, ..own });
        }
        let context = Self::new(&self.engine, Arc::new(other), self.retry);
        let outputs = match context.stack.outputs.clone() {
            Some(stored) => stored,
            None => context.outputs().await?,
        };
        let (mut values, mut secret) = (Map::new(), Sensitivity::default());
        for output in outputs.into_iter().filter(|it| it.error.is_none()) {
            let own = context.output_sensitivity(&output).await?;
            let marks: Marks = own.marks.under(&[PROPERTIES, OUTPUTS, &output.key]);
            secret.marks = secret.marks.and(&marks);
            secret.texts.extend(own.texts);
            values.insert(output.key, output.value);
        }
        properties.insert(OUTPUTS.into(), values.into());
        self.memory.note_texts(secret.texts.iter().cloned());
        Ok(secret)
    }

    /// See [`Context::hold_stack`](settle_resources::Context::hold_stack).
    pub(super) async fn hold(&self, id: &str) -> Result<()> {
        self.committed().await;
        let id: StackId = id.parse().map_err(|_| Error::no_such_stack(id))?;
        let held = self.engine.transact(id, self.retry, |tree| {
            require_usable(&*tree.stack(id)?, self.stack.root)?;
            tree.stack_mut(id)?.protection.references += 1;
            Ok(())
        });
        Box::pin(held).await.map(drop)
    }
}

fn require_usable(other: &Stack, own_root: StackId) -> Result<()> {
    let why = match other {
        _ if other.root == own_root => "is the very stack that refers to it".to_owned(),
        Stack { parent: Some(_), .. } => "is a nested stack, so refer to its root".to_owned(),
        _ if other.state.action == Action::Delete => format!("is {}", other.state),
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("stack {} {why}", other.name)))
}

//! Reading an object that no record has. The protocol has no search, so the plug-in is asked to read a
//! state that is guessed from the properties.

use settle_resources::{Context, Instance, Result};
use settle_template::{Map, Value};
use uuid::Uuid;

use super::{ResourceType, refresh};
use crate::plugin::{PROVIDER, Plugin};
use crate::session::{Session, Sharing};
use crate::state::Object;

impl ResourceType {
    /// The attribute by which a configuration names its object, as a bucket's `bucket` does.
    pub(super) fn given_name(&self, config: &Value) -> Option<&str> {
        ["name", self.noun()].into_iter().find(|it| config[it].is_string())
    }

    pub(super) async fn find_named(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: &Value,
        attribute: &str,
    ) -> Result<Option<Object>> {
        let (mut session, name) =
            (self.open(cx, &own.properties, Sharing::Guesses).await?, &config[attribute]);
        let named = |name: &Value| {
            let mut state = config.clone();
            state[attribute] = name.clone();
            guess(state, name.clone())
        };
        let found = match session.read(&named(name)).await {
            Ok(None) => return Ok(None),
            Err(failure) if failure.kind == Plugin::FAULT => return Ok(None),
            found => found,
        };
        // Some reads fail for any guess, and some only repeat it.
        let unused = format!("{}{}", unused_name(), name.as_str().unwrap_or_default());
        match session.read(&named(&unused.into())).await {
            Ok(None) => Ok(found?.filter(|it| it.state[attribute] == *name)),
            Err(failure) if failure.transient => Err(failure),
            Ok(Some(_)) | Err(_) => Ok(None),
        }
    }

    /// Whether a state that was found by a guess is that of a stored one. It may still have the guessed id.
    pub(super) fn is_guess_of(&self, found: &Value, stored: &Value) -> bool {
        let (parts, is_whole) = self.parts_of_id(stored, |_| true);
        self.is_same_state(found, stored)
            || (is_whole && !parts.is_empty() && parts.iter().all(|(name, it)| found[name] == *it))
    }

    /// Whether another configuration finds a resource's object, or one just like it. In doubt it does.
    pub(super) async fn is_reached_by(
        &self,
        cx: &dyn Context,
        it: &Instance,
        configuration: &Value,
    ) -> Result<bool> {
        let there = Map::from_iter([(PROVIDER.into(), configuration.clone())]);
        match refresh(&mut self.open(cx, &there, Sharing::Guesses).await?, it).await {
            Err(failure) if failure.transient => Err(failure),
            found => Ok(!matches!(found, Ok(None))),
        }
    }
}

/// The state of an object that its other attributes lead to, whatever its id is.
pub(super) async fn read_nameless(session: &mut Session, state: Value) -> Result<Option<Value>> {
    match session.read(&guess(state, unused_name().into())).await {
        Err(failure) if failure.transient => Err(failure),
        found => Ok(found.ok().flatten().map(|it| it.state)),
    }
}

fn guess(mut state: Value, id: Value) -> Object {
    state.get_mut("id").into_iter().for_each(|it| it.clone_from(&id));
    Object { state, private: Vec::new() }
}

fn unused_name() -> String {
    format!("x{:08x}", Uuid::new_v4().as_fields().0)
}

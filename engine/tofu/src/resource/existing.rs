//! Looking for an object before its create.
//!
//! Some creates take an object that exists, and answer as if they had made it. A rollback would then
//! delete what was somebody else's. The protocol has no search, so the plug-in is asked to read a state
//! that is guessed from the properties.

use std::sync::Arc;

use settle_resources::{Context, Failure, Fields, Instance, Peer, Result, has_unknown};
use settle_template::Value;
use uuid::Uuid;

use super::{ResourceType, refresh};
use crate::plugin::{PROVIDER, Plugin};
use crate::session::{Session, Sharing};
use crate::state::{Object, Stored, state_of};

/// The key of its `update_policy`.
pub(super) const IMPORT_EXISTING: &str = "import_existing";

/// What a create is about to meet.
#[derive(PartialEq)]
pub(super) enum Site {
    /// No object, or one that a resource of the tree has.
    Free,
    /// An object that the create may take, and that then counts as imported.
    Occupied,
    /// An object that this resource of the tree may be making.
    Busy(String),
}

impl ResourceType {
    /// Refuses a create that would take an object unasked. What needs no configuration is on no server.
    pub(super) async fn survey(&self, cx: &dyn Context, own: &Instance) -> Result<Site> {
        let config = self.kind.config(&own.properties)?;
        if !own.properties.contains_key(PROVIDER) || own.properties.values().any(has_unknown) {
            return Ok(Site::Free);
        }
        let Some(attribute) = self.given_name(&config) else {
            return self.survey_link(cx, own, config).await;
        };
        let Some(found) = self.find_named(cx, own, &config, attribute).await? else {
            return Ok(Site::Free);
        };
        let id = self.id_of(&found.state).unwrap_or_default();
        let relatives = [
            cx.namesakes(own).await?,
            cx.peers(id).await?,
            cx.look_alikes(&self.descriptor.name, own).await?,
        ];
        for other in relatives.iter().flatten() {
            if !self.is_of_account(other, own).await {
                continue;
            } else if other.is_busy
                && matches!(Stored::read(&other.instance.data)?, Stored::Unanswered { .. })
            {
                return Ok(Site::Busy(other.instance.name.clone()));
            } else if self.is_guess_of(&found.state, &state_of(&other.instance)?) {
                return Ok(Site::Free);
            }
        }
        let is_anothers = self.has_owner(cx, own, id).await?;
        if !is_anothers && own.update_policy.field(IMPORT_EXISTING).value() == true {
            return Ok(Site::Occupied);
        }
        let remedy = match is_anothers {
            true => "another resource of the project has it".to_owned(),
            false => format!(
                "this stack has not made it. To manage it, and delete it with the stack, give this \
                 resource that import_id, or update_policy: {{{IMPORT_EXISTING}: true}}"
            ),
        };
        let message = format!("a {} with the id {id} exists already, and {remedy}", self.kind.name);
        Err(Failure::new("AlreadyExists", message))
    }

    /// The attribute by which a configuration names its object, as a bucket's `bucket` does.
    fn given_name(&self, config: &Value) -> Option<&str> {
        ["name", self.noun()].into_iter().find(|it| config[it].is_string())
    }

    async fn find_named(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: &Value,
        attribute: &str,
    ) -> Result<Option<Object>> {
        let (mut session, name) = (self.open_for_guesses(cx, own).await?, &config[attribute]);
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

    /// A link, such as a grant, holds nothing, and every role has some by default. So it is never refused.
    async fn survey_link(
        &self,
        cx: &dyn Context,
        own: &Instance,
        mut state: Value,
    ) -> Result<Site> {
        if !self.gives_items(own) {
            return Ok(Site::Free);
        }
        let required = self.kind.block.attributes.iter().filter(|it| it.is_required);
        let lists = Vec::from_iter(required.map(|it| &it.name).filter(|it| state[it].is_array()));
        lists.iter().for_each(|name| state[name] = Value::Array(Vec::new()));
        let mut session = self.open_for_guesses(cx, own).await?;
        let has_items = match session.read(&guess(state, unused_name().into())).await {
            Ok(Some(found)) => lists.iter().any(|name| !found.state[name][0].is_null()),
            Err(failure) if failure.transient => return Err(failure),
            Ok(None) | Err(_) => false,
        };
        drop(session);
        if !has_items || cx.namesakes(own).await?.iter().any(|it| it.instance.physical_id.is_some())
        {
            return Ok(Site::Free);
        }
        let types = || own.properties.iter().filter(|it| it.0.ends_with("_type"));
        let may_have_given =
            |other: &Peer| types().all(|(name, it)| other.instance.property(name).value() == it);
        Ok(if self.neighbours(cx, own).await?.iter().any(may_have_given) {
            Site::Free
        } else {
            Site::Occupied
        })
    }

    /// Whether a state that was found by a guess is that of a stored one. It may still have the guessed id.
    fn is_guess_of(&self, found: &Value, stored: &Value) -> bool {
        let (parts, is_whole) = self.parts_of_id(stored, |_| true);
        self.is_same_state(found, stored)
            || (is_whole && !parts.is_empty() && parts.iter().all(|(name, it)| found[name] == *it))
    }

    async fn has_owner(&self, cx: &dyn Context, own: &Instance, id: &str) -> Result<bool> {
        for Peer { implementation, instance, .. } in cx.staying_peers(id).await? {
            if implementation == self.descriptor.name
                && self.kind.plugin.may_share_server(&own.properties, &instance.properties).await
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether another configuration finds a resource's object, or one just like it. In doubt it does.
    pub(super) async fn is_reached_by(
        &self,
        cx: &dyn Context,
        it: &Instance,
        configuration: &Value,
    ) -> Result<bool> {
        let mut there = it.clone();
        Arc::make_mut(&mut there.properties).insert(PROVIDER.into(), configuration.clone());
        match refresh(&mut self.open_for_guesses(cx, &there).await?, it).await {
            Err(failure) if failure.transient => Err(failure),
            found => Ok(!matches!(found, Ok(None))),
        }
    }

    async fn open_for_guesses(&self, cx: &dyn Context, it: &Instance) -> Result<Session> {
        let configuration = self.kind.plugin.known_configuration_in(&it.properties)?;
        Session::open(&self.kind, cx, Some(&configuration), Sharing::Guesses).await
    }
}

fn guess(mut state: Value, id: Value) -> Object {
    state.get_mut("id").into_iter().for_each(|it| it.clone_from(&id));
    Object { state, private: Vec::new() }
}

fn unused_name() -> String {
    format!("x{:08x}", Uuid::new_v4().as_fields().0)
}

//! Looking for an object before its create.
//!
//! Some creates take an object that exists, and answer as if they had made it. A rollback would then
//! delete what was somebody else's. The protocol has no search, so the plug-in is asked to read a state
//! that is guessed from the properties.

use settle_resources::{Context, Failure, Fields, Instance, Peer, Result, has_unknown};
use settle_template::{Map, Value};
use uuid::Uuid;

use super::{ResourceType, refresh};
use crate::address::has_word;
use crate::plugin::{PROVIDER, Plugin};
use crate::session::Sharing;
use crate::state::{Object, Stored, state_of};

/// The key of its `update_policy`.
pub(super) const IMPORT_EXISTING: &str = "import_existing";

/// What the words begin with that say to whom a link gives something.
const GRANTEE: [&str; 5] = ["role", "user", "member", "principal", "grantee"];

/// What a create is about to meet.
pub(super) enum Site {
    /// No object, or one that a resource of the tree has.
    Free,
    /// An object that this resource of the tree may be making.
    Busy(String),
    /// An object that the resource is asked to take, as its import gives it, and the properties that
    /// an update then changes.
    Object(Object, Vec<String>),
    /// What the create writes over.
    Covered,
    /// What a grantee from outside the tree has by default, or as an owner. No read shows that.
    Unseen,
}

impl ResourceType {
    /// Refuses a create that would take an object unasked. What needs no configuration is on no server.
    pub(super) async fn survey(&self, cx: &dyn Context, own: &Instance) -> Result<Site> {
        let config = self.kind.config(&own.properties)?;
        if !own.properties.contains_key(PROVIDER) || own.properties.values().any(has_unknown) {
            return Ok(Site::Free);
        }
        let Some(attribute) = self.given_name(&config) else {
            return self.survey_items(cx, own, config).await;
        };
        let Some(found) = self.find_named(cx, own, &config, attribute).await? else {
            return Ok(Site::Free);
        };
        let id = self.id_of(&found.state).unwrap_or_default();
        let relatives = [
            cx.namesakes(own).await?,
            cx.peers(id).await?,
            cx.look_alikes(&self.descriptor.name, &self.as_planned(own)).await?,
        ];
        for other in relatives.iter().flatten().filter(|it| it.other_stack.is_none()) {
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
        if self.ends_of(&found.state).is_some() {
            return Ok(Site::Covered);
        }
        let refuse = |why: String| {
            let message =
                format!("a {} with the id {id} exists already, and {why}", self.kind.name);
            Err(Failure::new("AlreadyExists", message))
        };
        if let Some(owner) = self.owner(cx, own, id).await? {
            return refuse(format!("belongs to {}", owner.place()));
        } else if own.update_policy.field(IMPORT_EXISTING).value() != true {
            return refuse(format!(
                "this stack has not made it. To manage it, and delete it with the stack, give this \
                 resource update_policy: {{{IMPORT_EXISTING}: true}}"
            ));
        }
        let mut session = self.open(cx, &own.properties, Sharing::Guesses).await?;
        let object = match session.import(id).await {
            Ok(Some(object)) => object,
            Err(failure) if failure.transient => return Err(failure),
            // Not every type has an import.
            Ok(None) | Err(_) => return Ok(Site::Covered),
        };
        let (now, plan) =
            self.plan_without_links((cx, &mut session), own, object.clone(), &config).await?;
        // An import leaves out what only steers the plug-in, and the plan fills that in.
        let is_shown = |it: &(String, Value)| !it.1.is_null() || own.properties.contains_key(&it.0);
        let changed =
            self.changed(&now, &plan).into_iter().filter(is_shown).map(|it| it.0).collect();
        match plan.forcing.join(", ") {
            none if none.is_empty() => Ok(Site::Object(object, changed)),
            forcing => refuse(format!("no update can give it the template's {forcing}")),
        }
    }

    /// Whether a resource names an object that this operation has made. What it meets there is no older.
    pub(super) async fn names_new_object(&self, cx: &dyn Context, own: &Instance) -> Result<bool> {
        Ok(self.named_by(cx, own).await?.iter().any(|it| it.1.is_new))
    }

    /// The resources of the tree that a resource names, each with the property that does.
    async fn named_by(&self, cx: &dyn Context, own: &Instance) -> Result<Vec<(String, Peer)>> {
        let (mut found, names) = (Vec::new(), self.names_of(own).unwrap_or_default());
        for (property, text) in &names.mentions {
            for other in cx.called(text).await? {
                let kind = cx.provider(&other.implementation);
                let theirs = kind.and_then(|it| it.extensions().cascade.names(&other.instance));
                if other.implementation.ends_with(property)
                    && theirs.is_some_and(|it| names.mention_of(&it).is_some())
                    && self
                        .kind
                        .plugin
                        .is_same_account(&own.properties, &other.instance.properties)
                        .await
                {
                    found.push((property.clone(), other));
                }
            }
        }
        Ok(found)
    }

    /// A resource that has no object yet, with the data by which those like it are found.
    fn as_planned(&self, own: &Instance) -> Instance {
        Instance { data: self.with_scopes(Map::new()), ..own.clone() }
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

    /// What gives items, as a grant does, holds nothing, and every role has some. So it is never refused.
    async fn survey_items(
        &self,
        cx: &dyn Context,
        own: &Instance,
        mut state: Value,
    ) -> Result<Site> {
        if !self.gives_items(own) {
            return Ok(Site::Free);
        }
        let types = || own.properties.iter().filter(|it| it.0.ends_with("_type"));
        let may_have_given = |other: &Peer| {
            other.other_stack.is_none()
                && types().all(|(name, it)| other.instance.property(name).value() == it)
        };
        if cx.namesakes(own).await?.iter().any(|it| it.instance.physical_id.is_some())
            || self.neighbours(cx, &self.as_planned(own)).await?.iter().any(may_have_given)
        {
            return Ok(Site::Free);
        }
        let required = self.kind.block.attributes.iter().filter(|it| it.is_required);
        let (lists, singles): (Vec<_>, Vec<_>) =
            required.map(|it| &it.name).partition(|it| state[it].is_array());
        lists.iter().for_each(|name| state[name] = Value::Array(Vec::new()));
        let guessed = guess(state, unused_name().into());
        match self.open(cx, &own.properties, Sharing::Guesses).await?.read(&guessed).await {
            Ok(Some(found)) if lists.iter().any(|name| !found.state[name][0].is_null()) => {
                return Ok(Site::Covered);
            }
            Err(failure) if failure.transient => return Err(failure),
            Ok(_) | Err(_) => {}
        }
        let Some(grantee) = singles.into_iter().find(|it| has_word(it, &GRANTEE)) else {
            return Ok(Site::Free);
        };
        let is_own = self.named_by(cx, own).await?.iter().any(|it| it.0 == *grantee);
        Ok(if is_own { Site::Free } else { Site::Unseen })
    }

    /// Whether a state that was found by a guess is that of a stored one. It may still have the guessed id.
    fn is_guess_of(&self, found: &Value, stored: &Value) -> bool {
        let (parts, is_whole) = self.parts_of_id(stored, |_| true);
        self.is_same_state(found, stored)
            || (is_whole && !parts.is_empty() && parts.iter().all(|(name, it)| found[name] == *it))
    }

    async fn owner(&self, cx: &dyn Context, own: &Instance, id: &str) -> Result<Option<Peer>> {
        for other in cx.staying_peers(id).await? {
            if other.implementation == self.descriptor.name
                && self
                    .kind
                    .plugin
                    .may_share_server(&own.properties, &other.instance.properties)
                    .await
            {
                return Ok(Some(other));
            }
        }
        Ok(None)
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

fn guess(mut state: Value, id: Value) -> Object {
    state.get_mut("id").into_iter().for_each(|it| it.clone_from(&id));
    Object { state, private: Vec::new() }
}

fn unused_name() -> String {
    format!("x{:08x}", Uuid::new_v4().as_fields().0)
}

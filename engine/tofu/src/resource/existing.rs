//! Looking for an object before its create.
//!
//! Some creates take an object that exists, and answer as if they had made it. A rollback would then
//! delete what was somebody else's.

use settle_resources::{Context, Failure, Fields, Instance, Peer, Result, has_unknown};
use settle_template::{Map, Value};

use super::ResourceType;
use crate::address::has_word;
use crate::plugin::PROVIDER;
use crate::session::Sharing;
use crate::state::{Object, Stored, state_of};

/// The key of its `update_policy`.
pub(super) const IMPORT_EXISTING: &str = "import_existing";

/// What the words begin with that say to whom a link gives something.
const GRANTEE: [&str; 5] = ["role", "user", "member", "principal", "grantee"];

/// What a create is about to meet.
pub(super) enum Prior {
    /// No object, or one that a resource of the tree has.
    None,
    /// An object that this resource of the tree may be making.
    Busy(String),
    /// An object that the resource is asked to take, as its import gives it, and the properties that
    /// an update then changes.
    Object(Object, Vec<String>),
    /// What the create writes over, with its state if that has an id.
    Overwritten(Value),
    /// What a grantee from outside the tree has by default, or as an owner. No read shows that.
    Unseen,
}

impl ResourceType {
    /// Refuses a create that would take an object unasked. What needs no configuration is on no server.
    pub(super) async fn find_prior(&self, cx: &dyn Context, own: &Instance) -> Result<Prior> {
        let config = self.kind.config(&own.properties)?;
        if !own.properties.contains_key(PROVIDER) || own.properties.values().any(has_unknown) {
            return Ok(Prior::None);
        }
        let Some(attribute) = self.given_name(&config) else {
            return self.find_prior_items(cx, own, config).await;
        };
        let Some(found) = self.find_named(cx, own, &config, attribute).await? else {
            return Ok(Prior::None);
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
                return Ok(Prior::Busy(other.instance.name.clone()));
            } else if self.is_guess_of(&found.state, &state_of(&other.instance)?) {
                return Ok(Prior::None);
            }
        }
        if self.ends_of(&found.state).is_some() {
            return Ok(Prior::Overwritten(found.state));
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
            Ok(None) | Err(_) => return Ok(Prior::Overwritten(found.state)),
        };
        let (now, plan) =
            self.plan_without_links((cx, &mut session), own, object.clone(), &config).await?;
        // An import leaves out what only steers the plug-in, and the plan fills that in.
        let is_shown = |it: &(String, Value)| !it.1.is_null() || own.properties.contains_key(&it.0);
        let changed =
            self.changed(&now, &plan).into_iter().filter(is_shown).map(|it| it.0).collect();
        match plan.forcing.join(", ") {
            none if none.is_empty() => Ok(Prior::Object(object, changed)),
            forcing => refuse(format!("no update can give it the template's {forcing}")),
        }
    }

    /// A resource that has no object yet, with the data by which those like it are found.
    fn as_planned(&self, own: &Instance) -> Instance {
        Instance { data: self.with_scopes(Map::new()), ..own.clone() }
    }

    /// What gives items, as a grant does, holds nothing, and every role has some. So it is never refused.
    async fn find_prior_items(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: Value,
    ) -> Result<Prior> {
        if !self.gives_items(own) {
            return Ok(Prior::None);
        }
        let types = || own.properties.iter().filter(|it| it.0.ends_with("_type"));
        let may_have_given = |other: &Peer| {
            other.other_stack.is_none()
                && types().all(|(name, it)| other.instance.property(name).value() == it)
        };
        if cx.namesakes(own).await?.iter().any(|it| it.instance.physical_id.is_some())
            || self.neighbours(cx, &self.as_planned(own)).await?.iter().any(may_have_given)
        {
            return Ok(Prior::None);
        }
        if self.finds_items(cx, own, config).await? {
            return Ok(Prior::Overwritten(Value::Null));
        }
        let required = self.kind.block.attributes.iter().filter(|it| it.is_required);
        let Some(grantee) = required
            .map(|it| &it.name)
            .find(|it| has_word(it, &GRANTEE) && own.property(it).value().is_string())
        else {
            return Ok(Prior::None);
        };
        let is_own = self.named_by(cx, own).await?.iter().any(|it| it.0 == *grantee);
        Ok(if is_own { Prior::None } else { Prior::Unseen })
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
}

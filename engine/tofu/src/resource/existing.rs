//! Looking for an object before its create.
//!
//! Some creates take an object that exists, and answer as if they had made it. A rollback would then
//! delete what was somebody else's.

use settle_resources::{Context, Descriptor, Failure, Fields, Instance, Peer, Result, has_unknown};
use settle_template::{Map, Value};

use super::{DELETE_FIRST, ResourceType};
use crate::plugin::PROVIDER;
use crate::session::{Plan, Sharing};
use crate::state::{Object, Stored, state_of};

/// The key of its `update_policy`.
pub(super) const IMPORT_EXISTING: &str = "import_existing";

/// What a create is about to meet.
pub(super) enum Prior {
    /// No object, or one that a resource of the tree has.
    None,
    /// An object that this resource may be making.
    Busy(String),
    /// An object that another resource of the tree has. This refuses the create, but a preview does not
    /// know whether that one gives it up first.
    Held(Failure),
    Met(Met),
}

#[derive(Default)]
pub(super) struct Met {
    /// The object as its import gives it, if that takes the place of the create.
    pub(super) imported: Option<Object>,
    /// The full path, if it is a file.
    pub(super) file: Option<String>,
    /// Whether it may have been there before the operation, so that no rollback deletes it.
    pub(super) is_older: bool,
    /// Whether it may have more than is asked for, also after the create.
    pub(super) needs_update: bool,
    /// What a plan says of it.
    pub(super) remark: Option<String>,
}

impl Met {
    pub(super) const WRITES_OVER: &str = "it writes over what exists, which no rollback gives back";

    pub(super) fn written_over(is_older: bool) -> Self {
        Self { remark: Some(Self::WRITES_OVER.into()), ..Self::alike(is_older) }
    }

    /// What the create may write over unasked, since nothing is lost by that.
    pub(super) fn alike(is_older: bool) -> Self {
        let remark = Some("it exists already, so a rollback leaves it".into());
        Self { is_older, needs_update: true, remark, ..Self::default() }
    }
}

impl ResourceType {
    /// Refuses a create that would take an object unasked.
    pub(super) async fn find_prior(&self, cx: &dyn Context, own: &Instance) -> Result<Prior> {
        let is_on_server = own.properties.contains_key(PROVIDER);
        if !is_on_server && !self.kind.writes_file() {
            return Ok(Prior::None);
        }
        let config = self.kind.config(&own.properties)?;
        if let Some(file) = self.kind.file_at(&config) {
            return self.find_prior_file(cx, own, file).await;
        } else if !is_on_server || own.properties.values().any(has_unknown) {
            return Ok(Prior::None);
        }
        match self.given_name(&config) {
            Some(attribute) => self.find_prior_named(cx, own, &config, attribute).await,
            None if self.gives_items(own) => self.find_prior_items(cx, own, config).await,
            None => Ok(Prior::None),
        }
    }

    pub(super) fn may_import(own: &Instance) -> bool {
        own.update_policy.field(IMPORT_EXISTING).value() == true
    }

    /// The reason for a refusal, followed by its remedy.
    pub(super) fn with_way_to_import(why: &str, aim: &str) -> String {
        format!("{why}. To {aim}, give this resource update_policy: {{{IMPORT_EXISTING}: true}}")
    }

    async fn find_prior_named(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: &Value,
        attribute: &str,
    ) -> Result<Prior> {
        let Some(found) = self.find_named(cx, own, config, attribute).await? else {
            return Ok(Prior::None);
        };
        let id = self.id_of(&found.state).unwrap_or_default();
        let relatives = [
            cx.namesakes(own).await?,
            cx.peers(id).await?,
            cx.look_alikes(&self.descriptor.name, &self.as_planned(own)).await?,
        ];
        let ends = self.ends_of(&found.state).map(Value::from);
        let mut is_passed_on = false;
        for other in relatives.iter().flatten().filter(|it| it.other_stack.is_none()) {
            let it = &other.instance;
            if !self.is_of_account(other, own).await {
                continue;
            } else if other.is_busy && matches!(Stored::read(&it.data)?, Stored::Unanswered { .. })
            {
                return Ok(Prior::Busy(it.name.clone()));
            } else if ends.is_some() && it.data.get(Descriptor::ENDS) == ends.as_ref() {
                return Ok(Prior::None);
            } else if !self.is_guess_of(&found.state, &state_of(it)?) {
                continue;
            } else if other.stays {
                return Ok(Prior::None);
            }
            is_passed_on |= !other.is_retained;
        }
        if is_passed_on {
            return self.take_over(cx, own, config, id).await;
        }
        let is_older = !self.lies_in_new_object(cx, own, &found.state).await?;
        let refuse = |why: String| {
            let message =
                format!("a {} with the id {id} exists already, and {why}", self.kind.name);
            Err(Failure::new("AlreadyExists", message))
        };
        if ends.is_some() {
            let is_own = !is_older || self.is_listed(cx, own, &found).await?;
            let mut session = self.open(cx, &own.properties, Sharing::Guesses).await?;
            let changed = self.changed(&found, &session.plan(Some(&found), config).await?);
            return match changed.keys().next().filter(|_| !is_own) {
                None => Ok(Prior::Met(Met::alike(is_older))),
                Some(_) if Self::may_import(own) => Ok(Prior::Met(Met::written_over(is_older))),
                Some(name) => refuse(Self::with_way_to_import(
                    &format!("has another {name}"),
                    "write over it",
                )),
            };
        } else if let Some(owner) = self.owner(cx, own, id).await? {
            return refuse(format!("belongs to {}", owner.place()));
        } else if !Self::may_import(own) {
            let aim = "manage it, and delete it with the stack";
            return refuse(Self::with_way_to_import("this stack has not made it", aim));
        }
        let Some((object, now, plan)) = self.plan_import(cx, own, config, id).await? else {
            return Ok(Prior::Met(Met::written_over(is_older)));
        };
        if !plan.forcing.is_empty() {
            let forcing = plan.forcing.join(", ");
            return refuse(format!("no update can give it the template's {forcing}"));
        }
        // An import leaves out what only steers the plug-in, and the plan fills that in.
        let is_shown = |it: &(String, Value)| !it.1.is_null() || own.properties.contains_key(&it.0);
        let with_value = |(name, value): (String, Value)| {
            let is_secret = self.kind.block.attribute(&name).is_none_or(|it| it.is_sensitive);
            if is_secret { name } else { format!("{name} (now {value})") }
        };
        let changed =
            Vec::from_iter(self.changed(&now, &plan).into_iter().filter(is_shown).map(with_value));
        let mut remark = "it imports the object that exists".to_owned();
        if !changed.is_empty() {
            remark += &format!(", and changes its {}", changed.join(", "));
        }
        Ok(Prior::Met(Met { imported: Some(object), remark: Some(remark), ..Met::alike(is_older) }))
    }

    /// The object with this id, the same without its links, and the plan for that. Not every type has an import.
    async fn plan_import(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: &Value,
        id: &str,
    ) -> Result<Option<(Object, Object, Plan)>> {
        let mut session = self.open(cx, &own.properties, Sharing::Guesses).await?;
        let object = match session.import(id).await {
            Ok(Some(object)) => object,
            Err(failure) if failure.transient => return Err(failure),
            Ok(None) | Err(_) => return Ok(None),
        };
        let (now, plan) =
            self.plan_without_links((cx, &mut session), own, object.clone(), config).await?;
        Ok(Some((object, now, plan)))
    }

    /// For the object of a resource that goes: it has another name in the template, or its delete has failed.
    async fn take_over(
        &self,
        cx: &dyn Context,
        own: &Instance,
        config: &Value,
        id: &str,
    ) -> Result<Prior> {
        let wants_new = own.update_policy.field(DELETE_FIRST).value() == false;
        Ok(match self.plan_import(cx, own, config, id).await? {
            Some((object, _, plan)) if plan.forcing.is_empty() && !wants_new => {
                Prior::Met(Met { imported: Some(object), needs_update: true, ..Met::default() })
            }
            _ => Prior::None,
        })
    }

    /// A resource that has no object yet, with the data by which those like it are found.
    pub(super) fn as_planned(&self, own: &Instance) -> Instance {
        Instance { data: self.with_scopes(Map::new()), ..own.clone() }
    }

    async fn owner(&self, cx: &dyn Context, own: &Instance, id: &str) -> Result<Option<Peer>> {
        for other in cx.staying_peers(id).await? {
            if other.implementation == self.descriptor.name
                && self.may_share_server(own, &other).await
            {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }
}

//! A resource's keys besides its type and properties: `metadata`, `update_policy`,
//! `deletion_policy`, `external_id`, `import_id` and `protect`.

use std::collections::BTreeMap;

use settle_template::{
    Answers, DeletionPolicy, Error, ErrorKind, Evaluated, Expr, Map, Partial, ResourceDefinition,
    Value, python,
};

use super::fault::Fault;
use crate::{Blueprint, Invalid, Planned, Result};

/// The values of a resource's keys.
#[derive(Clone, Default)]
pub struct Keys {
    /// Its `metadata`.
    pub metadata: Map,
    /// Its `update_policy`, converted by its type's rules.
    pub update_policy: Map,
    /// Its `deletion_policy`.
    pub deletion_policy: DeletionPolicy,
    /// Its `external_id`.
    pub external_id: Option<String>,
    /// Its `import_id`, unless that is empty.
    pub import_id: Option<String>,
    /// Its `protect`.
    pub protect: bool,
}

/// The keys that keep a resource's contents from being lost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Safeguard {
    /// Its `protect`.
    pub protect: bool,
    /// Its `deletion_policy`.
    pub deletion_policy: DeletionPolicy,
    /// Those in its nested stack.
    pub within: Safeguards,
}

impl Safeguard {
    /// Stands for the name of each member of a group. No resource can be called so.
    pub const EACH_MEMBER: &str = "/";
}

/// By name, those of the resources that have any.
pub type Safeguards = BTreeMap<String, Safeguard>;

impl Blueprint {
    /// Those of this stack's own resources.
    pub fn safeguards(&self) -> Safeguards {
        let one = |name: &String| {
            let Keys { protect, deletion_policy, .. } = self.keys_without_lookups(name).ok()?;
            let own = || {
                (name.clone(), Safeguard { protect, deletion_policy, within: Safeguards::new() })
            };
            (protect || deletion_policy != DeletionPolicy::Delete).then(own)
        };
        self.resources.keys().filter_map(one).collect()
    }
    /// A resource's keys: evaluated and checked.
    pub fn keys(&self, name: &str, answers: &Answers) -> Result<Evaluated<Keys>, Error> {
        let planned = self.resources.get(name).ok_or_else(|| self.lacks("resource", name))?;
        let definition = self.definition(name);
        let mut needs = Vec::new();
        let mut value = |expr: &Option<Expr>| {
            Ok::<_, Error>(match expr.as_ref().map(|expr| self.scope().evaluate(expr, answers)) {
                None => Value::Null,
                Some(evaluated) => match evaluated? {
                    Evaluated::Value(value) => value,
                    Evaluated::Needs(lookups) => {
                        needs.extend(lookups);
                        Value::Null
                    }
                },
            })
        };
        let metadata = value(&definition.metadata)?;
        let update_policy = value(&definition.update_policy)?;
        let external_id = value(&definition.external_id)?;
        let (import_id, protect) = (value(&definition.import_id)?, value(&definition.protect)?);
        if !needs.is_empty() {
            return Ok(Evaluated::Needs(needs));
        }
        let update_policy = self.update_policy(name, planned, update_policy.into())?;
        Ok(Evaluated::Value(Keys {
            metadata: self.map(name, "metadata", metadata)?,
            update_policy: self.map(
                name,
                "update_policy",
                update_policy.known().cloned().unwrap_or_default(),
            )?,
            deletion_policy: self.scope().deletion_policy(definition)?.unwrap_or_default(),
            external_id: (!external_id.is_null()).then(|| python::to_text(&external_id)),
            import_id: self.import_id(name, import_id)?,
            protect: self.protect(name, protect)?,
        }))
    }

    /// A resource's keys, but for `metadata` and `update_policy`, which may await other resources.
    pub fn keys_without_lookups(&self, name: &str) -> Result<Keys, Error> {
        let definition = self.definition(name);
        let known = |expr: &Option<Expr>| {
            let value = expr.as_ref().map(|it| self.scope().preview(it)).transpose()?;
            Ok::<_, Error>(value.and_then(Partial::into_known).unwrap_or_default())
        };
        let external_id = known(&definition.external_id)?;
        Ok(Keys {
            deletion_policy: self.scope().deletion_policy(definition)?.unwrap_or_default(),
            external_id: (!external_id.is_null()).then(|| python::to_text(&external_id)),
            import_id: self.import_id(name, known(&definition.import_id)?)?,
            protect: self.protect(name, known(&definition.protect)?)?,
            ..Keys::default()
        })
    }

    fn import_id(&self, name: &str, value: Value) -> Result<Option<String>, Error> {
        match value {
            Value::Null => Ok(None),
            Value::String(id) => Ok(Some(id.trim().to_owned()).filter(|id| !id.is_empty())),
            Value::Number(id) => Ok(Some(id.to_string())),
            _ => Err(self.refuse_key(
                name,
                &self.definition(name).import_id,
                "import_id must be an id",
            )),
        }
    }

    fn protect(&self, name: &str, value: Value) -> Result<bool, Error> {
        let cause = "protect must be true or false";
        (value.as_bool().or(value.is_null().then_some(false)))
            .ok_or_else(|| self.refuse_key(name, &self.definition(name).protect, cause))
    }

    fn refuse_key(&self, name: &str, key: &Option<Expr>, cause: &str) -> Error {
        let position = key.as_ref().map_or(self.definition(name).position, Expr::position);
        self.refuse(ErrorKind::StackValidationFailed, name, position, cause)
    }

    /// Whether a resource's properties count. Those of an external resource do not, as in Heat.
    pub(super) fn reads_properties(&self, name: &str, planned: &Planned) -> Result<bool, Error> {
        Ok(planned.implementation.descriptor().reads_properties() && !self.may_be_external(name)?)
    }

    fn may_be_external(&self, name: &str) -> Result<bool, Error> {
        let Some(expr) = &self.definition(name).external_id else { return Ok(false) };
        Ok(self.scope().preview(expr)? != Partial::Known(Value::Null))
    }

    /// Every expression of a resource that may refer to another.
    pub(super) fn expressions(&self, name: &str) -> impl Iterator<Item = &Expr> {
        let definition = self.definition(name);
        let ResourceDefinition { metadata, update_policy, external_id, import_id, protect, .. } =
            definition;
        let keys = [metadata, update_policy, external_id, import_id, protect];
        std::iter::once(&definition.properties).chain(keys.into_iter().flatten())
    }

    /// Checks what is known of the keys before any resource exists.
    pub(super) fn check_keys(&self, name: &str, planned: &Planned) -> Result<(), Error> {
        let (definition, kind) = (self.definition(name), &planned.implementation);
        if let Some(expr) = &definition.metadata
            && let Partial::Known(metadata) = self.scope().preview(expr)?
        {
            self.map(name, "metadata", metadata)?;
        }
        if let Some(expr) = &definition.update_policy {
            self.update_policy(name, planned, self.scope().preview(expr)?)?;
        }
        let imports = (definition.import_id.is_some() || definition.protect.is_some())
            && self.keys_without_lookups(name)?.import_id.is_some();
        if imports && self.may_be_external(name)? {
            let cause =
                "it has both an external_id and an import_id; keep the second to manage the object";
            return Err(self.refuse_key(name, &definition.import_id, cause));
        }
        let snapshot = self.scope().deletion_policy(definition)? == Some(DeletionPolicy::Snapshot);
        let (error, key, cause) = if snapshot && !kind.descriptor().can_snapshot_on_delete {
            (
                ErrorKind::StackValidationFailed,
                &definition.deletion_policy,
                "the deletion_policy Snapshot",
            )
        } else if (kind.descriptor().holds_stack() || kind.descriptor().plugin.is_some())
            && self.may_be_external(name)?
        {
            (ErrorKind::NotSupported, &definition.external_id, "an external_id")
        } else if imports && !kind.descriptor().acts_outside() {
            (ErrorKind::NotSupported, &definition.import_id, "an import_id")
        } else {
            return Ok(());
        };
        let cause = format!("{cause} is not supported by {}", planned.type_name.escape_debug());
        Err(self.refuse(
            error,
            name,
            key.as_ref().map_or(definition.position, Expr::position),
            &cause,
        ))
    }

    fn update_policy(
        &self,
        name: &str,
        planned: &Planned,
        given: Partial,
    ) -> Result<Partial, Error> {
        let converted = planned.implementation.descriptor().convert_update_policy(given);
        converted.map_err(|invalid| self.place(name, Fault::Own(invalid.under("update_policy"))))
    }

    fn map(&self, name: &str, key: &str, value: Value) -> Result<Map, Error> {
        match value {
            Value::Null => Ok(Map::new()),
            Value::Object(map) => Ok(map),
            _ => Err(self.place(name, Fault::Own(Invalid::new("it must be a map").under(key)))),
        }
    }
}

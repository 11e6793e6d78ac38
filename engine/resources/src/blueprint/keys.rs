//! A resource's keys besides its type and properties: `metadata`, `update_policy`,
//! `deletion_policy` and `external_id`.

use settle_template::{
    Answers, DeletionPolicy, Error, ErrorKind, Evaluated, Expr, Map, Partial, Value, python,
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
}

impl Blueprint {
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
        }))
    }

    /// A resource's keys, but for `metadata` and `update_policy`, which may await other resources.
    pub fn keys_without_lookups(&self, name: &str) -> Result<Keys, Error> {
        let definition = self.definition(name);
        let external_id = definition.external_id.as_ref().map(|it| self.scope().preview(it));
        let external_id = external_id.transpose()?.and_then(Partial::into_known);
        Ok(Keys {
            deletion_policy: self.scope().deletion_policy(definition)?.unwrap_or_default(),
            external_id: external_id.filter(|id| !id.is_null()).map(|id| python::to_text(&id)),
            ..Keys::default()
        })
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
        let keys = [&definition.metadata, &definition.update_policy, &definition.external_id];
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
        let snapshot = self.scope().deletion_policy(definition)? == Some(DeletionPolicy::Snapshot);
        let (error, key, cause) = if snapshot && !kind.descriptor().can_snapshot_on_delete {
            (
                ErrorKind::StackValidationFailed,
                &definition.deletion_policy,
                "the deletion_policy Snapshot",
            )
        } else if kind.descriptor().holds_stack() && self.may_be_external(name)? {
            (ErrorKind::NotSupported, &definition.external_id, "an external_id")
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

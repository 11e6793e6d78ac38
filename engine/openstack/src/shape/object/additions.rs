//! What others have added to an object. Drift names it, and neither an update nor a repair removes it.

use std::sync::Arc;

use serde_json::Value;
use settle_resources::{Claim, Field, Fields, Instance, Result};
use settle_template::{Map, python};

use super::{Api, Condition, Parts, fulfils, without_blanks};
use crate::client::lookup::{pluck, unless_missing};

impl Api<'_> {
    /// Those of these parts that no resource of the tree stands for.
    pub(crate) async fn added_parts(&self, noun: &str, parts: &[Value]) -> Result<Vec<Claim>> {
        let ids = self.foreign_ids(pluck(parts, "id")).await?;
        Ok(ids.iter().map(|id| Claim::new(format!("the {noun} {id}"))).collect())
    }

    /// The items of a list that none of these sets of properties asks for.
    pub(crate) async fn additions(
        &self,
        key: &str,
        all: &[Arc<Map>],
        held: &Value,
    ) -> Result<Vec<Value>> {
        let mut added = Field::from(held).list().to_vec();
        for properties in all {
            if added.is_empty() {
                break;
            }
            let declared = self.declared(key, properties).await?;
            added.retain(|item| !declared.iter().any(|asked| fulfils(item, asked)));
        }
        Ok(added)
    }

    /// The items that properties ask for in a list, in the service's terms.
    async fn declared(&self, key: &str, properties: &Map) -> Result<Vec<Value>> {
        let usual = || Some(self.kind.cleared.iter().find(|it| it.0 == key)?.1.clone());
        let given = properties.get(key).and_then(without_blanks).or_else(usual);
        let mut body = Map::from_iter([(key.to_owned(), given.unwrap_or_default())]);
        unless_missing(self.kind.translate(&self.cloud, &mut body).await)?;
        Ok(body.field(key).list().to_vec())
    }

    /// Makes drift count, of the properties that others may add to, only what the template gives.
    pub(super) async fn disregard_additions(
        &self,
        instance: &Instance,
        object: &Value,
        drift: &mut Map,
    ) -> Result<()> {
        for &(key, field) in &self.kind.additive {
            if drift.shift_remove(key).is_none() {
                continue;
            }
            let left = match &object[field] {
                Value::Object(held) => own_keys(held, instance.property(key)),
                held => {
                    let (declared, mut held) = (
                        self.declared(key, &instance.properties).await?,
                        Field::from(held).list().to_vec(),
                    );
                    held.retain(|item| declared.iter().any(|asked| fulfils(item, asked)));
                    let is_whole =
                        declared.iter().all(|asked| held.iter().any(|item| fulfils(item, asked)));
                    let held = self
                        .kind
                        .in_template_terms(Map::from_iter([(key.to_owned(), held.into())]));
                    (!is_whole).then(|| held.field(key).value().clone())
                }
            };
            drift.extend(left.map(|left| (key.to_owned(), left)));
        }
        Ok(())
    }

    /// What an object has that its properties do not ask for.
    pub(super) async fn undeclared(
        &self,
        instance: &Instance,
        object: &Value,
    ) -> Result<Vec<Claim>> {
        let (kind, mut found) = (self.kind, Vec::new());
        if matches!(
            kind.hooks.condition(self, instance, object),
            Condition::Broken | Condition::Impaired | Condition::NeverWorked
        ) {
            found.push(Claim::new(format!("the status {}", self.status(object))));
        }
        for &(key, field) in &kind.additive {
            let mut added = added_keys(&object[field], instance.property(key));
            // Nova shows an aggregate's zone among its metadata.
            added.retain(|name| kind.descriptor.property(name).is_none());
            let items = self
                .additions(key, std::slice::from_ref(&instance.properties), &object[field])
                .await?;
            added.extend(items.iter().map(python::to_text));
            found.extend(added.iter().map(|item| among(item, key)));
        }
        // Where the template leaves a choice open, the object should still have what was chosen.
        let open =
            kind.descriptor.properties.iter().filter(|it| it.is_updatable()).map(|it| it.name());
        for key in
            Vec::from_iter(open.filter(|key| {
                !instance.properties.contains_key(*key) && !kind.shared.0.contains(key)
            }))
        {
            let field = kind.renames.iter().find(|it| it.0 == key).map_or(key, |it| it.1);
            let Some(stored) = instance.attributes.get(field) else { continue };
            let now = kind.hooks.attribute(self, object, field).await?;
            let is_same = match (stored, &now) {
                (Value::Array(stored), Value::Array(now)) => {
                    stored.iter().all(|item| now.contains(item))
                }
                (stored, now) => stored == now || stored.is_object(),
            };
            if !is_same {
                found.push(Claim::new(format!(
                    "{} as its {key}, and had {}",
                    python::to_text(&now),
                    python::to_text(stored)
                )));
            }
        }
        for parts in &kind.parts {
            if let Parts::Listed(field, noun) = *parts {
                found.extend(self.added_parts(noun, object.field(field).list()).await?);
            }
        }
        found.extend(kind.hooks.undeclared(self, instance, object).await?);
        Ok(found)
    }
}

/// An item or a key that someone has added to a property.
pub(crate) fn among(item: &str, property: &str) -> Claim {
    Claim::new(format!("{item} among its {property}"))
}

/// The keys of a map that a property does not give.
pub(crate) fn added_keys(held: &Value, given: Field<'_>) -> Vec<String> {
    Field::from(held)
        .entries()
        .map(|(key, _)| key.clone())
        .filter(|key| given.value().get(key).is_none())
        .collect()
}

/// The entries of a map that a property gives, unless they are just as it gives them.
pub(crate) fn own_keys(held: &Map, given: Field<'_>) -> Option<Value> {
    let (mut own, wanted) = (held.clone(), given.text_map());
    own.retain(|key, _| wanted.contains_key(key));
    (own != wanted).then(|| own.into())
}

//! From properties to the fields of a create or an update, and back.

use serde_json::Value;
use settle_resources::{Failure, Field, Fields, Property, Result, Run};
use settle_template::{Map, python};

use super::{Api, Object};
use crate::client::Cloud;
use crate::client::lookup::resolve_all;
use crate::shape::steps::{all_properties, name, physical_id};
use crate::shape::takeover;

impl Api<'_> {
    /// The fields of a create, without the marker.
    pub(crate) async fn creation(&self, run: &Run) -> Result<Map> {
        self.kind.creation(&self.cloud, run).await
    }

    /// The fields of an update. Only what may have changed is sent: Nova owns some of a port's
    /// fields, and users others.
    pub(crate) async fn changes(&self, run: &Run, held: &Value) -> Result<Map> {
        let Object { together, cleared, shared: (shared, sharers), .. } = self.kind;
        let all_together = together.iter().any(|key| run.changes(key));
        let mut body = Map::new();
        for (property, wanted) in self.kind.fields(run) {
            let key = property.name();
            if property.is_updatable()
                && (run.changes(key) || (all_together && together.contains(&key)))
            {
                let cleared = || Some(cleared.iter().find(|it| it.0 == key)?.1.clone());
                body.extend(wanted.or_else(cleared).map(|value| (key.to_owned(), value)));
            }
        }
        self.kind.translate(&self.cloud, &mut body).await?;
        for &(key, field) in &self.kind.additive {
            if let Some(Value::Array(items)) = body.get_mut(field) {
                items.extend(self.additions(key, &all_properties(run), &held[field]).await?);
            }
        }
        let specs = run.property("value_specs").entries().filter(|(key, spec)| {
            let had = |former: &Map| former.field("value_specs").value().get(key) == Some(spec);
            !run.former_properties.iter().all(|former| had(former))
        });
        body.extend(specs.map(|(key, spec)| (key.clone(), spec.clone())));
        self.kind.hooks.adjust(&mut body, run, Some(held))?;
        let first = shared.first().and_then(|field| body.get(*field));
        if first.is_some_and(python::is_falsy)
            && takeover::is_declared(self.cx, sharers, &physical_id(&run.instance)?).await?
        {
            body.retain(|field, _| !shared.contains(&field.as_str()));
        }
        Ok(body)
    }
}

impl Object {
    pub(crate) async fn creation(&self, cloud: &Cloud, run: &Run) -> Result<Map> {
        let given = self.fields(run).filter_map(|(key, it)| Some((key.name().to_owned(), it?)));
        let mut body = given.collect();
        self.translate(cloud, &mut body).await?;
        let specs = run.property("value_specs").entries();
        body.extend(specs.map(|(key, spec)| (key.clone(), spec.clone())));
        self.hooks.adjust(&mut body, run, None)?;
        Ok(body)
    }

    /// Refuses `value_specs` that would overrule a property.
    pub(super) fn validate_value_specs(&self, specs: Field<'_>) -> Result<()> {
        let own = self.descriptor.properties.iter().map(Property::name);
        match own.chain(["shared", "tenant_id"]).find(|key| specs.field(key).known().is_some()) {
            Some(key) => Err(Failure::invalid(format!("{key} is not allowed in value_specs"))),
            None => Ok(()),
        }
    }

    /// Each property that is a field, with its value if it has one.
    fn fields<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = (&'a Property, Option<Value>)> {
        let all = self.descriptor.properties.iter().filter(|it| !self.apart.contains(&it.name()));
        all.map(|it| match (it.name(), run.instance.properties.get(it.name())) {
            ("name", given) => (it, Some(given.cloned().unwrap_or_else(|| name(run).into()))),
            (_, given) => (it, given.and_then(without_blanks)),
        })
    }

    /// From the template's names, of objects and of keys, to the service's.
    pub(super) async fn translate(&self, cloud: &Cloud, body: &mut Map) -> Result<()> {
        resolve_all(&self.descriptor, cloud, body).await?;
        for (path, field) in &self.renames {
            rename(body, path, &|key| (key, field));
        }
        Ok(())
    }

    /// An object's fields under the template's keys.
    pub(super) fn in_template_terms(&self, mut fields: Map) -> Map {
        for (path, field) in self.renames.iter().rev() {
            rename(&mut fields, path, &|key| (field, key));
        }
        fields
    }
}

/// Templates say "not given" with an empty text, which a service would refuse.
pub(crate) fn without_blanks(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) if text.is_empty() => None,
        Value::Array(items) => Some(items.iter().filter_map(without_blanks).collect()),
        Value::Object(map) => Some(
            map.iter()
                .filter_map(|(key, item)| Some((key.clone(), without_blanks(item)?)))
                .collect(),
        ),
        _ => Some(value.clone()),
    }
}

/// `names` makes the old and the new key of the last in the path.
fn rename<'a>(map: &mut Map, path: &'a str, names: &dyn Fn(&'a str) -> (&'a str, &'a str)) {
    let Some((next, rest)) = path.split_once('.') else {
        let (from, to) = names(path);
        if let Some(value) = map.remove(from) {
            map.insert(to.to_owned(), value);
        }
        return;
    };
    let inner = match map.get_mut(next) {
        Some(Value::Array(items)) => items.as_mut_slice(),
        Some(value) => std::slice::from_mut(value),
        None => return,
    };
    for map in inner.iter_mut().filter_map(Value::as_object_mut) {
        rename(map, rest, names);
    }
}

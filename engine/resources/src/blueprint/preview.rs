//! Properties as far as they can be told before the resources that they refer to exist.
//!
//! A preview asks resource types what they would do, and types take whole values. So here a value
//! that is not known yet travels as a placeholder, which equals no real value, and turns back into a hole
//! wherever it would be checked.

use settle_template::{Answers, Error, Identity, Map, Partial, Value};

use super::compile::Undecided;
use crate::{Blueprint, Catalog, Result, Source, filled, is_unknown};

impl Blueprint {
    /// [`Blueprint::compile`], for a nested stack whose parameters come from previewed properties.
    pub fn anticipate(
        catalog: &Catalog,
        source: Source,
        given: &Map,
        identity: Option<&Identity>,
    ) -> Result<Self, Error> {
        let given = given.iter().map(|(name, value)| (name.clone(), holes(value.clone().into())));
        let parameters = source.template.bind(&given.collect(), &source.environment, identity)?;
        Self::plan(catalog, source, parameters, Undecided::Keep)
    }

    /// Whether a resource's condition awaits a value that is not known yet.
    pub fn is_undecided(&self, name: &str) -> bool {
        let condition = self.source.template.resources.get(name).map(|it| &it.condition);
        condition.is_some_and(|condition| self.scope().enabled(condition) == Ok(None))
    }

    /// A resource's properties, with what these answers leave open marked as [unknown](is_unknown).
    /// `None` if not even their names are known.
    pub fn preview_properties(&self, name: &str, answers: &Answers) -> Result<Option<Map>, Error> {
        let planned = self.resources.get(name).ok_or_else(|| self.lacks("resource", name))?;
        if !self.reads_properties(name, planned)? {
            return Ok(Some(Map::new()));
        }
        let given = self.scope().preview_with(&self.definition(name).properties, answers)?;
        let accepted = planned.load(&self.source.library)?.accept(holes(given));
        Ok(match filled(accepted.map_err(|fault| self.place(name, fault))?) {
            Value::Object(properties) => Some(self.described(name, planned, properties)),
            _ => None,
        })
    }
}

fn holes(value: Partial) -> Partial {
    let list = |items: Vec<Partial>| Partial::list(items.into_iter().map(holes).collect());
    match value {
        Partial::Known(value) if is_unknown(&value) => Partial::Unknown,
        Partial::Known(Value::Array(items)) => list(items.into_iter().map(Partial::from).collect()),
        Partial::Known(Value::Object(map)) => {
            Partial::map(map.into_iter().map(|(key, item)| (key, holes(item.into()))).collect())
        }
        Partial::List(items) => list(items),
        Partial::Map(map) => Partial::map(map.into_iter().map(|(k, v)| (k, holes(v))).collect()),
        Partial::Known(_) | Partial::Unknown => value,
    }
}

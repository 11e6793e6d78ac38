//! The state that is proposed to a plug-in for its plan: the configuration, and where that leaves
//! a computed attribute out, the value that the object has.

use std::collections::HashMap;

use settle_template::Value;

use super::{Attribute, Block, Nested, Nesting};
use crate::value::Type;

impl Block {
    pub(crate) fn propose(&self, prior: &Value, config: &Value) -> Value {
        if !config.is_object() {
            return config.clone();
        }
        let one = |it: &Attribute| it.propose(&prior[&it.name], &config[&it.name]);
        self.attributes.iter().map(|it| (&it.name, one(it))).collect()
    }

    /// What a configuration and the item of a set that was made from it must have in common.
    fn fixed(&self, item: &Value) -> String {
        let fixed = self.attributes.iter().filter(|it| !it.is_computed && it.nested.is_none());
        Value::from_iter(fixed.map(|it| item[&it.name].clone())).to_string()
    }
}

impl Attribute {
    fn propose(&self, prior: &Value, config: &Value) -> Value {
        if self.is_computed && config.is_null() {
            return if self.was_given(prior) { Value::Null } else { prior.clone() };
        }
        let Some(Nested { block, nesting, .. }) = &self.nested else { return config.clone() };
        match (&self.kind, config) {
            // An item has no place in a set, so its prior is one that it would leave as it is.
            (Type::Set(_), Value::Array(items)) => {
                let mut priors = HashMap::<_, Vec<_>>::new();
                for it in prior.as_array().into_iter().flatten() {
                    priors.entry(block.fixed(it)).or_default().push(it);
                }
                let mut kept = |item: &Value| {
                    let alike = priors.get_mut(&block.fixed(item))?;
                    let at = alike.iter().position(|it| block.propose(it, item) == **it)?;
                    Some(alike.swap_remove(at).clone())
                };
                self.kind.collected(
                    items.iter().map(|it| kept(it).unwrap_or_else(|| it.clone())).collect(),
                )
            }
            (_, Value::Array(items)) => {
                items.iter().enumerate().map(|(at, it)| block.propose(&prior[at], it)).collect()
            }
            (_, Value::Object(map)) if *nesting == Nesting::Map => {
                map.iter().map(|(key, it)| (key, block.propose(&prior[key], it))).collect()
            }
            _ => block.propose(prior, config),
        }
    }

    /// Whether a nested value has something that only a configuration can have put there.
    fn was_given(&self, prior: &Value) -> bool {
        let Some(nested) = self.nested.as_ref().filter(|_| self.is_settable) else { return false };
        let items = match prior {
            Value::Array(items) => Vec::from_iter(items),
            Value::Object(map) if nested.nesting == Nesting::Map => map.values().collect(),
            _ => vec![prior],
        };
        items.into_iter().any(|item| {
            let mut given = nested.block.attributes.iter().filter(|it| !item[&it.name].is_null());
            given.any(|it| !it.is_computed || it.was_given(&item[&it.name]))
        })
    }
}

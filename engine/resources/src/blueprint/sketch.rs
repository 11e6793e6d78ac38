//! A resource's properties as far as the template tells, for finding hidden dependencies.
//!
//! A preview has a hole for each `get_resource`. To see which resource it means, the properties are
//! also evaluated with made-up answers, and only the references are taken from that result.

use settle_template::{Answers, Evaluated, Expr, Lookup, Partial, Value};

use crate::{Blueprint, Siblings};

impl Blueprint {
    /// Faults are passed over: validation reports them.
    pub(super) fn sketch(&self, name: &str) -> Partial {
        let expr = &self.definition(name).properties;
        if self.check_effort(expr.position()).is_err() {
            return Partial::Unknown;
        }
        let Ok(preview) = self.scope().preview(expr) else { return Partial::Unknown };
        let convert = |given| self.resources[name].implementation.convert(given, None).ok();
        let revealed = self.pretend(expr).and_then(|made_up| {
            let mut revealed = preview.clone();
            reveal(&mut revealed, &made_up);
            convert(revealed)
        });
        revealed.or_else(|| convert(preview)).unwrap_or(Partial::Unknown)
    }

    fn pretend(&self, expr: &Expr) -> Option<Value> {
        let mut answers = Answers::new();
        loop {
            match self.scope().evaluate(expr, &answers).ok()? {
                Evaluated::Value(value) => return Some(value),
                Evaluated::Needs(lookups) => answers.extend(lookups.into_iter().map(|lookup| {
                    let answer = match &lookup {
                        Lookup::Reference { resource } => Siblings::stand_in(resource),
                        Lookup::Attribute { .. } | Lookup::AvailabilityZones => Value::Null,
                    };
                    (lookup, answer)
                })),
            }
        }
    }
}

/// Fills each hole whose made-up value holds a reference.
fn reveal(preview: &mut Partial, made_up: &Value) {
    match preview {
        Partial::Unknown if holds_reference(made_up) => *preview = made_up.clone().into(),
        Partial::Unknown | Partial::Known(_) => {}
        Partial::List(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| reveal(item, &made_up[index]));
        }
        Partial::Map(map) => map.iter_mut().for_each(|(key, item)| reveal(item, &made_up[key])),
    }
}

fn holds_reference(value: &Value) -> bool {
    match value {
        Value::String(text) => Siblings::stands_for(text).is_some(),
        Value::Array(items) => items.iter().any(holds_reference),
        Value::Object(map) => map.values().any(holds_reference),
        _ => false,
    }
}

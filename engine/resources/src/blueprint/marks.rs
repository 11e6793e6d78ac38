//! The secret parts of what a blueprint evaluates.

use settle_template::{Answers, Expr, InputMarks, Map, Marks, Value};

use crate::{Blueprint, filled};

impl Blueprint {
    /// The marks of the `properties` that these answers have given a resource. `written` are those
    /// of the values that stand in its definition, as they do in a template that a group wrote.
    pub fn property_marks(
        &self,
        name: &str,
        (answers, inputs): (&Answers, &InputMarks),
        written: &Marks,
        properties: &Map,
    ) -> Marks {
        let Some(planned) = self.resources.get(name) else { return Marks::Whole };
        if properties.is_empty() {
            return Marks::None;
        }
        let expr = &self.definition(name).properties;
        let mut marks = self.scope().marks(expr, answers, inputs).and(written);
        if marks.any() {
            let converted = Value::Object(properties.clone());
            let given = self.scope().preview_with(expr, answers);
            marks = given.map_or(Marks::Whole, |given| marks.carried(&filled(given), &converted));
        }
        // What a nested template hides is no less secret on its way there.
        let hidden = |key: &str| {
            let template = self.source.library.template(key).into_iter();
            let names = template.flat_map(|template| {
                let hidden = template.parameters.iter().filter(|(_, it)| it.hidden);
                Vec::from_iter(hidden.map(|(name, _)| name.clone()))
            });
            Marks::of(names.map(|name| (name, Marks::Whole)))
        };
        if planned.implementation.descriptor().holds_stack() {
            let whole = || Value::Object(properties.clone());
            let nesting = planned.implementation.extensions().nesting;
            let own = match &planned.template {
                Some(key) => hidden(key),
                None => nesting.named_template(&whole().into()).map_or(Marks::None, |named| {
                    hidden(&named.key).under(&[named.parameters_property])
                }),
            };
            if own.any() {
                marks = marks.and(&own.within(&whole()));
            }
        }
        marks.and(&planned.implementation.descriptor().secrets.passwords(properties))
    }

    /// The same for its `metadata`, `update_policy`, `external_id` and `import_id`, each under that name.
    pub fn key_marks(
        &self,
        name: &str,
        (answers, inputs): (&Answers, &InputMarks),
        written: &Marks,
    ) -> Marks {
        let Some(definition) = self.source.template.resources.get(name) else {
            return Marks::Whole;
        };
        let of = |key, expr: &Option<Expr>| match expr {
            Some(expr) => (key, self.scope().marks(expr, answers, inputs).and(written.part(key))),
            None => (key, Marks::None),
        };
        Marks::of([
            of("metadata", &definition.metadata),
            of("update_policy", &definition.update_policy),
            of("external_id", &definition.external_id),
            of("import_id", &definition.import_id),
        ])
    }

    /// The same for an output.
    pub fn output_marks(&self, name: &str, (answers, inputs): (&Answers, &InputMarks)) -> Marks {
        let output = self.source.template.outputs.get(name);
        output.map_or(Marks::Whole, |output| self.scope().marks(&output.value, answers, inputs))
    }
}

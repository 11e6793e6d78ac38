//! Checking the names that `get_attr` asks for.

use std::collections::HashMap;

use settle_template::{Error, ErrorKind, Faults, Reference, suggestion};

use super::fault::printable;
use super::resolve::Loaded;
use crate::{Blueprint, Result};

/// A resource's type, then its members' type if it is a group, and so on.
pub(super) type Lineage = Vec<Loaded>;

/// How strictly to take the attributes of a nested template.
#[derive(Clone, Copy, PartialEq)]
enum Outputs {
    /// A property that reads a missing output would fail its stack half-way.
    MustExist,
    /// An output that does so fails alone, and Heat allows it.
    Unchecked,
}

fn has_attribute(lineage: &[Loaded], name: &str, outputs: Outputs) -> bool {
    let Some((Loaded { implementation, template }, members)) = lineage.split_first() else {
        return true;
    };
    let template = template.as_deref().filter(|_| outputs == Outputs::MustExist);
    implementation.descriptor().has_attribute(name, template)
        && (implementation.extensions().nesting.member_attribute(name))
            .is_none_or(|name| has_attribute(members, name, outputs))
}

/// The names that a resource's attributes, or its members', are known to have.
fn names(lineage: &[Loaded]) -> impl Iterator<Item = &str> {
    lineage.iter().flat_map(|Loaded { implementation, template }| {
        let own = implementation.descriptor().attributes.iter().map(|it| it.name.as_str());
        own.chain(template.iter().flat_map(|it| it.outputs.keys().map(String::as_str)))
    })
}

impl Blueprint {
    /// Of an output, Heat checks only what it refers to; any other fault becomes its value.
    pub(super) fn check_attributes(
        &self,
        kinds: &HashMap<&str, Lineage>,
        faults: &mut Faults,
    ) -> Result<(), Error> {
        let scope = self.scope();
        let mut check = |references: Result<Vec<Reference>, Error>, strictness| {
            for Reference { resource, attribute, position } in
                faults.note(references)?.unwrap_or_default()
            {
                if let (Some(attribute), Some(lineage)) = (attribute, kinds.get(resource.as_str()))
                    && !has_attribute(lineage, &attribute, strictness)
                {
                    let guess = suggestion(&attribute, names(lineage));
                    let [resource, attribute] = [resource, attribute].map(|name| printable(&name));
                    let message =
                        format!("resource \"{resource}\" has no attribute \"{attribute}\"{guess}");
                    let error = Error::new(ErrorKind::InvalidTemplateAttribute, message);
                    faults
                        .note::<()>(Err(error.at(position).in_file(&self.source.template.file)))?;
                }
            }
            Ok::<_, Error>(())
        };
        for (name, planned) in
            self.resources.iter().filter(|(name, _)| kinds.contains_key(name.as_str()))
        {
            let unread = usize::from(!self.reads_properties(name, planned)?);
            for expr in self.expressions(name).skip(unread) {
                check(scope.references(expr), Outputs::MustExist)?;
            }
        }
        for output in self.source.template.outputs.values() {
            let references = scope.enabled(&output.condition).and_then(|enabled| match enabled {
                Some(true) => scope.attribute_references(&output.value),
                _ => Ok(Vec::new()),
            });
            check(references, Outputs::Unchecked)?;
        }
        Ok(())
    }
}

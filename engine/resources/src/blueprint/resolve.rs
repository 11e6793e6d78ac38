//! From a type's name to what implements it, and from given properties to accepted ones.

use std::sync::Arc;

use settle_template::{Environment, Error, ErrorKind, Partial, Resolved, Template, suggestion};

use super::fault::Fault;
use crate::catalog::TEMPLATE;
use crate::descriptor::entries;
use crate::source::missing;
use crate::{Blueprint, Invalid, Library, Planned, Provider, Result, lost};

impl Blueprint {
    /// A resource of this stack or of one below it, as yet without dependencies.
    pub(super) fn resolve(
        &self,
        environment: &Environment,
        name: &str,
        type_name: &str,
    ) -> Result<Planned, Error> {
        let resolved =
            environment.resolve(name, type_name, &|kind| self.catalog.get(kind).is_some())?;
        let (found, template) = match &resolved {
            Resolved::Type(kind) => {
                (self.catalog.get(kind).filter(|it| !it.descriptor().internal), None)
            }
            Resolved::Template(key) if self.source.library.files().contains_key(key) => {
                (self.catalog.get(TEMPLATE), Some(key.clone()))
            }
            Resolved::Template(key) => return Err(missing(key)),
        };
        let implementation = found.cloned().ok_or_else(|| {
            if let Resolved::Type(kind) = &resolved
                && let Some(reason) = self.catalog.refusal(kind)
            {
                let message = format!("{kind:?} cannot be used: {reason}");
                return Error::new(ErrorKind::ResourceTypeUnavailable, message);
            }
            let message = match &resolved {
                Resolved::Type(kind) if kind != type_name => {
                    format!("{type_name:?} is mapped to the unknown resource type {kind:?}")
                }
                _ => {
                    let own = self.catalog.built_in().map(|descriptor| descriptor.name.as_str());
                    let mapped = environment.resource_registry().keys().map(String::as_str);
                    let guess = suggestion(type_name, own.chain(mapped));
                    format!("unknown resource type {type_name:?}{guess}")
                }
            };
            Error::new(ErrorKind::StackValidationFailed, message)
        })?;
        let type_name = type_name.to_owned();
        Ok(Planned { type_name, implementation, template, depends_on: Vec::new(), dependents: 0 })
    }
}

fn has_lost(value: &Partial) -> bool {
    match value {
        Partial::Known(value) => lost::is_in(value),
        Partial::List(items) => items.iter().any(has_lost),
        Partial::Map(map) => map.values().any(has_lost),
        Partial::Unknown => false,
    }
}

/// A resource's type, with its nested template parsed.
pub(super) struct Loaded {
    pub(super) implementation: Arc<dyn Provider>,
    pub(super) template: Option<Arc<Template>>,
}

impl Planned {
    pub(super) fn load(&self, library: &Library) -> Result<Loaded, Error> {
        let template = self.template.as_deref().map(|key| library.template(key)).transpose()?;
        Ok(Loaded { implementation: self.implementation.clone(), template })
    }
}

impl Loaded {
    /// Converts properties, and checks them by the schema and by the type's own rules.
    ///
    /// A property that is made of a [lost] value passes as it is, if it would not pass otherwise.
    pub(super) fn accept(&self, given: Partial) -> Result<Partial, Fault> {
        if !has_lost(&given) {
            return self.check(given);
        }
        self.check(given.clone()).or_else(|fault| {
            let mut others = entries(given).map_err(|_| fault)?;
            let lost = others.iter_mut().filter(|(_, value)| has_lost(value));
            let lost =
                lost.map(|(name, it)| (name.clone(), std::mem::replace(it, Partial::Unknown)));
            let lost = Vec::from_iter(lost);
            let mut accepted = entries(self.check(Partial::map(others))?).unwrap_or_default();
            accepted.extend(lost);
            Ok(Partial::map(accepted))
        })
    }

    fn check(&self, given: Partial) -> Result<Partial, Fault> {
        let converted = self.implementation.convert(given, self.template.as_deref());
        let converted = converted.map_err(|invalid| Fault::Own(invalid.under("properties")))?;
        match self.implementation.validate(&converted) {
            Ok(()) => Ok(converted),
            Err(failure) => Err(Fault::Quoting(Invalid::from(failure).under("properties"))),
        }
    }

    /// The faults in properties, which [`Self::accept`] tells one at a time. Each that is found is
    /// made a hole, or if that does not help is taken out, and the rest are tried again.
    pub(super) fn all_faults(&self, given: Partial) -> Vec<Fault> {
        const TRIES: usize = 16;
        let (mut given, mut faults) = (entries(given).unwrap_or_default(), Vec::new());
        let mut misspelt = false;
        for _ in 0..TRIES {
            let Err(Fault::Own(invalid)) = self.accept(Partial::map(given.clone())) else { break };
            let Some(key) = invalid.path.get(1) else { break };
            match given.insert(key.clone(), Partial::Unknown) {
                Some(Partial::Unknown) => misspelt |= given.shift_remove(key).is_some(),
                // That may well be the one that was misspelt.
                None if misspelt => continue,
                _ => {}
            }
            faults.push(Fault::Own(invalid));
        }
        faults
    }
}

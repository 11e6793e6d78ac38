//! A collection of a cloud, as data.

use settle_resources::Property;
use settle_template::Constraint;

use super::collections::CONSTRAINTS;
use super::{Filter, Service, Update};

/// A collection of objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Collection {
    pub(crate) service: &'static Service,
    /// Its path under the service's root.
    pub(crate) path: &'static [&'static str],
    /// The key of one object in a request or reply.
    pub(crate) one: &'static str,
    /// The key of a list.
    pub(crate) many: &'static str,
    pub(super) filter: Filter,
    /// The field that holds an object's id.
    pub(super) id: &'static str,
    /// Where within it the list is that shows whole objects.
    pub(crate) listing: &'static [&'static str],
    pub(crate) update: Update,
}

impl Collection {
    pub(crate) const fn new(
        service: &'static Service,
        path: &'static [&'static str],
        one: &'static str,
        many: &'static str,
    ) -> Self {
        Self {
            service,
            path,
            one,
            many,
            filter: service.filter,
            id: service.id,
            listing: &[],
            update: service.update,
        }
    }

    pub(crate) const fn filtered(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    pub(crate) const fn identified_by(self, id: &'static str) -> Self {
        Self { id, ..self }
    }

    /// Its plain list shows only names.
    pub(crate) const fn detailed(self) -> Self {
        Self { listing: &["detail"], ..self }
    }

    pub(crate) const fn updated_by(self, update: Update) -> Self {
        Self { update, ..self }
    }

    /// The one that a custom constraint stands for.
    pub(crate) fn of_constraint(name: &str) -> Option<Self> {
        CONSTRAINTS.iter().find(|(known, _)| *known == name).map(|(_, collection)| *collection)
    }

    /// The custom constraint that stands for it.
    pub(crate) fn constraint(self) -> Option<&'static str> {
        CONSTRAINTS.iter().find(|(_, collection)| *collection == self).map(|(name, _)| *name)
    }

    /// A property that holds the name or id of one of its objects.
    pub(crate) fn property(self, name: &'static str) -> Property {
        self.constraint().into_iter().fold(Property::string(name), |property, constraint| {
            property.constraint(Constraint::custom(constraint))
        })
    }
}

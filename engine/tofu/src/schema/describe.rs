//! From a schema to a descriptor.

use settle_resources::{Descriptor, Property, SecretFlow};

use super::{Attribute, Block, Nested, Nesting};
use crate::value::Type;

impl Block {
    /// A type with its properties and attributes. `prepare` has the last word on each property.
    pub(crate) fn describe(
        &self,
        name: String,
        prepare: impl Fn(&Attribute, Property) -> Property,
    ) -> Descriptor {
        let settable = self.attributes.iter().filter(|it| it.is_settable);
        let secret = Vec::from_iter(self.attributes.iter().filter(|it| it.is_sensitive));
        let shown = Vec::from_iter(secret.iter().map(|it| format!("show.{}", it.name)));
        let made = secret.iter().map(|it| &it.name).chain(&shown);
        let secrets = SecretFlow::makes(made.map(String::as_str));
        let given = secret.iter().filter(|it| it.is_settable);
        Descriptor::new(name, &self.about)
            .properties(settable.map(|it| prepare(it, it.describe())))
            .attributes(self.attributes.iter().map(|it| (&*it.name, &*it.about)))
            .secrets(given.fold(secrets, |all, it| all.password(&it.name)))
    }
}

impl Attribute {
    fn describe(&self) -> Property {
        let name = self.name.clone();
        let property = match &self.nested {
            None => of_type(name, &self.kind),
            Some(Nested { block, nesting, .. }) => {
                let keys = block.attributes.iter().filter(|it| it.is_settable).map(Self::describe);
                match nesting {
                    Nesting::Many => Property::list_of_maps(name, keys),
                    Nesting::Map => Property::map(name),
                    Nesting::Single | Nesting::Group | Nesting::Lone => {
                        Property::map_of(name, keys)
                    }
                }
                .of_plugin()
            }
        };
        let property = property.about(self.about.clone());
        if self.is_required { property.required() } else { property }
    }
}

fn of_type(name: String, kind: &Type) -> Property {
    match kind {
        Type::String => Property::string(name),
        Type::Number => Property::number(name),
        Type::Bool => Property::boolean(name),
        Type::List(item) | Type::Set(item) => Property::list_of(name, of_type(String::new(), item)),
        Type::Tuple(_) => Property::list(name),
        Type::Map(_) => Property::map(name),
        Type::Object(keys) => {
            Property::map_of(name, keys.iter().map(|(key, kind)| of_type(key.clone(), kind)))
        }
        Type::Dynamic => Property::any(name),
    }
    .of_plugin()
}

//! The resource types that an engine knows, by name.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use crate::{Descriptor, Provider, SecretFlow};

/// The name of the type behind a nested template. It is stored, and templates cannot name it.
pub const TEMPLATE: &str = "template";

/// Types that other programs carry out. They become known only when they are asked for.
pub trait Plugins: Send + Sync {
    /// The type with this name.
    fn get(&self, name: &str) -> Option<&Arc<dyn Provider>>;

    /// All that can be used.
    fn all(&self) -> Vec<&Arc<dyn Provider>>;

    /// If a name is of the kind that these types have, and none has it, why.
    fn refusal(&self, name: &str) -> Option<String>;

    /// For such a name, a type that refuses to touch an object, and says why.
    fn stand_in(&self, name: &str) -> Option<Arc<dyn Provider>>;
}

/// A set of resource types. Clones share it.
#[derive(Clone, Default)]
pub struct Catalog {
    /// By their names and their aliases.
    types: Arc<BTreeMap<String, Arc<dyn Provider>>>,
    /// Why a type that Heat has is missing, by its name or by what several names begin with.
    refusals: Arc<BTreeMap<String, String>>,
    /// Those of them that Heat accepts, and makes nothing for.
    emptied: Arc<Vec<String>>,
    plugins: Option<Arc<dyn Plugins>>,
}

impl Catalog {
    /// Adds a type, in place of any that has its name.
    #[must_use]
    pub fn with(mut self, kind: Arc<dyn Provider>) -> Self {
        for name in kind.descriptor().aliases.iter().chain([&kind.descriptor().name]) {
            Arc::make_mut(&mut self.types).insert(name.clone(), kind.clone());
        }
        self
    }

    /// Adds the types of plug-ins.
    #[must_use]
    pub fn with_plugins(self, plugins: Arc<dyn Plugins>) -> Self {
        Self { plugins: Some(plugins), ..self }
    }

    /// Says why there is no type of this name. One that ends in `::` stands for all below it.
    #[must_use]
    pub fn refusing(mut self, name: &str, reason: &str) -> Self {
        Arc::make_mut(&mut self.refusals).insert(name.to_owned(), reason.to_owned());
        self
    }

    /// Says which of the missing types Heat accepts, and makes nothing for. A name may end in `*`.
    #[must_use]
    pub fn emptied_by_heat(self, names: &[&str]) -> Self {
        Self { emptied: Arc::new(names.iter().map(|&name| name.to_owned()).collect()), ..self }
    }

    /// Those names.
    pub fn emptied(&self) -> &[String] {
        &self.emptied
    }

    /// Why there is no type of this name, if that is known.
    pub fn refusal(&self, name: &str) -> Option<String> {
        let group = name.rfind("::").map(|at| &name[..at + 2]);
        let own = self.refusals.get(name).or_else(|| self.refusals.get(group?));
        own.cloned().or_else(|| self.plugins.as_ref()?.refusal(name))
    }

    /// The types that a template can name. This loads every plug-in.
    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.built_in().chain(self.plugins.iter().flat_map(|it| it.all()).map(|it| it.descriptor()))
    }

    /// Those that no plug-in brings, in the order of their names.
    pub fn built_in(&self) -> impl Iterator<Item = &Descriptor> {
        let all = self.types.iter().map(|(name, kind)| (name, kind.descriptor()));
        all.filter(|(name, it)| **name == it.name && !it.internal).map(|(_, it)| it)
    }

    /// The type with this name, which is what is stored with a resource.
    pub fn get(&self, implementation: &str) -> Option<&Arc<dyn Provider>> {
        self.types.get(implementation).or_else(|| self.plugins.as_ref()?.get(implementation))
    }

    /// The same, or for a type whose plug-in is missing, [one that says so](Plugins::stand_in).
    pub fn stored(&self, implementation: &str) -> Option<Arc<dyn Provider>> {
        let stand_in = || self.plugins.as_ref()?.stand_in(implementation);
        self.get(implementation).cloned().or_else(stand_in)
    }

    /// What the type with this name does with secrets.
    pub fn secrets(&self, implementation: &str) -> &SecretFlow {
        static USUAL: LazyLock<SecretFlow> = LazyLock::new(SecretFlow::default);
        static UNKNOWN: LazyLock<SecretFlow> = LazyLock::new(SecretFlow::total);
        match self.get(implementation) {
            Some(kind) => &kind.descriptor().secrets,
            None if self.stored(implementation).is_some() => &UNKNOWN,
            None => &USUAL,
        }
    }
}

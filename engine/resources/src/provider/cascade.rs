//! What goes along with an object that is deleted.

use settle_template::Value;

/// Something that the cloud deletes along with an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AlsoDeleted {
    /// What it is, for the plan.
    pub words: String,
    /// Its id, if a resource of the tree may stand for it.
    pub id: Option<String>,
}

impl AlsoDeleted {
    /// An object that a resource of the tree may stand for.
    pub fn object(noun: &str, id: &str) -> Self {
        Self { words: format!("the {noun} {id}"), id: Some(id.to_owned()) }
    }

    /// Something that no resource of the tree stands for.
    pub fn undeclared(words: String) -> Self {
        Self { words, id: None }
    }
}

/// What an object is called, and what it calls others. A plug-in does not say that a schema lies in a
/// database, but the schema has to name it.
///
/// ```
/// use settle_resources::Names;
///
/// let mentions = |all: &[(&str, &str)]| all.iter().map(|it| (it.0.into(), it.1.into())).collect();
/// let schema = Names { id: Some("shop.sales".into()), parts: vec!["sales".into(), "shop".into()], ..Names::default() };
/// let view = Names { mentions: mentions(&[("database", "shop"), ("schema", "sales")]), ..Names::default() };
/// let other = Names { mentions: mentions(&[("database", "blog"), ("schema", "sales")]), ..Names::default() };
/// assert_eq!(view.mention_of(&schema), Some(("schema", "sales")));
/// assert_eq!(other.mention_of(&schema), None);
/// ```
#[derive(Clone, Default)]
pub struct Names {
    /// The name of its plug-in.
    pub plugin: String,
    /// Equal for objects whose configurations write their server alike. Others may still share one.
    pub server: String,
    /// The value of its `provider`.
    pub configuration: Value,
    /// Its id.
    pub id: Option<String>,
    /// The values that its id is made of, its own name first. Empty if it has no name.
    pub parts: Vec<String>,
    /// The name that its properties give it. If that is not the first of the parts, it is being renamed.
    pub name: Option<String>,
    /// The properties by which it may name what it lies within, with their values.
    pub mentions: Vec<(String, String)>,
}

impl Names {
    /// The texts of which one that names it has at least one.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let name = self.parts.first().filter(|it| Some(*it) != self.id.as_ref());
        self.id.iter().chain(name).map(String::as_str)
    }

    /// The property that names another object, by its id or with the other parts of that, and its value.
    pub fn mention_of(&self, other: &Self) -> Option<(&str, &str)> {
        let find = |text: &String| self.mentions.iter().find(|it| it.1 == *text);
        let by_parts = || {
            find(other.parts.first()?).filter(|_| other.parts.iter().all(|it| find(it).is_some()))
        };
        let found = other.id.as_ref().and_then(find).or_else(by_parts);
        found.filter(|_| self.plugin == other.plugin).map(|it| (it.0.as_str(), it.1.as_str()))
    }
}

/// The values may be secrets.
impl std::fmt::Debug for Names {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Names").finish_non_exhaustive()
    }
}

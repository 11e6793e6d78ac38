//! What is secret in a resource, in an output, and in what a nested stack is given.
//!
//! Each is one tree of marks. A resource's has the keys of its definition (`properties`, `metadata`,
//! `update_policy`, `external_id`, `import_id`) and the three below. An output's is that of its value. A nested
//! stack's has `parameters`, `defaults`, `facade` and `members`. All of these are stored names.

pub(crate) mod url;

use std::collections::BTreeSet;

use serde_json::Value;
use settle_resources::{Blueprint, Catalog, SecretFlow};
use settle_schema::{Action, Map, Resource, Secrets, Sensitive, Stack};
use settle_template::{Answers, InputMarks, Lookup, MASK, Marks, Redactor, redact};

use url::without_secrets;

pub(crate) const PROPERTIES: &str = "properties";
pub(crate) const METADATA: &str = "metadata";
pub(crate) const PARAMETERS: &str = "parameters";
/// The marks of the properties that a resource had before its latest update, if there were more.
pub(crate) const FORMER: &str = "former";
/// Set if a config that a resource names by its id, or has run, holds a secret.
pub(crate) const CONFIGS: &str = "configs";
/// For a group and its stack, the marks of each member's definition.
pub(crate) const MEMBERS: &str = "members";
/// The names in `parameter_defaults` that a stack further up hides.
const DEFAULTS: &str = "defaults";
const FACADE: &str = "facade";
pub(crate) const EXTERNAL_ID: &str = "external_id";
pub(crate) const IMPORT_ID: &str = "import_id";

/// Marks, and the secrets that the marked parts were made from.
#[derive(Clone, Default)]
pub(crate) struct Sensitivity {
    pub(crate) marks: Marks,
    /// A cloud may quote the password in a script without the rest of the script.
    pub(crate) texts: BTreeSet<String>,
}

impl From<&Sensitive> for Sensitivity {
    fn from(stored: &Sensitive) -> Self {
        Self { marks: Marks::from_json(&stored.marks), texts: stored.texts.0.clone() }
    }
}

impl From<Sensitivity> for Sensitive {
    fn from(Sensitivity { marks, texts }: Sensitivity) -> Self {
        Self { marks: marks.to_json(), texts: Secrets(texts) }
    }
}

impl Sensitivity {
    /// That of something about which nothing is known.
    pub(crate) fn total() -> Self {
        Self { marks: Marks::Whole, texts: BTreeSet::new() }
    }

    pub(crate) fn new(marks: Marks, texts: impl FnOnce() -> BTreeSet<String>) -> Self {
        Self { texts: if marks.any() { texts() } else { BTreeSet::new() }, marks }
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.texts.extend(other.texts);
        Self { marks: self.marks.and(&other.marks), ..self }
    }

    /// What a resource's record says, unless it is older than marks.
    pub(crate) fn stored(resource: &Resource) -> Option<Self> {
        let unbuilt = || (resource.state.action == Action::Init).then(Self::default);
        resource.options.sensitive.as_ref().map(Self::from).or_else(unbuilt)
    }

    /// The marks of all properties that the object of this resource may have.
    pub(crate) fn held(&self, resource: &Resource) -> Marks {
        let is_unsettled = !resource.former_properties.is_empty();
        let former = if is_unsettled { self.marks.part(FORMER) } else { &Marks::None };
        self.marks.part(PROPERTIES).clone().and(former)
    }

    /// The texts that would give a secret of this resource away.
    pub(crate) fn texts_of(&self, resource: &Resource) -> BTreeSet<String> {
        let (mut texts, held) = (self.texts.clone(), self.held(resource));
        let all = resource.former_properties.iter().chain([&resource.properties]);
        for (name, value) in all.flat_map(|properties| properties.iter()) {
            held.part(name).texts(value, &mut texts);
        }
        texts
    }

    /// Whether this resource's physical id is a secret, as that of a keypair is if its name is one.
    pub(crate) fn hides_id(&self, catalog: &Catalog, resource: &Resource) -> bool {
        let id = resource.object.physical_id.as_deref().filter(|_| self.marks.any());
        id.is_some_and(|id| match resource.options.external_id {
            Some(_) => self.marks.part(EXTERNAL_ID).any(),
            None if self.marks.part(IMPORT_ID).any() => {
                resource.options.import_id.as_deref() == Some(id)
            }
            None => {
                catalog.secrets(&resource.implementation).quotes()
                    && quotes(id, &self.texts_of(resource))
            }
        })
    }
}

/// Whether a value from outside is one of these secrets, or holds one that is too long for chance.
pub(crate) fn quotes(text: &str, secrets: &BTreeSet<String>) -> bool {
    let holds = |secret: &String| secret.len() >= Redactor::SHORTEST && text.contains(secret);
    secrets.contains(text) || secrets.iter().any(holds)
}

/// A resource's physical id, for its history.
pub(crate) fn shown_id(catalog: &Catalog, resource: &Resource) -> Option<String> {
    match Sensitivity::stored(resource).is_some_and(|own| own.hides_id(catalog, resource)) {
        true => Some(MASK.to_owned()),
        false => resource.object.physical_id.clone(),
    }
}

/// A resource's answer to a look-up.
#[derive(Clone, Default)]
pub(crate) struct Answer {
    pub(crate) value: Value,
    pub(crate) secret: Sensitivity,
    /// If the resource is the definition of a group's members, its own sensitivity.
    pub(crate) defines: Option<Sensitivity>,
}

/// The answers that one resource or output has had so far, with what is secret in them.
pub(crate) struct Evaluation<'a> {
    pub(crate) answers: Answers,
    /// Whether it is for a resource's check, which comes after all that the resource refers to.
    pub(crate) is_for_check: bool,
    inputs: InputMarks,
    texts: BTreeSet<String>,
    referred: Option<Marks>,
    /// That of all that its stack was given.
    inherited: &'a Sensitivity,
}

impl<'a> Evaluation<'a> {
    pub(crate) fn new(inherited: &'a Sensitivity) -> Self {
        let inputs = InputMarks {
            parameters: inherited.parameters(),
            facade: inherited.marks.part(FACADE).clone(),
            ..InputMarks::default()
        };
        let (answers, is_for_check, texts, referred) = Default::default();
        Self { answers, is_for_check, inputs, texts, referred, inherited }
    }

    pub(crate) fn add(&mut self, lookup: Lookup, Answer { value, secret, defines }: Answer) {
        if secret.marks.any() {
            self.inputs.answers.insert(lookup.clone(), secret.marks);
            self.texts.extend(secret.texts);
        }
        if let Some(definition) = defines {
            self.referred = Some(definition.marks.and(&self.referred.take().unwrap_or_default()));
            self.texts.extend(definition.texts);
        }
        self.answers.insert(lookup, value);
    }

    /// The secrets that the answers were made from.
    pub(crate) fn texts(&self) -> &BTreeSet<String> {
        &self.texts
    }

    /// The marks of a resource's keys besides its properties.
    pub(crate) fn of_keys(&self, blueprint: &Blueprint, name: &str) -> Marks {
        blueprint.key_marks(name, (&self.answers, &self.inputs), self.inherited.marks.part(MEMBERS))
    }

    /// The sensitivity of a resource to which the answers have given these properties.
    pub(crate) fn of_resource(
        &self,
        blueprint: &Blueprint,
        name: &str,
        properties: &Map,
    ) -> Sensitivity {
        let Some(planned) = blueprint.resources().get(name) else { return Sensitivity::total() };
        let written = self.inherited.marks.part(MEMBERS).part(PROPERTIES);
        let own =
            blueprint.property_marks(name, (&self.answers, &self.inputs), written, properties);
        let flow = &planned.implementation.descriptor().secrets;
        let members = flow.members(&own, self.referred.as_ref());
        let marks = Marks::of([(PROPERTIES, own), (MEMBERS, members)]);
        Sensitivity::new(marks.and(&self.of_keys(blueprint, name)), || self.texts.clone())
    }

    /// The sensitivity of an output. Its stack's parent knows nothing of that stack's own secrets.
    pub(crate) fn of_output(&self, blueprint: &Blueprint, name: &str) -> Sensitivity {
        Sensitivity::new(blueprint.output_marks(name, (&self.answers, &self.inputs)), || {
            let given = self.texts.union(&self.inherited.texts).cloned();
            given.chain(blueprint.parameters().secrets()).collect()
        })
    }
}

/// Those of a nested stack.
impl Sensitivity {
    /// The marks of its parameters, by name.
    pub(crate) fn parameters(&self) -> Marks {
        self.marks.part(PARAMETERS).clone().and(self.marks.part(DEFAULTS))
    }

    /// That of the stack of one of its resources. `outer` is what it converges on itself.
    pub(crate) fn below(&self, outer: &Blueprint, holder: &Self, flow: &SecretFlow) -> Self {
        let environment = &outer.source().environment;
        let hidden = outer.parameters().hidden().chain(&environment.encrypted_param_names);
        let defaults = hidden.filter(|name| environment.parameter_defaults.contains_key(*name));
        let defaults = Marks::of(defaults.map(|name| (name, Marks::Whole)));
        let own = |key| (key, holder.marks.part(key).clone());
        let marks = Marks::of([
            (PARAMETERS, flow.parameters(holder.marks.part(PROPERTIES)).clone()),
            (DEFAULTS, defaults.and(self.marks.part(DEFAULTS))),
            (FACADE, Marks::of([own(METADATA), own("update_policy")])),
            own(MEMBERS),
        ]);
        Self::new(marks, || &self.texts | &holder.texts)
    }

    /// Adds what is secret in the members that a group keeps from its `former` template.
    pub(crate) fn keeping(mut self, former: Self) -> Self {
        self.marks = self.marks.and(&former.marks.part(MEMBERS).clone().under(&[MEMBERS]));
        self.texts.extend(former.texts);
        self
    }
}

/// The secret that a resource has made and keeps.
pub(crate) fn kept<'a>(catalog: &Catalog, resource: &'a Resource) -> Option<&'a str> {
    catalog.secrets(&resource.implementation).kept(&resource.object.data)
}

/// A stack's hidden values, and the secrets that its parent has given it.
pub(crate) fn secrets_of(stack: &Stack) -> impl Iterator<Item = &String> {
    let given = stack.definition.sensitive.iter().flat_map(|given| &given.texts.0);
    stack.definition.secrets.0.iter().chain(&stack.former_secrets.0).chain(given)
}

/// A message without a stack's secrets, and without secret URLs.
pub(crate) fn masked(stack: &Stack, message: String) -> String {
    redact(without_secrets(message), secrets_of(stack), Redactor::SHORTEST)
}

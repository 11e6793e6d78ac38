//! `OS::Heat::RandomString`: a password or token, drawn once.
//!
//! The string lives only in the resource's private data. Changing any property draws a new one.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rand::CryptoRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::json;
use settle_template::{Constraint, Map, Partial, Template, Value};

use super::{sole_attribute, use_name_as_id};
use crate::descriptor::entries;
use crate::{
    Adoption, Context, Descriptor, Exported, Extensions, Failure, Field, Fields, Instance, Invalid,
    Property, Provider, Result, Run, SecretFlow, Step,
};

const MAX_LENGTH: f64 = 512.0;

const CLASSES: [(&str, &str); 7] = [
    ("lettersdigits", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"),
    ("letters", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("lowercase", "abcdefghijklmnopqrstuvwxyz"),
    ("uppercase", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("digits", "0123456789"),
    ("hexdigits", "0123456789ABCDEF"),
    ("octdigits", "01234567"),
];

pub(super) struct RandomString(Descriptor);

impl RandomString {
    pub(super) fn new() -> Self {
        let bounded = || Constraint::range(Some(1.0), Some(MAX_LENGTH));
        let a_class = || Constraint::allowed_values(CLASSES.map(|(name, _)| name));
        let min = || {
            Property::integer("min")
                .about("How many of its characters the string has at least.")
                .default(1)
                .constraint(bounded())
        };
        let descriptor =
            Descriptor::new("OS::Heat::RandomString", "A secret string, drawn at random.")
                .properties([
                    Property::integer("length")
                        .about("How many characters it has.")
                        .default(32)
                        .constraint(bounded()),
                    Property::string("sequence")
                        .about("Deprecated: the only entry of character_classes.")
                        .constraint(a_class()),
                    Property::list_of_maps(
                        "character_classes",
                        [
                            Property::string("class")
                                .default("lettersdigits")
                                .constraint(a_class()),
                            min(),
                        ],
                    )
                    .about("Named sets of characters to draw from.")
                    .default(one_class("lettersdigits".into())),
                    Property::list_of_maps(
                        "character_sequences",
                        [Property::string("sequence").required(), min()],
                    )
                    .about("More sets to draw from, each spelt out."),
                    Property::string("salt").about("Change it to have a new string drawn."),
                ])
                .attributes([("value", "The string. get_resource gives it too.")])
                .secrets(SecretFlow::makes(["value"]).alone().by_reference(true).keeps("value"));
        Self(descriptor)
    }
}

fn one_class(class: Value) -> Value {
    json!([{ "class": class, "min": 1 }])
}

#[async_trait]
impl Provider for RandomString {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { adoption: self, ..Extensions::NONE }
    }

    /// Folds `sequence` into `character_classes`, so that moving to the modern spelling keeps the
    /// string.
    fn convert(&self, properties: Partial, _nested: Option<&Template>) -> Result<Partial, Invalid> {
        let has_classes =
            properties.field("character_classes").known().is_some_and(Value::is_array);
        let properties = self.0.convert(properties)?;
        if matches!(properties, Partial::Unknown) {
            return Ok(properties);
        }
        let mut properties = entries(properties)?;
        if let Some(sequence) = properties.shift_remove("sequence") {
            if has_classes {
                let message = "character_classes takes its place; give only one";
                return Err(Invalid::new(message).under("sequence"));
            }
            let classes = sequence.into_known().map_or(Partial::Unknown, |c| one_class(c).into());
            properties.insert("character_classes".to_owned(), classes);
        }
        Ok(Partial::map(properties))
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let keys = ["length", "character_classes", "character_sequences"];
        match keys.map(|key| properties.field(key)) {
            [Field::Known(length), Field::Known(classes), Field::Known(sequences)] => {
                Recipe::new(length, classes, sequences).map(drop)
            }
            _ => Ok(()),
        }
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let get = |key| run.instance.properties.field(key).value();
        let recipe =
            Recipe::new(get("length"), get("character_classes"), get("character_sequences"))?;
        run.instance.data.entry("value").or_insert_with(|| recipe.draw(&mut rand::rng()).into());
        use_name_as_id(run);
        Ok(Step::Done)
    }

    async fn update(&self, _cx: &dyn Context, _run: &mut Run) -> Result<Step> {
        Ok(Step::Replace)
    }

    async fn attribute(
        &self,
        _cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        Ok(sole_attribute("value", instance.data.get("value"), path))
    }

    async fn reference(&self, _cx: &dyn Context, instance: &Instance) -> Result<Value> {
        Ok(instance.data.get("value").cloned().unwrap_or_else(|| instance.name.as_str().into()))
    }
}

impl Adoption for RandomString {
    fn export(&self, instance: &Instance) -> Map {
        instance.data.clone()
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let value =
            exported.data.get("value").filter(|value| value.is_string()).ok_or_else(|| {
                Failure::new(
                    "ValueError",
                    "its resource_data has no value, so the string would be lost",
                )
            })?;
        instance.data.insert("value".to_owned(), value.clone());
        Ok(())
    }
}

/// A request for a string that can be met.
struct Recipe {
    length: usize,
    /// Each set of characters, with how many must come from it.
    sets: Vec<(Vec<char>, usize)>,
}

impl Recipe {
    fn new(length: &Value, classes: &Value, sequences: &Value) -> Result<Self> {
        let number = |value: &Value| value.as_u64().unwrap_or_default() as usize;
        let classes = classes.as_array().into_iter().flatten().map(|entry| {
            let class = CLASSES.iter().find(|(name, _)| entry["class"] == *name);
            (class.map(|(_, characters)| *characters), entry)
        });
        let sequences = sequences.as_array().into_iter().flatten();
        let sets: Vec<_> = classes
            .chain(sequences.map(|entry| (entry["sequence"].as_str(), entry)))
            .map(|(set, entry)| (distinct(set.unwrap_or_default().chars()), number(&entry["min"])))
            .collect();

        let length = number(length);
        let fault = if sets.is_empty() {
            "character_classes and character_sequences are both empty"
        } else if sets.iter().any(|(set, _)| set.is_empty()) {
            "a sequence in character_sequences is empty"
        } else if sets.iter().map(|(_, min)| min).sum::<usize>() > length {
            "length is less than the sum of min over character_classes and character_sequences"
        } else {
            return Ok(Self { length, sets });
        };
        Err(Failure::invalid(fault))
    }

    fn draw(&self, rng: &mut impl CryptoRng) -> String {
        let all = distinct(self.sets.iter().flat_map(|(set, _)| set.iter().copied()));
        let mut drawn: Vec<char> = (self.sets.iter())
            .flat_map(|(set, min)| std::iter::repeat_n(set, *min))
            .chain(std::iter::repeat(&all))
            .take(self.length)
            .filter_map(|set| set.choose(rng).copied())
            .collect();
        drawn.shuffle(rng);
        drawn.into_iter().collect()
    }
}

/// A character that is named twice must not become twice as likely.
fn distinct(characters: impl Iterator<Item = char>) -> Vec<char> {
    characters.collect::<BTreeSet<_>>().into_iter().collect()
}

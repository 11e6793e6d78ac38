//! Masking hidden values where they have lost their names.
//!
//! It is done in one pass, so that a mask is never itself searched and the time does not grow with
//! the number of secrets.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::{MASK, Value, python};

/// Masks every secret of at least `shortest` bytes in one message.
pub fn redact<'a>(
    message: String,
    secrets: impl IntoIterator<Item = &'a String>,
    shortest: usize,
) -> String {
    let fit = secrets.into_iter().filter(|s| (shortest.max(1)..=message.len()).contains(&s.len()));
    Matcher::of(fit).apply(message)
}

/// Masks one set of secrets in many values.
pub struct Redactor {
    secrets: BTreeSet<String>,
    matcher: Matcher,
}

impl Redactor {
    /// Masking a shorter secret inside a text would garble it, and show where the secret stands.
    pub const SHORTEST: usize = 4;

    /// A redactor of these secrets.
    pub fn new(secrets: BTreeSet<String>) -> Self {
        Self { matcher: Matcher::of(secrets.iter().filter(|s| s.len() >= Self::SHORTEST)), secrets }
    }

    /// The secrets.
    pub fn secrets(&self) -> &BTreeSet<String> {
        &self.secrets
    }

    /// Masks each text or number that is a secret, and each secret within a text.
    pub fn mask(&self, value: &mut Value) {
        match value {
            _ if self.secrets.is_empty() => {}
            Value::String(text) if self.secrets.contains(text) => *text = MASK.to_owned(),
            Value::String(text) => *text = self.matcher.apply(std::mem::take(text)),
            Value::Number(_) if self.secrets.contains(&python::to_text(value)) => {
                *value = MASK.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.mask(item)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

enum Matcher {
    Nothing,
    These(AhoCorasick),
    /// The secrets are too many to search for.
    Everything,
}

impl Matcher {
    fn of<'a>(secrets: impl Iterator<Item = &'a String>) -> Self {
        let secrets: Vec<_> = secrets.collect();
        if secrets.is_empty() {
            return Self::Nothing;
        }
        // Longest first: a secret that holds another must not be left half masked.
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .dense_depth(1)
            .build(secrets)
            .map_or(Self::Everything, Self::These)
    }

    fn apply(&self, text: String) -> String {
        match self {
            Self::These(secrets) if secrets.is_match(&text) => {
                let mut masked = String::new();
                secrets.replace_all_with(&text, &mut masked, |_, _, masked| {
                    masked.push_str(MASK);
                    true
                });
                masked
            }
            Self::Nothing | Self::These(_) => text,
            Self::Everything => MASK.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_inside_another_is_masked_whole() {
        let secrets = ["hunter", "hunter2-long", "a"].map(String::from);
        assert_eq!(redact("a hunter2-long hunter".into(), &secrets, 4), "a ****** ******");
    }

    #[test]
    fn a_mask_is_not_masked_again() {
        let mut secrets = vec!["*".to_owned(); 40];
        secrets.push("e".to_owned());
        assert_eq!(redact("yes".into(), &secrets, 1), "y******s");
    }

    #[test]
    fn a_short_secret_is_masked_only_where_it_is_the_whole_value() {
        let mut value = json!({"k": ["abc", "abcd", 42, 43, "x long-one y"]});
        Redactor::new(["abc", "42", "long-one"].map(String::from).into()).mask(&mut value);
        assert_eq!(value, json!({"k": ["******", "abcd", "******", 43, "x ****** y"]}));
    }
}

//! Masking secrets in texts that have no [marks](crate::Marks), such as a cloud's messages.
//!
//! It is done in one pass, so that a mask is never itself searched and the time does not grow with
//! the number of secrets.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::{Value, python};

/// What is shown in place of a hidden value.
pub const MASK: &str = "******";

/// Masks every secret in one message, also where JSON has escaped it. One of less than `shortest`
/// bytes is masked only where it is a whole word.
pub fn redact<'a>(
    message: String,
    secrets: impl IntoIterator<Item = &'a String>,
    shortest: usize,
) -> String {
    let fit = secrets.into_iter().filter(|secret| (1..=message.len()).contains(&secret.len()));
    let (words, long): (Vec<_>, Vec<_>) = fit.partition(|secret| secret.len() < shortest);
    let escaped = Vec::from_iter(long.iter().copied().flat_map(|secret| escaped(secret)));
    let masked = Matcher::of(long.into_iter().chain(&escaped)).apply(message);
    if words.is_empty() {
        return masked;
    }
    let words = words.into_iter().map(String::as_str).collect();
    Vec::from_iter(masked.split(MASK).map(|text| mask_words(text, &words, shortest))).join(MASK)
}

/// A text as it stands within a JSON string, if that differs. Go escapes three more characters, and a
/// template's functions all that is not ASCII.
fn escaped(text: &str) -> impl Iterator<Item = String> {
    let value = Value::from(text);
    let [plain, in_ascii] = [value.to_string(), python::to_json(&value, false)]
        .map(|it| it[1..it.len() - 1].to_owned());
    let by_go = plain.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026");
    [plain, by_go, in_ascii].into_iter().filter(move |it| it != text)
}

/// Masks these words, each of less than `limit` bytes, where no letter or digit continues them.
fn mask_words(text: &str, words: &BTreeSet<&str>, limit: usize) -> String {
    let joins = |before: &str, after: &str| {
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
    };
    let (mut masked, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let mut splits = (1..limit).rev().filter_map(|length| rest.split_at_checked(length));
        let word = splits.find(|(word, after)| words.contains(word) && !joins(word, after));
        let (shown, after) = match word.filter(|_| !joins(&masked, rest)) {
            Some((_, after)) => (MASK, after),
            None => rest.split_at(first.len_utf8()),
        };
        masked.push_str(shown);
        rest = after;
    }
    masked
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
        let long = || secrets.iter().filter(|it| it.len() >= Self::SHORTEST);
        let escaped = Vec::from_iter(long().flat_map(|it| escaped(it)));
        Self { matcher: Matcher::of(long().chain(&escaped)), secrets }
    }

    /// Masks each text or number that is a secret, and each secret within a text, also if that is JSON.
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
    fn a_secret_is_masked_within_a_value_that_is_json_text() {
        let secret = "two\n\"lïnes\\";
        let map = json!({"key": secret});
        let mut value = json!([map.to_string(), python::to_json(&map, false)]);
        Redactor::new([secret.to_owned()].into()).mask(&mut value);
        assert_eq!(value, json!([r#"{"key":"******"}"#, r#"{"key": "******"}"#]));
    }

    #[test]
    fn a_secret_inside_another_is_masked_whole() {
        let secrets = ["hunter", "hunter2-long", "a"].map(String::from);
        assert_eq!(redact("an hunter2-long hunter".into(), &secrets, 4), "an ****** ******");
    }

    #[test]
    fn a_short_secret_is_masked_as_a_word_and_a_long_one_however_it_is_escaped() {
        let secrets = ["7", "é", "*", "pa\"ss"].map(String::from);
        let message = r#"pin=7, not 77 or x7: 'é' café {"key": "pa\"ss"}"#;
        let masked = r#"pin=******, not 77 or x7: '******' café {"key": "******"}"#;
        assert_eq!(redact(message.into(), &secrets, 4), masked);
        assert_eq!(redact(r"a\u003cb\u0026c".into(), &["a<b&c".to_owned()], 4), MASK);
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

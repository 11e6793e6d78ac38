//! A request's query string. Clients repeat it after a redirect, so any key may come twice.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use settle_schema::{Action, Phase};
use url::form_urlencoded::{self, Serializer};

use super::{body::must_be, fault::Fault};

pub(super) struct Query(Vec<(String, String)>);

impl Query {
    pub(super) fn parse(text: Option<&str>) -> Result<Self, Fault> {
        let text = text.unwrap_or_default();
        // The parser would replace what is not UTF-8, and let a NUL through.
        unescape(text)?;
        Ok(Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect()))
    }

    pub(super) fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    /// Every value of any of these keys, once. An empty one counts as absent.
    pub(super) fn all(&self, keys: &[&str]) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let pairs = self.0.iter().filter(|(key, _)| keys.contains(&key.as_str()));
        let values = pairs.map(|(_, value)| value).filter(|value| !value.is_empty());
        values.filter(|value| seen.insert(*value)).cloned().collect()
    }

    /// The last value of a key, unless that is empty.
    pub(super) fn one(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(each, _)| each == key)?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn list(&self, key: &str) -> Vec<String> {
        self.one(key).map(split).unwrap_or_default()
    }

    pub(super) fn flag(&self, key: &str, default: bool) -> Result<bool, Fault> {
        self.one(key).map_or(Ok(default), |text| flag(key, text))
    }

    pub(super) fn number(&self, key: &str) -> Result<Option<usize>, Fault> {
        self.one(key).map(|text| number(key, text)).transpose()
    }

    /// Whether `sort_dir` asks for the greatest first, which is the default unless `sort_keys` has a known key.
    pub(super) fn descending(&self, is_key: fn(&str) -> bool) -> Result<bool, Fault> {
        match self.one("sort_dir") {
            None => Ok(!self.all(&["sort_keys"]).iter().any(|it| is_key(it))),
            Some("desc") => Ok(true),
            Some("asc") => Ok(false),
            Some(_) => Err(must_be("sort_dir", "asc or desc")),
        }
    }

    pub(super) fn set(&mut self, key: &str, value: String) {
        self.0.retain(|(each, _)| each != key);
        self.0.push((key.to_owned(), value));
    }

    /// The address with this query.
    pub(super) fn append_to(&self, address: String) -> String {
        if self.0.is_empty() {
            return address;
        }
        format!("{address}?{}", Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }
}

/// Decodes a part of an address.
pub(super) fn unescape(text: &str) -> Result<String, Fault> {
    let text = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains('\0'));
    text.map(Into::into).ok_or_else(|| Fault::bad_request("An address is UTF-8 with no NUL."))
}

pub(super) fn split(text: &str) -> Vec<String> {
    text.split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

pub(super) fn flag(name: &str, text: &str) -> Result<bool, Fault> {
    text.to_ascii_lowercase().parse().map_err(|_| must_be(name, "true or false"))
}

pub(super) fn number(name: &str, text: &str) -> Result<usize, Fault> {
    let wrong = |_| must_be(name, &format!("a whole number from 0 to {}", u32::MAX));
    text.parse::<u32>().map(|number| number as usize).map_err(wrong)
}

/// The values of a filter that can be parsed. To the engine an empty filter matches everything, so
/// one whose values are all unknown becomes `None`, which matches nothing.
pub(super) fn known<T>(values: &[String], parse: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    let known: Vec<_> = values.iter().filter_map(|value| parse(value)).collect();
    (values.is_empty() || !known.is_empty()).then_some(known)
}

/// Filters by action and by status. A status may include an action, as in `CREATE_FAILED`.
pub(super) fn states(
    mut actions: Vec<String>,
    statuses: Vec<String>,
) -> Option<(Vec<Action>, Vec<Phase>)> {
    let split = |status: &str| {
        [Phase::InProgress, Phase::Complete, Phase::Failed].into_iter().find_map(|phase| {
            let status = status.to_ascii_uppercase();
            Some((status.strip_suffix(phase.as_str())?.trim_end_matches('_').to_owned(), phase))
        })
    };
    let (implied, phases): (Vec<_>, _) = known(&statuses, split)?.into_iter().unzip();
    actions.extend(implied.into_iter().filter(|action| !action.is_empty()));
    let action = |name: &str| serde_json::from_value(Value::String(name.to_ascii_lowercase())).ok();
    Some((known(&actions, action)?, phases))
}

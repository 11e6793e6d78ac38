//! Collecting the errors of a validation, and suggesting a name for a misspelled one.

use crate::error::quoted;
use crate::{Error, ErrorKind};

/// Validation ends at this many errors.
const MOST: usize = 20;
/// A guess looks at no more names than this, and compares no more pairs of characters.
const MOST_NAMES: usize = 5000;
const MOST_PAIRS: usize = 250_000;

/// The errors that a validation has found so far.
#[derive(Default)]
pub struct Faults(Vec<Error>);

impl Faults {
    /// Records a part's error, and then gives `None`. `Err` means that validation must end: it has
    /// found enough errors, or has exceeded a limit that the next part would exceed too.
    pub fn note<T>(&mut self, part: Result<T, Error>) -> Result<Option<T>, Error> {
        let mut first = match part {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        let (others, mut ends) = (std::mem::take(&mut first.others), false);
        for error in std::iter::once(first).chain(others) {
            ends |= error.kind == ErrorKind::RequestLimitExceeded;
            if self.0.len() < MOST && !self.0.contains(&error) {
                self.0.push(error);
            }
        }
        if ends || self.0.len() == MOST {
            std::mem::take(self).into_result()?;
        }
        Ok(None)
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first fault with the others, if there is any.
    pub fn into_result(self) -> Result<(), Error> {
        let mut all = self.0.into_iter();
        all.next().map_or(Ok(()), |first| Err(Error { others: all.collect(), ..first }))
    }
}

/// The end of a message about an unknown name: `; did you mean "other"?`, or else nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // All of `OS::Nova::` is the same in its types, and says nothing of how alike they are.
    let own = name.rsplit(':').next().unwrap_or(name).chars().count();
    let (most, lower) = ((own / 3).clamp(1, 3), name.to_lowercase());
    let near = |other: &&str| other.len().abs_diff(name.len()) <= most;
    let affordable = MOST_PAIRS / name.len().saturating_add(most).saturating_pow(2);
    let distance = |other: &'a str| (strsim::osa_distance(&lower, &other.to_lowercase()), other);
    let best = known.into_iter().take(MOST_NAMES).filter(near).take(affordable).map(distance).min();
    match best.filter(|(distance, other)| *distance <= most && *distance < own && *other != name) {
        Some((_, other)) => format!("; did you mean {}?", quoted(other)),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::suggestion;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["OS::Nova::Server", "OS::Nova::Flavor", "name", "a"];
        for (name, meant) in [
            ("OS::Nova::Sever", Some("OS::Nova::Server")),
            ("os::nova::server", Some("OS::Nova::Server")),
            ("nmae", Some("name")),
            ("OS::Nova::Quota", None),
            ("b", None),
            ("name", None),
        ] {
            let expected = meant.map(|meant| format!("; did you mean {meant:?}?"));
            assert_eq!(suggestion(name, known), expected.unwrap_or_default());
        }
    }
}

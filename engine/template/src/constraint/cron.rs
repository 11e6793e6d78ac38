//! Cron expressions, with the extensions that Heat takes: names, `L`, `W`, `#`, `?` and `R`, and
//! fields for the second and the year after the usual five.

use std::ops::RangeInclusive;

const WORDS: [&str; 7] =
    ["@midnight", "@hourly", "@daily", "@weekly", "@monthly", "@yearly", "@annually"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
    Second,
    Year,
}

use Field::{Day, Hour, Minute, Month, Second, Weekday, Year};

pub(super) fn is_valid(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let fields: Vec<_> = text.split_ascii_whitespace().take(8).collect();
    let mut kinds = [Minute, Hour, Day, Month, Weekday, Second, Year].into_iter().zip(&fields);
    WORDS.contains(&text.as_str())
        || (5..=7).contains(&fields.len()) && kinds.all(|(kind, text)| kind.takes(text))
}

impl Field {
    fn takes(self, text: &str) -> bool {
        let nearest = text.strip_suffix('w').or(text.strip_prefix('w')).and_then(number);
        let mut items = text.split(',');
        match (self, text, nearest) {
            (Day | Weekday, "?", _) => true,
            // A random value, from the whole field or from a span of it.
            _ if text.starts_with('r') => match text[1..].strip_prefix('(') {
                Some(span) => span.contains(')') && self.takes_item(&span.replacen(')', "", 1)),
                None => self.takes_item(&text.replacen('r', "*", 1)),
            },
            (Day, _, Some(day)) => (1..=31).contains(&day),
            // Days that are counted within the month do not mix with plain ones.
            (Weekday, ..) if text.contains(['#', 'l']) => items.all(|item| {
                let nth =
                    |(days, nth): (_, &str)| matches!(number(nth), Some(1..=5)).then_some(days);
                let days = item.strip_prefix('l').or(item.split_once('#').and_then(nth));
                days.is_some_and(|days| self.takes_item(days))
            }),
            _ => items.all(|item| self.takes_item(item)),
        }
    }

    /// `*`, a value or a span, with a step or without.
    fn takes_item(self, item: &str) -> bool {
        let (span, step) = item.split_once('/').unwrap_or((item, "1"));
        let value = |text: &str| {
            let named = |names: &[&str], first| {
                names.iter().zip(first..).find(|it| *it.0 == text).map(|it| it.1)
            };
            let value = number(text).or(match self {
                Day if text == "l" => Some(31),
                Month => named(&MONTHS, 1),
                Weekday => named(&WEEKDAYS, 0),
                _ => None,
            });
            value.filter(|value| self.range().contains(value))
        };
        let (low, high) = span.split_once('-').unwrap_or((span, span));
        // A span may wrap around, except one of years.
        let is_span =
            value(low).zip(value(high)).is_some_and(|(low, high)| self != Year || low <= high);
        number(step).is_some_and(|step| step > 0) && (span == "*" || is_span)
    }

    fn range(self) -> RangeInclusive<u32> {
        match self {
            Minute | Second => 0..=59,
            Hour => 0..=23,
            Day => 1..=31,
            Month => 1..=12,
            Weekday => 0..=7,
            Year => 1970..=2099,
        }
    }
}

fn number(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

//! Times in the forms of ISO 8601 that Heat takes: a year, then as much of the rest as is wanted.
//!
//! No crate reads forms such as `2024-1` or `2024-0102`, so a pattern finds the parts for `jiff`.

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use fancy_regex::Regex;
use jiff::civil::{DateTime, date};

static FORM: LazyLock<Regex> = LazyLock::new(|| {
    let form = r"(?x) \A (?<year>[0-9]{4})
        (?: (?<month> -[0-9]{1,2} | [0-9]{2}(?!\z) )
            (?: (?<day> -[0-9]{1,2} | [0-9]{2} )
                (?: [\x20T] (?<hour>[0-9]{2})
                    (?: :? (?<minute>[0-9]{2}) )?
                    (?: :? (?<second>[0-9]{1,2}) (?: [.,][0-9]+ )? )?
                    (?: Z | (?: \+ | (?<west>-) ) (?<hours>[0-9]{2}) :? (?<minutes>[0-9]{2})? )?
                )?
            )?
        )? \z";
    Regex::new(form).expect("it is valid")
});

/// The seconds since 1970. A time without a zone is in UTC.
pub(super) fn parse(text: &str) -> Option<i64> {
    let parts = FORM.captures(text.strip_suffix('\n').unwrap_or(text)).ok()??;
    let part = |name, default| parts.name(name).map_or(default, |it| it.as_str().trim_matches('-'));
    let defaults = [("month", "1"), ("day", "1"), ("hour", "0"), ("minute", "0"), ("second", "0")];
    let [month, day, hour, minute, second] = defaults.map(|(name, or)| part(name, or).parse().ok());
    let year = part("year", "").parse().ok().filter(|year| *year > 0)?;
    let time = DateTime::new(year, month?, day?, hour?, minute?, second?, 0).ok()?;
    let [hours, minutes] = ["hours", "minutes"].map(|name| part(name, "0").parse::<i64>().ok());
    let offset = Some(hours? * 3600 + minutes? * 60).filter(|offset| *offset < 24 * 3600)?;
    let local = time.duration_since(date(1970, 1, 1).into()).as_secs();
    Some(if parts.name("west").is_some() { local + offset } else { local - offset })
}

pub(super) fn is_past(text: &str, now: SystemTime) -> bool {
    let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    parse(text).is_some_and(|time| time <= now.cast_signed())
}

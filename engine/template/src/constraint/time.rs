//! Times in the forms of ISO 8601 that Heat takes: a year, then as much of the rest as is wanted.

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use fancy_regex::Regex;

static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let form = r"(?x) \A (?<year>[0-9]{4})
        (?: (?<month> -[0-9]{1,2} | [0-9]{2}(?!\z) )
            (?: (?<day> -[0-9]{1,2} | [0-9]{2} )
                (?: [\x20T] (?<hour>[0-9]{2})
                    (?: :? (?<minute>[0-9]{2}) )?
                    (?: :? (?<second>[0-9]{1,2}) (?: [.,][0-9]+ )? )?
                    (?: Z | (?<sign>[-+]) (?<hours>[0-9]{2}) :? (?<minutes>[0-9]{2})? )?
                )?
            )?
        )? \z";
    Regex::new(form).ok()
});

/// The seconds since 1970. A time without a zone is in UTC.
pub(super) fn parse(text: &str) -> Option<i64> {
    let parts = FORM.as_ref()?.captures(text.strip_suffix('\n').unwrap_or(text)).ok()??;
    let part = |name, default: i64| {
        parts
            .name(name)
            .and_then(|it| it.as_str().trim_matches('-').parse().ok())
            .unwrap_or(default)
    };
    let (year, month, day) = (part("year", 0), part("month", 1), part("day", 1));
    let (hour, minute, second) = (part("hour", 0), part("minute", 0), part("second", 0));
    let zone = part("hours", 0) * 60 + part("minutes", 0);
    let west = parts.name("sign").is_some_and(|sign| sign.as_str() == "-");

    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let months = [31, 28 + i64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (earlier, rest) = months.split_at_checked(usize::try_from(month - 1).ok()?)?;
    let is_date = year > 0 && (1..=*rest.first()?).contains(&day);
    let before =
        |year: i64| (year - 1) * 365 + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
    let days = before(year) - before(1970) + earlier.iter().sum::<i64>() + day - 1;
    let minutes = (days * 24 + hour) * 60 + minute + if west { zone } else { -zone };
    (is_date && hour < 24 && minute < 60 && second < 60 && zone < 24 * 60)
        .then_some(minutes * 60 + second)
}

pub(super) fn is_past(text: &str, now: SystemTime) -> bool {
    let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    parse(text).is_some_and(|time| time <= now.cast_signed())
}

//! Cron expressions. `croner` parses them, once the spellings that only Heat has are rewritten.
//!
//! Only validity matters here, so a rewrite need not keep the schedule.

use croner::{CronComponent, parser::CronParser};

pub(super) fn is_valid(text: &str) -> bool {
    let parses = |text: &str| CronParser::builder().sloppy_ranges(true).build().parse(text).is_ok();
    let text = text.to_ascii_uppercase();
    let fields = Vec::from_iter(text.split_ascii_whitespace().take(8).map(without_random));
    // Heat has the second after the usual five fields, and not before them.
    let ([minute, hour, day, month, weekday], second, year) = match fields.split_first_chunk() {
        None => return text.starts_with('@') && parses(&text),
        Some((five, [])) => (five, "0", "*"),
        Some((five, [second])) => (five, &**second, "*"),
        Some((five, [second, year])) => (five, &**second, &**year),
        Some(_) => return false,
    };
    let day = day.strip_prefix('W').map_or_else(|| day.replace('L', "31"), |day| format!("{day}W"));
    let last_as_nth = |day: &str| day.strip_prefix('L').map_or(day.into(), |it| format!("{it}#1"));
    let weekdays: Vec<String> = weekday.split(',').map(last_as_nth).collect();
    // Heat lets neither `W` nor `#` share a field with plain days.
    let is_mixed = day.contains('W') && day.contains([',', '-'])
        || weekdays.windows(2).any(|pair| pair[0].contains('#') != pair[1].contains('#'));
    let weekday = weekdays.join(",").replace("*#", "0#");
    let pattern = [second, minute, hour, &day, month, &weekday].join(" ");
    // Nor does it take a step without a start, or `*` as an end of a range.
    let all = format!(" {pattern} {year}");
    let is_sloppy = [" /", ",/", "*-", "-*"].iter().any(|part| all.contains(part));
    let mut years = CronComponent::new(1970, 2099, 0, 0);
    years.set_sloppy_ranges(true);
    // Heat's ranges may wrap around, as in `DEC-FEB`, so each is checked as a list of its two ends.
    !is_mixed && !is_sloppy && years.parse(year).is_ok() && parses(&pattern.replace('-', ","))
}

/// `R` and `R(0-9)` ask for a random value from the whole field, or from a range.
fn without_random(field: &str) -> String {
    match (field.strip_prefix("R("), field.strip_prefix('R')) {
        (Some(range), _) if range.contains(')') => range.replacen(')', "", 1),
        (_, Some(step)) => format!("*{step}"),
        _ => field.to_owned(),
    }
}

//! Makes text safe to print.
//!
//! What is unsafe becomes a `\uXXXX` escape. JSON spells it the same way, so a JSON document keeps
//! its meaning.

/// How much of a reason or a value fits in a table or a line of progress.
const BRIEF_CHARS: usize = 200;

/// Text that may take several lines.
pub(crate) fn block(text: &str) -> String {
    escape(text, |c| matches!(c, '\n' | '\t'))
}

/// Text that must stay on one line.
pub(crate) fn line(text: &str) -> String {
    escape(text, |_| false)
}

/// The start of a text, on one line.
pub(crate) fn brief(text: &str) -> String {
    line(&cut(text.trim_end(), BRIEF_CHARS))
}

pub(crate) fn cut(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        // The ranges are Unicode's line separators, and its overrides of the writing direction.
        let is_unsafe =
            c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            _ if !is_unsafe || keep(c) => safe.push(c),
            '\n' => safe.push_str("\\n"),
            _ => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const HOSTILE: &str = "a\x1b[2J\u{9b}\r\0\u{202e}\n\u{1f980}";

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(line(HOSTILE), "a\\u001b[2J\\u009b\\u000d\\u0000\\u202e\\n\u{1f980}");
        assert_eq!(block("a\n\tb\x07"), "a\n\tb\\u0007");
    }

    #[test]
    fn json_keeps_its_meaning() {
        let safe = line(&Value::from(HOSTILE).to_string());
        assert!(!safe.contains(['\u{9b}', '\u{202e}']));
        assert_eq!(serde_json::from_str::<Value>(&safe).unwrap(), HOSTILE);
    }
}

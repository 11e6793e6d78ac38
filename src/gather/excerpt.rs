//! The line of a document that an error points at.

use unicode_width::UnicodeWidthStr;

use crate::ui::text;

/// The sections that hold no value of a parameter. Such a value may be hidden, and a document with
/// an error cannot be trusted to say so.
const SAFE_SECTIONS: [&str; 6] = [
    "heat_template_version",
    "description",
    "conditions",
    "resources",
    "outputs",
    "resource_registry",
];

/// How many characters are shown on each side of the place.
const CONTEXT_CHARS: usize = 60;

/// A line with a mark under a column, both counted from 1. It begins with a line break.
pub(super) fn excerpt(source: &str, line: usize, column: usize) -> Option<String> {
    let lines: Vec<_> = source.lines().take(line).collect();
    let whole: Vec<_> = lines.get(line.checked_sub(1)?)?.replace('\t', " ").chars().collect();
    let (before, after) = whole.split_at_checked(column.checked_sub(1)?)?;
    let (mut before, mut after) = (String::from_iter(before), String::from_iter(after));
    let section =
        lines.iter().rev().find(|line| !line.is_empty() && !line.starts_with([' ', '\t', '#']));
    if !section
        .and_then(|line| key(line))
        .is_some_and(|key| SAFE_SECTIONS.contains(&&*key.to_lowercase()))
        || may_hold_password(&lines)
        // Only a plug-in knows which of its properties are passwords, and it may be missing.
        || source.contains("Tofu::")
    {
        let key = key(&after).filter(|_| before.trim().is_empty())?;
        after = format!("{key}:{}", if after.trim_end().len() > key.len() + 1 { " …" } else { "" });
    }
    if let Some((at, _)) = before.char_indices().nth_back(CONTEXT_CHARS) {
        before = format!("…{}", &before[at..]);
    }
    let (before, after) =
        (text::line(&before), text::line(&text::cut(after.trim_end(), CONTEXT_CHARS)));
    let (margin, indent) = (" ".repeat(line.to_string().len()), " ".repeat(before.width()));
    Some(format!("\n{line} | {before}{after}\n{margin} | {indent}^"))
}

/// Whether the last of these lines, or one that it is indented under, has the key of a password.
fn may_hold_password(lines: &[&str]) -> bool {
    let catalog = settle_openstack::catalog();
    let keys = Vec::from_iter(catalog.descriptors().flat_map(|it| it.secrets.password_keys()));
    let mut depth = usize::MAX;
    let mut enclosing = lines.iter().rev().filter(|line| !line.trim().is_empty()).filter(|line| {
        let (own, inner) = (line.len() - line.trim_start().len(), depth);
        depth = depth.min(own);
        own < inner
    });
    enclosing.any(|line| {
        let before_colons =
            line.rsplit(':').skip(1).map(|it| it.trim_end_matches([' ', '"', '\'']));
        before_colons.into_iter().any(|text| keys.iter().any(|key| text.ends_with(key)))
    })
}

/// The plain key with which a text begins.
fn key(text: &str) -> Option<&str> {
    let (key, rest) = text.split_once(':')?;
    let is_plain = key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (is_plain && (rest.is_empty() || rest.starts_with(' '))).then_some(key)
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn no_value_of_a_parameter_is_shown() {
        let source =
            "parameters:\n  pin: 1234\n  all: {a: 1, b: 2}\n  hunter2\nresources:\n  a: {b: c}\n";
        assert_eq!(excerpt(source, 2, 3).unwrap(), "\n2 |   pin: …\n  |   ^");
        for (line, column) in [(2, 8), (3, 15), (4, 3), (9, 1), (6, 99), (0, 0)] {
            assert_eq!(excerpt(source, line, column), None);
        }
        assert_eq!(excerpt(source, 6, 7).unwrap(), "\n6 |   a: {b: c}\n  |       ^");
        assert_eq!(excerpt("{resources: {}, parameters: {pin: 1234}}", 1, 2), None);
    }

    #[test]
    fn no_password_that_is_written_in_a_resource_is_shown() {
        let source = "resources:\n  a: {nme: x, \"payload\": hunter2}\n  b:\n    psk: |\n      hunter2\n    nme: x\n";
        assert_eq!(excerpt(source, 2, 3).unwrap(), "\n2 |   a: …\n  |   ^");
        assert_eq!((excerpt(source, 2, 7), excerpt(source, 5, 7)), (None, None));
        assert_eq!(excerpt(source, 6, 5).unwrap(), "\n6 |     nme: x\n  |     ^");
    }
}

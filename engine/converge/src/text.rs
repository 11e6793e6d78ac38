//! Making up names, and making text fit to be stored and shown.

use std::borrow::Cow;

use settle_schema::{Resource, Stack};

/// The longest name of a stack or a project, in characters.
pub(crate) const MAX_NAME: usize = 255;

/// Cuts text to about `limit` bytes. It keeps both ends, since causes tend to come last.
pub(crate) fn abridge(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{} [{} bytes left out] {}", &text[..head], tail - head, &text[tail..]).into()
}

/// The names of the resources that lead to a stack from the root.
pub(crate) fn path(stack: &Stack) -> &[String] {
    stack.parent.as_ref().map_or(&[], |parent| &parent.path)
}

/// The names that lead to a resource of a stack from the root, joined by `/`.
pub(crate) fn path_of(stack: &Stack, name: &str) -> String {
    Vec::from_iter(path(stack).iter().map(String::as_str).chain([name])).join("/")
}

/// The first few of some names, and how many more there are.
pub(crate) fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    const SHOWN: usize = 10;
    let all = Vec::from_iter(names.map(String::as_str));
    match all.split_at_checked(SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => all.join(", "),
    }
}

/// The name for a resource's object, in Heat's form: `STACK-RESOURCE-` and twelve characters.
pub fn physical_name(stack_name: &str, resource: &Resource) -> String {
    resource.physical_name.clone().unwrap_or_else(|| {
        let bits = resource.id.0.as_u128();
        let suffix = base32((0..12).map(|place| (bits >> (5 * place)) as usize));
        format!("{stack_name}-{}-{suffix}", resource.name)
    })
}

/// A character for the lowest five bits of each number.
pub(crate) fn base32(numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|number| char::from(b"abcdefghijklmnopqrstuvwxyz234567"[number % 32])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abridging_keeps_both_ends_and_whole_characters() {
        assert_eq!(abridge("short", 5), "short");
        assert_eq!(abridge("a💥💥💥💥z", 12), "a💥 [8 bytes left out] 💥z");
    }
}

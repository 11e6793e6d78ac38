//! The templates that groups write: JSON, with one member to a line.

use settle_template::{Error, Limits, Template};

use crate::Result;

/// The version is the one that Heat writes. It decides which maps among a member's values read as
/// functions.
pub(crate) const HEAD: &str = r#"{"heat_template_version":"2015-04-30","resources":{"#;
pub(crate) const TAIL: &str = "\n}}\n";

/// About how much text is parsed at a time.
const PIECE: usize = 256 << 10;

/// Parses a template that a group wrote, which may be larger than a user's. It is taken in pieces of
/// whole lines, so that the parser's own tree stays small.
pub fn parse_generated(file: &str, text: &str) -> Result<Template, Error> {
    let Some(mut rest) = text.strip_prefix(HEAD).and_then(|text| text.strip_suffix(TAIL)) else {
        return Template::parse(file, text);
    };
    let parse = |lines: &str| Template::parse(file, &format!("{HEAD}{lines}{TAIL}"));
    let (mut whole, least) = (parse("")?, PIECE.min(Limits::get().document / 2));
    while !rest.is_empty() {
        let end = rest.bytes().skip(least).position(|byte| byte == b'\n');
        let (piece, later) = rest.split_at(end.map_or(rest.len(), |end| least + end));
        whole.resources.extend(parse(piece.trim_end_matches(','))?.resources);
        rest = later;
    }
    Ok(whole)
}

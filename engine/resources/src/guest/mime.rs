//! MIME archives, as cloud-init reads them. Parts are written as Python writes them for Heat.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The bytes that fill a line of base64.
const LINE: usize = 57;

/// How many archives within each other are opened. Each costs a copy, and a frame of the stack.
const MAX_DEPTH: usize = 8;

const ENCODING: &str = "Content-Transfer-Encoding";

/// One part, with its headers. An empty subtype is `plain`, and an empty file name is none.
pub fn part(text: &str, subtype: &str, filename: &str) -> String {
    let subtype = if subtype.is_empty() { "plain" } else { subtype };
    let subtype = subtype.replace(|c: char| c != ' ' && !c.is_ascii_graphic(), "_");
    let (charset, encoding) =
        if text.is_ascii() { ("us-ascii", "7bit") } else { ("utf-8", "base64") };
    let mut part = format!(
        "Content-Type: text/{subtype}; charset=\"{charset}\"\n\
         MIME-Version: 1.0\n\
         {ENCODING}: {encoding}\n"
    );
    if !filename.is_empty() {
        _ = writeln!(part, "Content-Disposition: attachment; {}", name_parameter(filename));
    }
    part.push('\n');
    if text.is_ascii() {
        // As in Heat, so that a script that was saved on Windows runs.
        return part + &text.replace("\r\n", "\n").replace('\r', "\n");
    }
    part + &base64(text)
}

fn base64(text: &str) -> String {
    text.as_bytes().chunks(LINE).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

fn name_parameter(name: &str) -> String {
    if name.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        return format!("filename=\"{}\"", name.replace('\\', r"\\").replace('"', "\\\""));
    }
    format!("filename*=utf-8''{}", escape(name))
}

/// Percent-encodes all but what no URL and no header gives a meaning.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// An archive of these parts. The same parts always give the same text.
pub fn join(parts: &[String]) -> String {
    // A part may be an archive itself.
    let runs =
        parts.iter().flat_map(|part| part.lines()).filter_map(|line| line.strip_prefix("--"));
    let taken: std::collections::HashSet<_> =
        runs.map(|rest| rest.trim_end().trim_end_matches('-')).collect();
    let mut candidates = (0_u64..).map(|number| format!("==============={number:019}=="));
    let boundary = candidates.find(|each| !taken.contains(each.as_str())).unwrap_or_default();
    let parts = parts.join(&format!("\n--{boundary}\n"));
    format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\n\n\
         --{boundary}\n{parts}\n--{boundary}--\n"
    )
}

/// The parts of an archive, with their own headers. `None` if the text is no archive.
pub fn split(text: &str) -> Option<Vec<String>> {
    parts_of(&text.replace("\r\n", "\n"), 0)
}

fn parts_of(archive: &str, depth: usize) -> Option<Vec<String>> {
    let (headers, body) = headers_and_body(archive);
    let delimiter = format!("--{}", boundary(&headers)?);
    let mut parts: Vec<Vec<&str>> = Vec::new();
    for line in body.split('\n') {
        match (line.trim_end().strip_prefix(&delimiter), parts.last_mut()) {
            (Some(""), _) => parts.push(Vec::new()),
            (Some("--"), _) => break,
            (_, Some(part)) => part.push(line),
            (_, None) => {}
        }
    }
    let texts = parts.iter().map(|lines| lines.join("\n")).filter(|part| !part.is_empty());
    (!parts.is_empty()).then(|| texts.flat_map(|part| in_ascii(part, depth)).collect())
}

/// cloud-init garbles a body that is not ASCII, so such a one is encoded.
fn in_ascii(part: String, depth: usize) -> Vec<String> {
    let (mut headers, body) = headers_and_body(&part);
    let begins = |name, starts: [&str; 2]| {
        let value = header(&headers, name).unwrap_or_default().to_ascii_lowercase();
        starts.iter().any(|start| value.starts_with(start))
    };
    if body.is_ascii() || begins(ENCODING, ["base64", "quoted-printable"]) {
        return vec![part];
    }
    // These may have no encoding of their own. To cloud-init an inner archive is only its parts.
    if begins("Content-Type", ["multipart/", "message/"]) {
        let inner = if depth < MAX_DEPTH { parts_of(&part, depth + 1) } else { None };
        return inner.unwrap_or_else(|| vec![part]);
    }
    headers.retain(|it| header(&[it], ENCODING).is_none());
    vec![format!("{}{ENCODING}: base64\n\n{}", headers.concat(), base64(body))]
}

/// As in Python, the headers end at the first line that is none, even if it is not blank.
fn headers_and_body(text: &str) -> (Vec<&str>, &str) {
    let in_name = |c: char| c.is_ascii_graphic() && c != ':';
    let (mut headers, mut rest) = (Vec::new(), text);
    while rest.starts_with("From ") || rest.trim_start_matches(in_name).starts_with(':') {
        let mut ends = rest.match_indices('\n').map(|(at, _)| at + 1);
        let end = ends.find(|&at| !rest[at..].starts_with([' ', '\t'])).unwrap_or(rest.len());
        headers.push(&rest[..end]);
        rest = &rest[end..];
    }
    (headers, rest.strip_prefix('\n').unwrap_or(rest))
}

fn header<'a>(headers: &[&'a str], name: &str) -> Option<&'a str> {
    let mut fields = headers.iter().filter_map(|header| header.split_once(':'));
    fields.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

fn boundary<'a>(headers: &[&'a str]) -> Option<&'a str> {
    let (kind, parameters) = header(headers, "Content-Type")?.split_once(';')?;
    kind.to_ascii_lowercase().strip_prefix("multipart/")?;
    let mut parameters = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("boundary"))?;
    Some(value.trim().trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_within_a_part_survives_joining_and_splitting() {
        let inner = join(&[part("#!/bin/sh\n", "", ""), part("é", "x-shellscript", "a")]);
        let parts = [part(&inner, "", ""), part("", "cloud-config", "")];
        assert_eq!(split(&join(&parts)).unwrap(), parts);
    }

    #[test]
    fn no_name_can_add_a_header() {
        let written = part("", "a\nEvil: 1", "b\"\r\nEvil: 2");
        assert!(!written.lines().any(|line| line.starts_with("Evil")), "{written}");
    }

    #[test]
    fn archives_from_other_writers_are_read_and_scripts_are_not() {
        let archive = "MIME-Version: 1.0\r\ncontent-type: Multipart/Mixed;\r\n\tboundary=//\r\n\r\n\
                       preamble\r\n--//\r\nA: b\r\n\r\none\r\n--// \r\n\r\ntwo\r\n--//--\r\nepilogue";
        assert_eq!(split(archive).unwrap(), ["A: b\n\none", "\ntwo"]);
        assert_eq!(split(&format!("#!/bin/sh\n{archive}")), None);
    }

    #[test]
    fn the_first_part_is_kept_if_no_blank_line_comes_before_it() {
        let archive = "Content-Type: multipart/mixed; boundary=b\n--b\nA: b\n\none\n--b--\n";
        assert_eq!(split(archive).unwrap(), ["A: b\n\none"]);
    }

    #[test]
    fn text_that_never_has_its_boundary_is_no_archive() {
        assert_eq!(split("Content-Type: multipart/mixed; boundary=b\n\n--c\n\none\n--c--\n"), None);
        assert_eq!(split(&join(&[])), Some(Vec::new()));
    }

    #[test]
    fn a_body_that_is_not_ascii_is_encoded_and_keeps_its_other_headers() {
        let written = ["content-transfer-encoding:\n 8bit\nMerge-Type: a\n\né".to_owned()];
        let encoded = ["Merge-Type: a\nContent-Transfer-Encoding: base64\n\nw6k=\n"];
        assert_eq!(split(&join(&written)).unwrap(), encoded);
        assert_eq!(split(&join(&[join(&written)])).unwrap(), encoded);
    }

    #[test]
    fn archives_are_opened_only_so_deep() {
        let nest = |times| (0..times).fold("\né".to_owned(), |inner, _| join(&[inner]));
        assert_eq!(split(&nest(MAX_DEPTH + 3)).unwrap(), [nest(2)]);
    }
}

//! MIME archives, as cloud-init reads them. Parts are written as Python writes them for Heat.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The bytes that fill a line of base64.
const LINE: usize = 57;

/// One part, with its headers. An empty subtype is `plain`, and an empty file name is none.
pub fn part(text: &str, subtype: &str, filename: &str) -> String {
    let subtype = if subtype.is_empty() { "plain" } else { subtype };
    let subtype = subtype.replace(|c: char| c != ' ' && !c.is_ascii_graphic(), "_");
    let (charset, encoding) =
        if text.is_ascii() { ("us-ascii", "7bit") } else { ("utf-8", "base64") };
    let mut part = format!(
        "Content-Type: text/{subtype}; charset=\"{charset}\"\n\
         MIME-Version: 1.0\n\
         Content-Transfer-Encoding: {encoding}\n"
    );
    if !filename.is_empty() {
        _ = writeln!(part, "Content-Disposition: attachment; {}", name_parameter(filename));
    }
    part.push('\n');
    if text.is_ascii() {
        // As in Heat, so that a script that was saved on Windows runs.
        return part + &text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let lines = text.as_bytes().chunks(LINE);
    lines.fold(part, |part, line| part + &BASE64_STANDARD.encode(line) + "\n")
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

/// The parts of an archive, each as it was written. `None` if the text is no archive.
pub fn split(text: &str) -> Option<Vec<String>> {
    let text = text.replace("\r\n", "\n");
    let (headers, body) = text.split_once("\n\n")?;
    let delimiter = format!("--{}", boundary(headers)?);
    let mut parts: Vec<Vec<&str>> = Vec::new();
    for line in body.split('\n') {
        match (line.trim_end().strip_prefix(&delimiter), parts.last_mut()) {
            (Some(""), _) => parts.push(Vec::new()),
            (Some("--"), _) => break,
            (_, Some(part)) => part.push(line),
            (_, None) => {}
        }
    }
    let parts = parts.iter().map(|lines| lines.join("\n"));
    Some(parts.filter(|part| !part.is_empty()).collect())
}

fn boundary(headers: &str) -> Option<String> {
    let unfolded = headers.replace("\n ", " ").replace("\n\t", " ");
    let lines = unfolded.lines().filter(|line| !line.starts_with("From "));
    // The headers end at the first line that is none, such as the start of a script.
    let mut fields =
        lines.map_while(|line| line.split_once(':').filter(|(name, _)| !name.contains(' ')));
    let (_, value) = fields.find(|(name, _)| name.eq_ignore_ascii_case("content-type"))?;
    let (kind, parameters) = value.split_once(';')?;
    kind.trim().to_ascii_lowercase().strip_prefix("multipart/")?;
    let mut parameters = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("boundary"))?;
    Some(value.trim().trim_matches('"').to_owned())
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
}

//! A safe stream of events from libyaml, the parser that Heat uses.
//! All our `unsafe` is here and in `emit`.
//!
//! The parsers written in safe Rust accept and refuse different documents than libyaml does, and a
//! template that works on Heat has to mean the same here.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

use libyaml_rs as sys;

use crate::{Error, Position};

pub(super) struct Event {
    pub(super) kind: EventKind,
    pub(super) position: Position,
    /// In bytes, with the anchor and the tag.
    pub(super) span: Range<usize>,
    pub(super) anchor: Option<String>,
    pub(super) tag: Option<String>,
}

pub(super) enum EventKind {
    Document,
    Alias(String),
    /// `plain` if its type is to be read from its spelling.
    Scalar {
        text: String,
        plain: bool,
    },
    List,
    Map,
    /// The end of a list or a map.
    End,
}

pub(super) struct Parser<'a> {
    /// Initialised, and ours until `drop`. It points to itself, so it is neither moved nor held in
    /// a `Box`.
    raw: NonNull<sys::yaml_parser_t>,
    text: &'a str,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, Error> {
        let raw = NonNull::from(Box::leak(Box::<sys::yaml_parser_t>::new_uninit())).cast();
        // SAFETY: `raw` has room for a parser, and this zeroes it first, so that `drop` is sound
        // whatever the outcome.
        let ready = unsafe { sys::yaml_parser_initialize(raw.as_ptr()) }.ok;
        let parser = Self { raw, text };
        if !ready {
            return Err(Error::invalid("the YAML parser could not start"));
        }
        // SAFETY: the parser is initialised and has no input yet, and `text` outlives it.
        unsafe {
            sys::yaml_parser_set_encoding(raw.as_ptr(), sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw.as_ptr(), text.as_ptr(), text.len() as u64);
        }
        Ok(parser)
    }

    /// The next event, or `None` at the end of the text.
    pub(super) fn next_event(&mut self) -> Result<Option<Event>, Error> {
        loop {
            let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
            // SAFETY: the parser is initialised. A call that succeeds fills in the event, which is
            // copied and then deleted once.
            let (kind, event) = unsafe {
                if !sys::yaml_parser_parse(self.raw.as_ptr(), raw.as_mut_ptr()).ok {
                    return Err(self.error());
                }
                let copied = (raw.assume_init_ref().type_, copy(raw.assume_init_ref()));
                sys::yaml_event_delete(raw.as_mut_ptr());
                copied
            };
            if event.is_some() || matches!(kind, sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT) {
                return Ok(event);
            }
        }
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = self.raw.as_ref();
            (parser, string(parser.problem.cast()), string(parser.context.cast()))
        };
        let mut message = format!("invalid YAML: {}", problem.unwrap_or_default());
        if let Some(context) = context {
            message +=
                &format!(", {context} that starts at line {}", position(parser.context_mark).line);
        }
        let position = if parser.error == sys::YAML_READER_ERROR {
            let read = self.text.floor_char_boundary(parser.problem_offset as usize);
            Position::START.after(&self.text[..read])
        } else {
            position(parser.problem_mark)
        };
        if let Some(hint) = likely_cause(self.text, position) {
            message += &format!("; {hint}");
        }
        Error::invalid(message).at(position)
    }
}

/// A likely cause of a fault, which libyaml's words do not name.
fn likely_cause(text: &str, position: Position) -> Option<String> {
    let line = position.line as usize;
    // A key that lacks its space is noticed only at the next key.
    let mut near = (1..).zip(text.lines()).take(line).skip(line.saturating_sub(2));
    near.find_map(|(number, text): (usize, _)| {
        let text = text.trim_start_matches(' ');
        if number == line && text.starts_with('\t') {
            Some("indent with spaces, not tabs".to_owned())
        } else if text.starts_with('\u{a0}') || text.contains(":\u{a0}") {
            Some(format!("line {number} has a no-break space (U+00A0) in place of a space"))
        } else if text.starts_with("```") {
            Some(format!("line {number} is a Markdown fence"))
        } else if text.starts_with("//") {
            Some(format!("line {number} starts with //, but a comment starts with #"))
        } else {
            None
        }
    })
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a `Box` in `new`, was initialised there, and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw.as_ptr());
            drop(Box::from_raw(self.raw.as_ptr().cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

/// Copies an event, unless it is one that says nothing about the content.
///
/// # Safety
/// `event` was filled in by the parser and has not been deleted.
unsafe fn copy(event: &sys::yaml_event_t) -> Option<Event> {
    // SAFETY: `type_` says which member of the union is live. Names are null or C strings, and a
    // scalar's value is an allocation of at least `length` bytes.
    let (kind, anchor, tag) = unsafe {
        match event.type_ {
            sys::YAML_DOCUMENT_START_EVENT => (EventKind::Document, None, None),
            sys::YAML_ALIAS_EVENT => (
                EventKind::Alias(string(event.data.alias.anchor.cast()).unwrap_or_default()),
                None,
                None,
            ),
            sys::YAML_SCALAR_EVENT => {
                let data = event.data.scalar;
                let bytes = std::slice::from_raw_parts(data.value, data.length as usize);
                let text = String::from_utf8_lossy(bytes).into_owned();
                let kind = EventKind::Scalar { text, plain: data.plain_implicit };
                (kind, string(data.anchor.cast()), string(data.tag.cast()))
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                let data = event.data.sequence_start;
                (EventKind::List, string(data.anchor.cast()), string(data.tag.cast()))
            }
            sys::YAML_MAPPING_START_EVENT => {
                let data = event.data.mapping_start;
                (EventKind::Map, string(data.anchor.cast()), string(data.tag.cast()))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => {
                (EventKind::End, None, None)
            }
            _ => return None,
        }
    };
    let span = event.start_mark.index as usize..event.end_mark.index as usize;
    Some(Event { kind, position: position(event.start_mark), span, anchor, tag })
}

/// # Safety
/// `pointer` is null or points to a C string.
unsafe fn string(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

fn position(mark: sys::yaml_mark_t) -> Position {
    let from_one = |count: u64| u32::try_from(count + 1).unwrap_or(u32::MAX);
    Position { line: from_one(mark.line), column: from_one(mark.column) }
}

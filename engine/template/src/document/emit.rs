//! Writing YAML with libyaml, as Heat does, so that the same value gives the same bytes.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use libyaml_rs as sys;

use super::scalar;
use crate::{Value, python};

enum Event<'a> {
    Stream,
    Document,
    /// `plain` if it means the same without quotes.
    Scalar {
        text: &'a str,
        plain: bool,
    },
    List,
    ListEnd,
    Map,
    MapEnd,
    DocumentEnd,
    StreamEnd,
}

/// A value as a YAML 1.1 document, in block style and with sorted keys.
pub fn to_yaml(value: &Value) -> String {
    let mut output = Vec::<u8>::new();
    let mut room = Box::<sys::yaml_emitter_t>::new_uninit();
    let emitter = room.as_mut_ptr();
    // SAFETY: the emitter is initialised before any other use, stays where it is, and is deleted
    // last. Until then `output` is touched only by `write`.
    unsafe {
        assert!(sys::yaml_emitter_initialize(emitter).ok, "an emitter needs only memory");
        sys::yaml_emitter_set_output(emitter, write, (&raw mut output).cast());
        let mut send = |event: Event<'_>| emit(emitter, event);
        send(Event::Stream);
        send(Event::Document);
        walk(value, &mut send);
        send(Event::DocumentEnd);
        send(Event::StreamEnd);
        sys::yaml_emitter_delete(emitter);
    }
    String::from_utf8_lossy(&output).into_owned()
}

fn walk(value: &Value, send: &mut impl FnMut(Event<'_>)) {
    fn string(text: &str) -> Event<'_> {
        Event::Scalar { text, plain: scalar::reads_as_text(text) }
    }
    match value {
        Value::String(text) => send(string(text)),
        Value::Array(items) => {
            send(Event::List);
            items.iter().for_each(|item| walk(item, send));
            send(Event::ListEnd);
        }
        Value::Object(map) => {
            let mut entries = Vec::from_iter(map);
            entries.sort_unstable_by_key(|(key, _)| *key);
            send(Event::Map);
            for (key, item) in entries {
                send(string(key));
                walk(item, send);
            }
            send(Event::MapEnd);
        }
        other => {
            let mut text = python::to_json(other, false);
            // Without its point, a float with an exponent would be read as a string.
            if other.is_f64() && !text.contains('.') {
                text = text.replacen('e', ".0e", 1);
            }
            send(Event::Scalar { text: &text, plain: true });
        }
    }
}

/// # Safety
/// `emitter` is initialised, and has an output.
unsafe fn emit(emitter: *mut sys::yaml_emitter_t, event: Event<'_>) {
    let mut room = MaybeUninit::<sys::yaml_event_t>::uninit();
    let raw = room.as_mut_ptr();
    // SAFETY: each call fills in the event and copies what it is given. The emitter takes the
    // event over, and only one that was filled in.
    let sent = unsafe {
        let made = match event {
            Event::Stream => sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING),
            Event::Document => sys::yaml_document_start_event_initialize(
                raw,
                null_mut(),
                null_mut(),
                null_mut(),
                true,
            ),
            Event::Scalar { text, plain } => {
                let length = text.len().try_into().expect("no value comes near 2 GiB");
                let (bytes, style) = (text.as_ptr(), sys::YAML_PLAIN_SCALAR_STYLE);
                sys::yaml_scalar_event_initialize(
                    raw,
                    null(),
                    null(),
                    bytes,
                    length,
                    plain,
                    true,
                    style,
                )
            }
            Event::List => {
                let style = sys::YAML_BLOCK_SEQUENCE_STYLE;
                sys::yaml_sequence_start_event_initialize(raw, null(), null(), true, style)
            }
            Event::Map => {
                let style = sys::YAML_BLOCK_MAPPING_STYLE;
                sys::yaml_mapping_start_event_initialize(raw, null(), null(), true, style)
            }
            Event::ListEnd => sys::yaml_sequence_end_event_initialize(raw),
            Event::MapEnd => sys::yaml_mapping_end_event_initialize(raw),
            Event::DocumentEnd => sys::yaml_document_end_event_initialize(raw, true),
            Event::StreamEnd => sys::yaml_stream_end_event_initialize(raw),
        };
        made.ok && sys::yaml_emitter_emit(emitter, raw).ok
    };
    assert!(sent, "events that are in order and in UTF-8 are always taken");
}

/// # Safety
/// `output` points to a `Vec<u8>` that nothing else is using, and `bytes` to `length` bytes.
unsafe fn write(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        (*output.cast::<Vec<u8>>())
            .extend_from_slice(std::slice::from_raw_parts(bytes, length as usize));
    }
    1
}

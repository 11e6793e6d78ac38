//! The log of every test in this process.

use std::{
    io::{self, Write},
    sync::{Mutex, Once},
};

use serde_json::Value;
use settle_schema::StackId;

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Sink;

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn capture() {
    static START: Once = Once::new();
    START.call_once(|| tracing_subscriber::fmt().json().with_writer(|| Sink).init());
}

/// The lines that were logged during checks of this stack's points.
pub(crate) fn of(stack: StackId) -> Vec<Value> {
    let id = stack.to_string();
    let log = LOG.lock().unwrap();
    let lines = std::str::from_utf8(&log).unwrap().lines().filter(|line| line.contains(&id));
    let lines = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["span"]["stack"] == id).collect()
}

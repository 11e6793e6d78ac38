//! The operator's file of keys.
//!
//! It is read again whenever a key turns up that it did not hold, so a running process learns a
//! new key with no restart and no signal.

use std::{
    fmt,
    fs::{File, OpenOptions},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::RwLock;

use super::key::{Key, KeyId};
use crate::{
    error::{Error, Result},
    private_file,
};

/// Room for a thousand keys. It keeps a wrong path from filling the memory.
const MAX_KEY_FILE: u64 = 64 << 10;

/// A file with one base64 key of 32 bytes a line. The last is the newest.
#[derive(Clone)]
pub struct KeyFile(Arc<Inner>);

struct Inner {
    path: Option<PathBuf>,
    newest: Arc<Key>,
    known: RwLock<Vec<Arc<Key>>>,
}

impl KeyFile {
    /// Reads the file. With `create`, a missing one is made first, readable by its owner alone;
    /// processes that race to make it all get the same key.
    pub fn open(path: &Path, create: bool) -> Result<Self> {
        if create {
            private_file::create_if_missing(path, new_line().as_bytes())
                .map_err(|error| problem(path, error))?;
        }
        let keys = parse(path, &read(path)?)?;
        let empty = || problem(path, "it holds no key; `openssl rand -base64 32` makes one");
        let newest = keys.last().cloned().ok_or_else(empty)?;
        Ok(Self(Arc::new(Inner { path: Some(path.to_owned()), newest, known: keys.into() })))
    }

    /// Appends a new key to a file that exists. Its owner and its mode stay as they are.
    pub fn add_key(path: &Path) -> Result<()> {
        let text = read(path)?;
        parse(path, &text)?;
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let append = || -> io::Result<()> {
            let mut file = OpenOptions::new().append(true).open(path)?;
            file.write_all(format!("{gap}{}", new_line()).as_bytes())?;
            file.sync_all()
        };
        append().map_err(|error| problem(path, error))
    }

    /// One key, which is kept nowhere.
    #[cfg(feature = "testing")]
    pub fn from_secret(secret: &[u8; 32]) -> Self {
        let newest = Arc::new(Key::derive(secret));
        Self(Arc::new(Inner { path: None, known: vec![newest.clone()].into(), newest }))
    }

    /// The last key at the time when the file was opened.
    pub(super) fn newest(&self) -> Arc<Key> {
        self.0.newest.clone()
    }

    pub(super) fn find(&self, id: KeyId) -> Option<Arc<Key>> {
        let among = |keys: &[Arc<Key>]| keys.iter().find(|key| key.id == id).cloned();
        if let Some(key) = among(&self.0.known.read()) {
            return Some(key);
        }
        let path = self.0.path.as_deref()?;
        let keys = read(path).and_then(|text| parse(path, &text));
        let key = among(&keys.inspect_err(|error| tracing::warn!(%error)).ok()?)?;
        tracing::info!(file = %path.display(), "learned a new key");
        self.0.known.write().push(key.clone());
        Some(key)
    }
}

impl fmt::Debug for KeyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyFile").field("path", &self.0.path).finish_non_exhaustive()
    }
}

fn new_line() -> String {
    BASE64_STANDARD.encode(rand::random::<[u8; 32]>()) + "\n"
}

fn problem(path: &Path, why: impl fmt::Display) -> Error {
    Error::KeyFile(format!("{}: {why}", path.display()))
}

fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MAX_KEY_FILE + 1).read_to_string(&mut text))
        .map_err(|error| problem(path, error))?;
    if text.len() as u64 > MAX_KEY_FILE {
        return Err(problem(path, format!("it is larger than {} KiB", MAX_KEY_FILE >> 10)));
    }
    Ok(text)
}

fn parse(path: &Path, text: &str) -> Result<Vec<Arc<Key>>> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    let key = |(number, line): (u32, &str)| {
        let secret = BASE64_STANDARD.decode(line).ok().and_then(|key| key.try_into().ok());
        let malformed = || problem(path, format!("line {number} is not 32 bytes in base64"));
        Ok(Arc::new(Key::derive(&secret.ok_or_else(malformed)?)))
    };
    lines.map(key).collect()
}

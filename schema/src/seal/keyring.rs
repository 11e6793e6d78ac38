//! The keys, and the envelope that they seal.
//!
//! An envelope is a format byte, a key id, a salt, a nonce, and AES-256-GCM's ciphertext and tag.
//! Each is sealed under a key derived from its salt, because random nonces alone are good for only
//! 2^32 messages, and a busy deployment writes more.

use std::{fmt, fs::File, io::Read, path::Path, sync::Arc};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    error::Unspecified,
    hmac,
};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{MAX_BODY, Place};
use crate::{
    Digest,
    error::{Error, Result},
    private_file,
};

const FORMAT: u8 = 1;
const ID_AT: usize = 1;
const SALT_AT: usize = ID_AT + 4;
const NONCE_AT: usize = SALT_AT + 16;
const HEADER_LEN: usize = NONCE_AT + NONCE_LEN;
const TAG_LEN: usize = 16;

/// Room for a thousand keys. It keeps a wrong path from filling the memory.
const MAX_KEY_FILE: u64 = 64 << 10;

/// The keys to a database. The first seals, and all of them open.
#[derive(Clone)]
pub struct Keyring(Arc<[Key]>);

struct Key {
    id: [u8; 4],
    sealing: hmac::Key,
    digesting: hmac::Key,
}

impl Keyring {
    /// Reads a file with one base64 key of 32 bytes a line. With `create`, a missing file is made
    /// first, readable by its owner alone; processes that race to make it all get the same key.
    pub fn from_file(path: &Path, create: bool) -> Result<Self> {
        let problem = |why: &dyn fmt::Display| Error::KeyFile(format!("{}: {why}", path.display()));
        if create {
            let line = BASE64_STANDARD.encode(rand::random::<[u8; 32]>()) + "\n";
            private_file::create_if_missing(path, line.as_bytes()).map_err(|e| problem(&e))?;
        }
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MAX_KEY_FILE).read_to_string(&mut text))
            .map_err(|error| problem(&error))?;

        let mut keys = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() {
                continue;
            }
            let secret = BASE64_STANDARD.decode(line).ok().and_then(|key| key.try_into().ok());
            let malformed = || problem(&format!("line {number} is not 32 bytes in base64"));
            keys.push(Key::derive(&secret.ok_or_else(malformed)?));
        }
        if keys.is_empty() {
            return Err(problem(&"it holds no key; `openssl rand -base64 32` makes one"));
        }
        Ok(Self(keys.into()))
    }

    /// A keyring with one new key, which is kept nowhere.
    pub fn generate() -> Self {
        Self::from_secret(&rand::random())
    }

    pub(crate) fn from_secret(secret: &[u8; 32]) -> Self {
        Self(Arc::new([Key::derive(secret)]))
    }

    /// A keyed digest, so that the digest of a secret does not help to guess it.
    pub fn digest(&self, bytes: &[u8]) -> Digest {
        let mut digest = [0; 32];
        digest.copy_from_slice(hmac::sign(&self.0[0].digesting, bytes).as_ref());
        Digest(digest)
    }

    pub(crate) fn seal(&self, place: Place<'_>, plain: &[u8]) -> Result<Vec<u8>> {
        let size = HEADER_LEN + plain.len() + TAG_LEN;
        if size > MAX_BODY {
            return Err(Error::Refused(format!(
                "a record of {} takes {size} bytes, and the limit is {} MiB",
                place.table,
                MAX_BODY >> 20
            )));
        }
        let key = &self.0[0];
        let mut body = Vec::with_capacity(size);
        body.push(FORMAT);
        body.extend_from_slice(&key.id);
        body.extend_from_slice(&rand::random::<[u8; HEADER_LEN - SALT_AT]>());
        body.extend_from_slice(plain);
        let (header, text) = body.split_at_mut(HEADER_LEN);
        let tag = key
            .cipher(header)
            .and_then(|(cipher, nonce)| cipher.seal_in_place_separate_tag(nonce, aad(place), text))
            .map_err(|_| Error::Refused("the cipher failed".to_owned()))?;
        body.extend_from_slice(tag.as_ref());
        Ok(body)
    }

    pub(crate) fn open<'b>(&self, place: Place<'_>, body: &'b mut [u8]) -> Result<&'b [u8]> {
        let (header, text) = body
            .split_at_mut_checked(HEADER_LEN)
            .filter(|(header, _)| header[0] == FORMAT)
            .ok_or_else(|| place.corrupt("is not in a known envelope"))?;
        let key = (self.0.iter().find(|key| key.id == header[ID_AT..SALT_AT]))
            .ok_or_else(|| place.corrupt("was sealed with a key that is not in the key file"))?;
        key.cipher(header)
            .and_then(|(cipher, nonce)| cipher.open_in_place(nonce, aad(place), text))
            .map(|plain| &*plain)
            .map_err(|_| place.corrupt("was altered, or belongs to another row"))
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").finish_non_exhaustive()
    }
}

impl Key {
    fn derive(secret: &[u8; 32]) -> Self {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let subkey = |purpose: &[u8]| {
            hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&secret, purpose).as_ref())
        };
        let mut id = [0; 4];
        id.copy_from_slice(&hmac::sign(&secret, b"settle key id").as_ref()[..4]);
        Self { id, sealing: subkey(b"settle sealing"), digesting: subkey(b"settle digests") }
    }

    fn cipher(&self, header: &[u8]) -> Result<(LessSafeKey, Nonce), Unspecified> {
        let key = hmac::sign(&self.sealing, &header[..NONCE_AT]);
        let cipher = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key.as_ref())?);
        Ok((cipher, Nonce::try_assume_unique_for_key(&header[NONCE_AT..])?))
    }
}

fn aad(place: Place<'_>) -> Aad<Vec<u8>> {
    Aad::from([place.table.as_bytes(), b"\0", place.id].concat())
}

//! One key, and the envelope that it seals.
//!
//! An envelope is a format byte, a key id, a salt, a nonce, and AES-256-GCM's ciphertext and tag.
//! Each is sealed under a key derived from its salt, because random nonces alone are good for only
//! 2^32 messages, and a busy deployment writes more.

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    error::Unspecified,
    hmac,
};

use super::{MAX_BODY, RowId};
use crate::error::{Error, Result};

const FORMAT: u8 = 1;
const ID_AT: usize = 1;
const SALT_AT: usize = ID_AT + size_of::<KeyId>();
const NONCE_AT: usize = SALT_AT + 16;
const HEADER_LEN: usize = NONCE_AT + NONCE_LEN;
const TAG_LEN: usize = 16;

/// Names a key, and tells nothing about it.
pub(crate) type KeyId = [u8; 4];

/// SQL for the id of the key that sealed a column.
pub(crate) fn key_id_of(column: &str) -> String {
    format!("substr({column}, {}, {})", ID_AT + 1, size_of::<KeyId>())
}

pub(super) struct Key {
    pub(super) id: KeyId,
    sealing: hmac::Key,
}

impl Key {
    pub(super) fn derive(secret: &[u8; 32]) -> Self {
        let mut id = KeyId::default();
        id.copy_from_slice(&derive(secret, "settle key id").as_ref()[..size_of::<KeyId>()]);
        Self { id, sealing: subkey(secret, "settle sealing") }
    }

    /// The id of the key that sealed a body.
    pub(super) fn id_in(place: RowId<'_>, body: &[u8]) -> Result<KeyId> {
        (body.get(..HEADER_LEN).filter(|header| header[0] == FORMAT))
            .and_then(|header| header[ID_AT..SALT_AT].try_into().ok())
            .ok_or_else(|| place.corrupt("is not in a known envelope"))
    }

    pub(super) fn seal(&self, place: RowId<'_>, plain: &[u8]) -> Result<Vec<u8>> {
        let size = HEADER_LEN + plain.len() + TAG_LEN;
        if size > MAX_BODY {
            return Err(Error::Refused(format!(
                "a record of {} takes {size} bytes, and the limit is {} MiB",
                place.table,
                MAX_BODY >> 20
            )));
        }
        self.seal_any(place, plain)
    }

    /// The same for what is no row, and so may have any size.
    pub(super) fn seal_any(&self, place: RowId<'_>, plain: &[u8]) -> Result<Vec<u8>> {
        let mut body = Vec::with_capacity(HEADER_LEN + plain.len() + TAG_LEN);
        body.push(FORMAT);
        body.extend_from_slice(&self.id);
        body.extend_from_slice(&rand::random::<[u8; HEADER_LEN - SALT_AT]>());
        body.extend_from_slice(plain);
        let (header, text) = body.split_at_mut(HEADER_LEN);
        let tag = self
            .cipher(header)
            .and_then(|(cipher, nonce)| cipher.seal_in_place_separate_tag(nonce, aad(place), text))
            .map_err(|_| Error::Refused("the cipher failed".to_owned()))?;
        body.extend_from_slice(tag.as_ref());
        Ok(body)
    }

    pub(super) fn open<'b>(&self, place: RowId<'_>, body: &'b mut [u8]) -> Result<&'b [u8]> {
        let altered = || place.corrupt("was altered, or belongs to another row");
        let (header, text) = body.split_at_mut_checked(HEADER_LEN).ok_or_else(altered)?;
        self.cipher(header)
            .and_then(|(cipher, nonce)| cipher.open_in_place(nonce, aad(place), text))
            .map(|plain| &*plain)
            .map_err(|_| altered())
    }

    fn cipher(&self, header: &[u8]) -> Result<(LessSafeKey, Nonce), Unspecified> {
        let key = hmac::sign(&self.sealing, &header[..NONCE_AT]);
        let cipher = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key.as_ref())?);
        Ok((cipher, Nonce::try_assume_unique_for_key(&header[NONCE_AT..])?))
    }
}

/// A secret for one purpose, which tells nothing about those for the others.
pub(super) fn derive(secret: &[u8; 32], purpose: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), purpose.as_bytes())
}

pub(super) fn subkey(secret: &[u8; 32], purpose: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, derive(secret, purpose).as_ref())
}

fn aad(place: RowId<'_>) -> Aad<Vec<u8>> {
    Aad::from([place.table.as_bytes(), b"\0", place.id].concat())
}

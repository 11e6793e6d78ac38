//! The keys of one database.
//!
//! The database's key check says which key seals: the one that sealed the check itself. Inside it
//! lies a random secret that never changes. Digests and tokens are derived from that
//! secret and not from a key, so a rotation leaves them as they are.

use std::{fmt, sync::Arc};

use aws_lc_rs::{constant_time, hmac};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    KeyFile, RowId,
    key::{Key, KeyId, derive, subkey},
};
use crate::{
    Digest, ResourceId,
    error::{Error, Result},
};

const KEY_CHECK: RowId<'static> = RowId { table: "settle_format", id: &[] };

const SAVED_PLAN: RowId<'static> = RowId { table: "saved plans", id: &[] };

/// A database's keys, as its key check named them at one time. One seals, and all of them open.
#[derive(Clone)]
pub struct Keyring(Arc<Inner>);

struct Inner {
    file: KeyFile,
    sealing: Arc<Key>,
    check: Check,
    digesting: hmac::Key,
}

#[derive(Clone, Serialize, Deserialize)]
struct Check {
    secret: [u8; 32],
    /// The other keys that records may still be sealed with, until a resealing has finished.
    former: Vec<KeyId>,
}

impl Keyring {
    /// A keyed digest, so that the digest of a secret does not help to guess it.
    pub fn digest(&self, bytes: &[u8]) -> Digest {
        let mut digest = [0; 32];
        digest.copy_from_slice(hmac::sign(&self.0.digesting, bytes).as_ref());
        Digest(digest)
    }

    /// The secret by which the processes of a deployment know each other. It opens no record.
    pub fn worker_token(&self) -> String {
        BASE64_STANDARD.encode(derive(&self.0.check.secret, "settle workers"))
    }

    /// Whether this is the [`worker_token`](Self::worker_token), found out in constant time.
    pub fn is_worker_token(&self, offered: &[u8]) -> bool {
        constant_time::verify_slices_are_equal(self.worker_token().as_bytes(), offered).is_ok()
    }

    /// The characters in a guest's token.
    pub const GUEST_TOKEN_LENGTH: usize = 64;

    /// The secret that lets a guest use one resource for one purpose. It outlasts rotations.
    pub fn guest_token(&self, resource: ResourceId, purpose: &str) -> String {
        let id = resource.0.as_bytes().as_slice();
        let key = subkey(&self.0.check.secret, "settle guests");
        let proof = hmac::sign(&key, &[id, purpose.as_bytes()].concat());
        BASE64_URL_SAFE_NO_PAD.encode([id, proof.as_ref()].concat())
    }

    /// The resource that a [`guest_token`](Self::guest_token) is for, found out in constant time.
    pub fn open_guest_token(&self, token: &str, purpose: &str) -> Option<ResourceId> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
        let resource = ResourceId(Uuid::from_bytes(*bytes.first_chunk()?));
        let expected = self.guest_token(resource, purpose);
        let verdict = constant_time::verify_slices_are_equal(expected.as_bytes(), token.as_bytes());
        verdict.is_ok().then_some(resource)
    }

    /// Encrypts a saved plan, so that only this database's processes can read it or make another.
    pub fn seal_plan(&self, plain: &[u8]) -> Result<Vec<u8>> {
        self.plan_key().seal_any(SAVED_PLAN, plain)
    }

    /// What [`seal_plan`](Self::seal_plan) was given, unless this is not its answer.
    pub fn open_plan<'b>(&self, body: &'b mut [u8]) -> Option<&'b [u8]> {
        self.plan_key().open(SAVED_PLAN, body).ok()
    }

    fn plan_key(&self) -> Key {
        Key::derive(&self.0.check.secret)
    }

    pub(crate) fn for_new_database(file: &KeyFile) -> Self {
        Self::new(file, file.newest(), Check { secret: rand::random(), former: Vec::new() })
    }

    /// Opens a database's key check. The file must have every key that the database may need.
    pub(crate) fn from_check(file: &KeyFile, mut body: Vec<u8>) -> Result<Self> {
        let sealing = file.find(Key::id_in(KEY_CHECK, &body)?).ok_or(Error::WrongKey)?;
        let check: Check = serde_json::from_slice(sealing.open(KEY_CHECK, &mut body)?)
            .map_err(|_| KEY_CHECK.corrupt("does not decode"))?;
        if check.former.iter().any(|id| file.find(*id).is_none()) {
            return Err(Error::WrongKey);
        }
        Ok(Self::new(file, sealing, check))
    }

    /// Opens a later key check of the same database.
    pub(crate) fn renewed(&self, check: Vec<u8>) -> Result<Self> {
        Self::from_check(&self.0.file, check)
            .map_err(|error| if error == Error::WrongKey { key_not_here() } else { error })
    }

    pub(crate) fn to_check(&self) -> Result<Vec<u8>> {
        self.seal_record(KEY_CHECK, &self.0.check)
    }

    /// This keyring at the start of a resealing: the file's newest key seals.
    pub(crate) fn rotated(&self) -> Self {
        let (newest, mut check) = (self.0.file.newest(), self.0.check.clone());
        check.former.push(self.sealing_id());
        check.former.retain(|id| *id != newest.id);
        Self::new(&self.0.file, newest, check)
    }

    /// This keyring at the end of a resealing: no other key is needed.
    pub(crate) fn without_former(&self) -> Self {
        let check = Check { former: Vec::new(), ..self.0.check };
        Self::new(&self.0.file, self.0.sealing.clone(), check)
    }

    pub(crate) fn sealing_id(&self) -> KeyId {
        self.0.sealing.id
    }

    pub(crate) fn seal(&self, place: RowId<'_>, plain: &[u8]) -> Result<Vec<u8>> {
        self.0.sealing.seal(place, plain)
    }

    pub(crate) fn open<'b>(&self, place: RowId<'_>, body: &'b mut [u8]) -> Result<&'b [u8]> {
        self.0.file.find(Key::id_in(place, body)?).ok_or_else(key_not_here)?.open(place, body)
    }

    /// Seals a body anew. A key that is neither in the file nor among those that the database may
    /// still need will never come, so a body that names one is damaged.
    pub(crate) fn reseal(&self, place: RowId<'_>, body: &mut [u8]) -> Result<Vec<u8>> {
        let id = Key::id_in(place, body)?;
        if self.0.file.find(id).is_none() && !self.0.check.former.contains(&id) {
            return Err(Error::Corrupt(format!("a row of {} names an unknown key", place.table)));
        }
        self.seal(place, self.open(place, body)?)
    }

    fn new(file: &KeyFile, sealing: Arc<Key>, check: Check) -> Self {
        let digesting = subkey(&check.secret, "settle digests");
        Self(Arc::new(Inner { file: file.clone(), sealing, check, digesting }))
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").finish_non_exhaustive()
    }
}

/// Transient, so that no stack fails because the key file was copied to this machine late.
fn key_not_here() -> Error {
    Error::Unavailable(
        "it is sealed with a key that this process lacks: bring its key file up to date".to_owned(),
    )
}

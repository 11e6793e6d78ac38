//! `digest`: a hash of a string, in hexadecimal.

use aws_lc_rs::digest as lc;
use md5::{Digest, Md5};

use super::Call;
use crate::{Error, Value};

static ALGORITHMS: [(&str, &lc::Algorithm); 9] = [
    ("sha1", &lc::SHA1_FOR_LEGACY_USE_ONLY),
    ("sha224", &lc::SHA224),
    ("sha256", &lc::SHA256),
    ("sha384", &lc::SHA384),
    ("sha512", &lc::SHA512),
    ("sha512_256", &lc::SHA512_256),
    ("sha3_256", &lc::SHA3_256),
    ("sha3_384", &lc::SHA3_384),
    ("sha3_512", &lc::SHA3_512),
];

pub(super) fn digest(call: &mut Call<'_>, arguments: Value) -> Result<Value, Error> {
    let [algorithm, text] = call.tuple(arguments)?;
    let algorithm = call.string("the algorithm", &algorithm)?.to_ascii_lowercase();
    // Heat hashes Latin-1, not UTF-8.
    let bytes: Result<Vec<_>, _> =
        call.string("the text", &text)?.chars().map(u8::try_from).collect();
    let bytes = bytes.map_err(|_| call.refuse("the text has a character outside Latin-1"))?;
    let hash = match ALGORITHMS.iter().find(|(name, _)| *name == algorithm) {
        Some((_, algorithm)) => lc::digest(algorithm, &bytes).as_ref().to_vec(),
        None if algorithm == "md5" => Md5::digest(&bytes).to_vec(),
        None => {
            let known = ALGORITHMS.map(|(name, _)| name).join(", ");
            return Err(call.refuse(format!("the algorithm must be one of md5, {known}")));
        }
    };
    Ok(hex::encode(hash).into())
}

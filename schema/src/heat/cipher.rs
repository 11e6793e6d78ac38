//! The three ways in which releases of Heat have encrypted a text, each under its `decrypt_method`.

use aws_lc_rs::cipher::{
    AES_128, AES_192, AES_256, DecryptingKey, DecryptionContext, PaddedBlockDecryptingKey,
    UnboundCipherKey,
};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use serde_json::Value;

use crate::Map;
use crate::error::{Error, Result};

const FERNET: &str = "cryptography_decrypt_v1";
const CBC: &str = "oslo_decrypt_v1";
const CFB: &str = "heat_decrypt";

/// Holds Heat's `auth_encryption_key`.
pub(super) struct Cipher(String);

impl Cipher {
    pub(super) fn new(key: &str) -> Self {
        Self(key.to_owned())
    }

    pub(super) fn open(&self, method: &str, text: &str) -> Result<String> {
        let plain = match method {
            FERNET => self.fernet(text),
            CBC | CFB => self.aes(method, text),
            _ => return Err(Error::Heat("Heat has encrypted a value in an unknown way".into())),
        };
        plain.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(wrong_key)
    }

    /// A map whose values are each JSON, encrypted.
    pub(super) fn open_values(&self, values: Map) -> Result<Map> {
        let open = |(name, value): (String, Value)| {
            let (method, text) = encrypted(&value).ok_or_else(wrong_key)?;
            Ok((name, serde_json::from_str(&self.open(method, text)?).map_err(|_| wrong_key())?))
        };
        values.into_iter().map(open).collect()
    }

    /// The hidden parameters of an environment.
    pub(super) fn open_parameters(&self, environment: &mut Map) -> Result<()> {
        let parameters = environment.get_mut("parameters").and_then(Value::as_object_mut);
        for value in parameters.into_iter().flat_map(Map::values_mut) {
            if let Some((method, text)) = encrypted(value) {
                *value = self.open(method, text)?.into();
            }
        }
        Ok(())
    }

    /// The first 32 characters of so many copies of the key.
    fn key(&self, copies: usize) -> Vec<u8> {
        String::from_iter(self.0.repeat(copies).chars().take(32)).into_bytes()
    }

    fn fernet(&self, text: &str) -> Option<Vec<u8>> {
        /// A version, and a time.
        const HEAD: usize = 9;
        let (key, mut token) = (self.key(2), BASE64_URL_SAFE.decode(text).ok()?);
        let (signing, encrypting) = key.split_at_checked(16)?;
        let tag = token.split_off(token.len().checked_sub(32)?);
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, signing), &token, &tag).ok()?;
        let (iv, body) = token.get_mut(HEAD..)?.split_first_chunk_mut::<16>()?;
        let key = UnboundCipherKey::new(&AES_128, encrypting).ok()?;
        let key = PaddedBlockDecryptingKey::cbc_pkcs7(key).ok()?;
        Some(key.decrypt(body, DecryptionContext::Iv128((*iv).into())).ok()?.to_vec())
    }

    fn aes(&self, method: &str, text: &str) -> Option<Vec<u8>> {
        let (key, mut message) = (self.key(1), BASE64_STANDARD.decode(text).ok()?);
        let (iv, body) = message.split_first_chunk_mut::<16>()?;
        let algorithm = [(16, &AES_128), (24, &AES_192), (32, &AES_256)];
        let algorithm = algorithm.iter().find(|(length, _)| *length == key.len())?.1;
        let key = UnboundCipherKey::new(algorithm, &key).ok()?;
        let key = if method == CBC { DecryptingKey::cbc(key) } else { DecryptingKey::cfb128(key) };
        let plain = key.ok()?.decrypt(body, DecryptionContext::Iv128((*iv).into())).ok()?;
        // The last byte counts the zeros before it.
        let padding = if method == CBC { usize::from(*plain.last()?) + 1 } else { 0 };
        Some(plain[..plain.len().checked_sub(padding)?].to_vec())
    }
}

/// The method and the text, if a value is such a pair.
fn encrypted(value: &Value) -> Option<(&str, &str)> {
    let [Value::String(method), Value::String(text)] = &value.as_array()?[..] else { return None };
    [FERNET, CBC, CFB].contains(&method.as_str()).then_some((method, text))
}

fn wrong_key() -> Error {
    Error::Heat("auth_encryption_key does not open what Heat has encrypted".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Heat 27 opens each of these with its key, as the text below.
    const SAMPLES: [(&str, &str, &str); 4] = [
        (
            FERNET,
            "a key of thirty-two characters or more",
            "gAAAAABrNpccJAaq4r0FuCYvCp6djxPOzy3LTYfzVNyxfFCwPOEou4N2zPpgVq5MPScYqrBMAaocQ-31TF8ul7gQJLw8N2gfOzm4fT80yp57TMPbYhxCyWQ=",
        ),
        (
            FERNET,
            "sixteen letters!",
            "gAAAAABrNpccdOKlJaUljjKc4OdN7UOaNgU-g9WcFJiyK3C3tEYLZ2hTZuScbYejfxoe0BIhQ5HdIBK2NuX5-ge2PIzjnyUJ6mOx3EqiWjNcPATKa4H1QvU=",
        ),
        (
            CBC,
            "a key of thirty-two characters or more",
            "HgxTJX6OGdpUqIslkvgGsJCmblBFtPjAgbwWqffBzir4g949592Xd5c/Io/lMAyq",
        ),
        (
            CFB,
            "a key of thirty-two characters or more",
            "HgxTJX6OGdpUqIslkvgGsCSp5CkqDH0fQ5v7XDWBElav37Qv5SjE",
        ),
    ];

    #[test]
    fn each_method_opens_with_its_key_and_with_no_other() {
        for (method, key, text) in SAMPLES {
            assert_eq!(Cipher::new(key).open(method, text).unwrap(), "a secret, naïvely kept");
            assert_eq!(Cipher::new(&key.to_uppercase()).open(method, text), Err(wrong_key()));
        }
    }
}

//! Secret URLs: `PUBLIC/guest/TOKEN/ENDPOINT`.
//!
//! A token is a resource's id and a proof, so none is stored. It opens one endpoint of a resource,
//! for as long as that resource has a record.

use settle_resources::guest::Endpoint;
use settle_schema::{Keyring, ResourceId};

const MARK: &str = "/guest/";

/// Where `settle serve` listens unless it is told otherwise.
pub(crate) const DEFAULT_BASE: &str = "http://127.0.0.1:8004";

fn name(endpoint: Endpoint) -> &'static str {
    match endpoint {
        Endpoint::Metadata => "metadata",
        Endpoint::Signal => "signal",
    }
}

pub(crate) fn make(
    keyring: &Keyring,
    base: &str,
    resource: ResourceId,
    endpoint: Endpoint,
) -> String {
    format!("{base}{MARK}{}/{}", keyring.guest_token(resource, name(endpoint)), name(endpoint))
}

pub(crate) fn open(keyring: &Keyring, token: &str, endpoint: Endpoint) -> Option<ResourceId> {
    keyring.open_guest_token(token, name(endpoint))
}

/// Whatever stands where a token would, in any URLs within a text.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let ends = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
    let found = text.split(MARK).skip(1).filter_map(move |rest| rest.split(ends).next());
    found.filter(|token| token.len() == Keyring::GUEST_TOKEN_LENGTH)
}

/// Whether a text has a secret URL in it.
pub(crate) fn holds_token(text: &str) -> bool {
    tokens(text).next().is_some()
}

/// Masks the token of each secret URL in a message, wherever else it stands in it too.
pub(crate) fn without_secrets(message: String) -> String {
    let tokens: std::collections::BTreeSet<_> = tokens(&message).map(str::to_owned).collect();
    settle_template::redact(message, &tokens, Keyring::GUEST_TOKEN_LENGTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_a_guest_quotes_loses_its_token() {
        let token = "A-_b".repeat(16);
        let quoted = format!("+ curl -H 'X: {token}' http://a/guest/{token}/signal /guest/room");
        let masked = "+ curl -H 'X: ******' http://a/guest/******/signal /guest/room";
        assert_eq!(without_secrets(quoted), masked);
    }
}

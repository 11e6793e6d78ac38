//! Page tokens and cursors.
//!
//! A token is a place in a listing, and a short mark of which listing. Without the mark, a cursor
//! of a deleted stack would silently skip events of a new stack of the same name. A token grants
//! nothing, so it needs no signature. Clients keep cursors, so their form must stay readable.

use settle_schema::{Position, ResourceId, StackId};
use tonic::Status;
use uuid::Uuid;

/// A listing in which a token marks a place.
#[derive(Clone, Copy)]
pub(super) enum Listing {
    Stacks,
    Configs,
    Deployments,
    /// The configs of one server.
    Deployed,
    Outputs(StackId),
    Resources(StackId),
    /// The history of the tree with this root.
    Events(StackId),
}

impl Listing {
    pub(super) fn token(self, place: impl Place) -> String {
        format!("{}{:x}", self.mark(), place.to_number())
    }

    /// The place that a token marks, or `None` if it is empty.
    pub(super) fn place<P: Place>(self, token: &str) -> Result<Option<P>, Status> {
        if token.is_empty() {
            return Ok(None);
        }
        token
            .strip_prefix(&self.mark())
            .and_then(|digits| P::from_number(u128::from_str_radix(digits, 16).ok()?))
            .map(Some)
            .ok_or_else(|| {
                Status::invalid_argument("the page token or cursor is not one of this listing")
            })
    }

    fn mark(self) -> String {
        let (letter, stack) = match self {
            Self::Stacks => return "s".to_owned(),
            Self::Configs => return "c".to_owned(),
            Self::Deployments => return "d".to_owned(),
            Self::Deployed => return "m".to_owned(),
            Self::Outputs(stack) => ('o', stack),
            Self::Resources(stack) => ('r', stack),
            Self::Events(root) => ('e', root),
        };
        // The low half of a UUIDv7 is the random one.
        format!("{letter}{:016x}", stack.0.as_u64_pair().1)
    }
}

/// What a listing is ordered by.
pub(super) trait Place: Sized {
    fn to_number(self) -> u128;
    fn from_number(number: u128) -> Option<Self>;
}

impl Place for StackId {
    fn to_number(self) -> u128 {
        self.0.as_u128()
    }

    fn from_number(number: u128) -> Option<Self> {
        Some(Self(Uuid::from_u128(number)))
    }
}

impl Place for ResourceId {
    fn to_number(self) -> u128 {
        self.0.as_u128()
    }

    fn from_number(number: u128) -> Option<Self> {
        Some(Self(Uuid::from_u128(number)))
    }
}

impl Place for Uuid {
    fn to_number(self) -> u128 {
        self.as_u128()
    }

    fn from_number(number: u128) -> Option<Self> {
        Some(Self::from_u128(number))
    }
}

impl Place for Position {
    fn to_number(self) -> u128 {
        self.0.unsigned_abs().into()
    }

    fn from_number(number: u128) -> Option<Self> {
        number.try_into().ok().map(Self)
    }
}

impl Place for usize {
    fn to_number(self) -> u128 {
        self as u128
    }

    fn from_number(number: u128) -> Option<Self> {
        number.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_opens_only_its_own_listing() {
        let (stack, other) = (StackId::generate(), StackId::generate());
        let token = Listing::Events(stack).token(Position(77));
        assert_eq!(Listing::Events(stack).place(&token).unwrap(), Some(Position(77)));
        assert!(Listing::Events(other).place::<Position>(&token).is_err());
        assert!(Listing::Outputs(stack).place::<usize>(&token).is_err());
        let out_of_range = format!("{token}{}", "f".repeat(16));
        assert!(Listing::Events(stack).place::<Position>(&out_of_range).is_err());
    }
}

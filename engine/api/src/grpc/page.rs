//! Pages, and their tokens.
//!
//! A page is bounded in items and in bytes, because a gRPC client refuses a message over 4 MiB.
//!
//! A token or cursor is a place in a listing, after a prefix that names the listing. Without the
//! prefix, a cursor of a deleted stack would silently skip events of a new stack of the same name.
//! A token grants nothing, so it needs no signature. Clients keep cursors, so their format is fixed.

use std::iter::Peekable;

use prost::Message;
use settle_schema::{Position, ResourceId, StackId};
use uuid::Uuid;

use crate::request::Error;

const DEFAULT_ITEMS: usize = 100;
const MAX_ITEMS: usize = 1000;

/// Only a page of one item is larger than this.
pub(super) const MAX_BYTES: usize = 2 << 20;

/// The number of items that a request's `page_size` stands for.
pub(super) fn size(page_size: i32) -> Result<usize, Error> {
    match usize::try_from(page_size) {
        Ok(0) => Ok(DEFAULT_ITEMS),
        Ok(size) => Ok(size.min(MAX_ITEMS)),
        Err(_) => Err(Error::malformed("page_size must not be negative")),
    }
}

/// Like [`fill`], for `items` that go on past `size` if there is another page.
pub(super) fn first<P: Place + Copy, M: Message>(
    listing: Listing,
    mut items: impl Iterator<Item = (P, M)>,
    size: usize,
) -> (Vec<M>, String) {
    let page = Vec::from_iter(items.by_ref().take(size));
    let next = items.next().and(page.last()).map(|(place, _)| *place);
    fill(listing, page.into_iter(), next)
}

/// The first of `items` that fit in a page, and the token of the next page.
///
/// Each item comes with the place just after it. `next` is where the listing goes on after the
/// last of them, if it does.
pub(super) fn fill<P: Place, M: Message>(
    listing: Listing,
    items: impl Iterator<Item = (P, M)>,
    next: Option<P>,
) -> (Vec<M>, String) {
    let mut items = items.peekable();
    let (mut places, page): (Vec<_>, _) =
        take(&mut items, |(_, message)| message.encoded_len()).into_iter().unzip();
    let next = if items.peek().is_some() { places.pop() } else { next };
    (page, next.map(|place| listing.token(place)).unwrap_or_default())
}

/// Takes as many items as fit in one message, and at least one, so that a reader always advances.
pub(super) fn take<T>(
    items: &mut Peekable<impl Iterator<Item = T>>,
    bytes: impl Fn(&T) -> usize,
) -> Vec<T> {
    let (mut taken, mut total) = (Vec::new(), 0);
    while let Some(item) = items.next_if(|item| {
        total += bytes(item);
        total <= MAX_BYTES || taken.is_empty()
    }) {
        taken.push(item);
    }
    taken
}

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
        format!("{}{:x}", self.prefix(), place.to_number())
    }

    /// The place that a token marks, or `None` if it is empty.
    pub(super) fn place<P: Place>(self, token: &str) -> Result<Option<P>, Error> {
        if token.is_empty() {
            return Ok(None);
        }
        token
            .strip_prefix(&self.prefix())
            .and_then(|digits| P::from_number(u128::from_str_radix(digits, 16).ok()?))
            .map(Some)
            .ok_or_else(|| Error::malformed("the page token or cursor is not one of this listing"))
    }

    fn prefix(self) -> String {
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

/// Each entry is `Type: its number, the value for a number;`.
macro_rules! places {
    ($($kind:ty: $to:expr, $from:expr;)*) => {$(
        impl Place for $kind {
            fn to_number(self) -> u128 {
                $to(self)
            }

            fn from_number(number: u128) -> Option<Self> {
                $from(number)
            }
        }
    )*};
}

places! {
    Uuid: |id: Self| id.as_u128(), |number| Some(Self::from_u128(number));
    StackId: |id: Self| id.0.as_u128(), |number| Uuid::from_number(number).map(Self);
    ResourceId: |id: Self| id.0.as_u128(), |number| Uuid::from_number(number).map(Self);
    Position: |at: Self| at.0.unsigned_abs().into(), |number| i64::try_from(number).ok().map(Self);
    usize: |at| at as u128, |number| Self::try_from(number).ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(sizes: &[usize], next: Option<usize>) -> (usize, Option<usize>) {
        let items = sizes.iter().zip(1..).map(|(&size, after)| (after, "x".repeat(size)));
        let (page, token) = fill(Listing::Stacks, items, next);
        (page.len(), Listing::Stacks.place(&token).unwrap())
    }

    #[test]
    fn a_page_that_is_full_goes_on_after_its_last_item() {
        assert_eq!(page(&[1, MAX_BYTES / 2, MAX_BYTES / 2, 1], Some(9)), (2, Some(2)));
        assert_eq!(page(&[2 * MAX_BYTES, 1], None), (1, Some(1)));
    }

    #[test]
    fn a_page_with_room_goes_on_where_its_source_does() {
        assert_eq!(page(&[1, 1], None), (2, None));
        assert_eq!(page(&[], Some(9)), (0, Some(9)));
    }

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

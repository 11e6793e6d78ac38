//! Pages, bounded in items and in bytes, because a gRPC client refuses a message over 4 MiB.

use std::iter::Peekable;

use prost::Message;
use tonic::Status;

use super::token::{Listing, Place};

const DEFAULT_ITEMS: usize = 100;
const MAX_ITEMS: usize = 1000;

/// Only a page of one item is larger than this.
const MAX_BYTES: usize = 2 << 20;

/// The number of items that a request's `page_size` stands for.
pub(super) fn size(page_size: i32) -> Result<usize, Status> {
    match usize::try_from(page_size) {
        Ok(0) => Ok(DEFAULT_ITEMS),
        Ok(size) => Ok(size.min(MAX_ITEMS)),
        Err(_) => Err(Status::invalid_argument("page_size must not be negative")),
    }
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
}

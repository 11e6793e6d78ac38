//! The stream of events.

use std::iter;

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use settle_proto::v1;
use settle_schema::Event;
use tonic::Status;

use super::{
    call, encode,
    page::{self, Listing},
};
use crate::request::{Context, Error};

pub(super) type Events = BoxStream<'static, Result<v1::WatchEventsResponse, Status>>;

pub(super) async fn events(
    context: Context,
    message: v1::WatchEventsRequest,
) -> Result<Events, Error> {
    let (stack, id) = (context.stack(&message.stack).await?, context.id.clone());
    let after = Listing::Events(stack.root).place(&message.cursor)?.unwrap_or_default();
    let batches = context.watch(&stack, message.show_nested, after, message.until_settled)?;
    let responses = batches.map_ok(|batch| stream::iter(split(batch)).map(Ok)).try_flatten();
    Ok(call::reply_stream(id, responses).boxed())
}

/// One batch, as responses that are small enough for a client to accept.
fn split(batch: Vec<Event>) -> impl Iterator<Item = v1::WatchEventsResponse> {
    let mut events = batch.into_iter().map(encode::event).peekable();
    iter::repeat_with(move || page::take(&mut events, Message::encoded_len))
        .take_while(|events| !events.is_empty())
        .map(|events| v1::WatchEventsResponse { events })
}

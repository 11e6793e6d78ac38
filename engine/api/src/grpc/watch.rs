//! The stream of events.

use std::iter;

use futures::{Stream, StreamExt, stream};
use prost::Message;
use settle_converge::{Engine, Error};
use settle_proto::v1;
use settle_schema::Event;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{call, encode, page, read, status, token::Listing};

type Item = Result<v1::WatchEventsResponse, Status>;

pub(super) async fn events(
    engine: &Engine,
    closing: CancellationToken,
    message: v1::WatchEventsRequest,
) -> Result<impl Stream<Item = Item> + Send + use<>, Status> {
    let stack = read::find(engine, message.project, &message.stack).await?;
    let after = Listing::Events(stack.root).place(&message.cursor)?.unwrap_or_default();
    let batches = engine.watch(&stack, message.show_nested, after, message.until_settled).boxed();
    let responses = batches.flat_map(|batch| stream::iter(split(batch)));
    Ok(stream::unfold(Some((responses, closing)), |state| async {
        let (mut responses, closing) = state?;
        match closing.run_until_cancelled(responses.next()).await {
            Some(item) => Some((item?, Some((responses, closing)))),
            // To end with OK would tell the client that the stack has settled.
            None => Some((Err(call::closing()), None)),
        }
    }))
}

/// One batch, as responses that a client will accept.
fn split(batch: Result<Vec<Event>, Error>) -> Vec<Item> {
    let mut events = match batch {
        Ok(events) => events.into_iter().map(encode::event).peekable(),
        Err(error) => return vec![Err(status::from_engine(error))],
    };
    iter::repeat_with(|| page::take(&mut events, Message::encoded_len))
        .take_while(|events| !events.is_empty())
        .map(|events| Ok(v1::WatchEventsResponse { events }))
        .collect()
}

//! The stream of events.

use std::{iter, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use settle_converge::Error;
use settle_proto::v1;
use settle_schema::Event;
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, sleep_until},
};
use tonic::Status;

use super::{call, encode, gate::Scope, page, status, token::Listing};

/// How long a stream goes on before its caller's token is checked again.
const READMIT_AFTER: Duration = Duration::from_secs(5);

type Item = Result<v1::WatchEventsResponse, Status>;

pub(super) type Events = BoxStream<'static, Item>;

pub(super) async fn events(
    scope: Scope,
    message: v1::WatchEventsRequest,
) -> Result<Events, Status> {
    let place = scope.load.stream().ok_or_else(status::overloaded)?;
    let stack = scope.find(&message.stack).await?;
    let after = Listing::Events(stack.root).place(&message.cursor)?.unwrap_or_default();
    let batches = scope.engine.watch(&stack, message.show_nested, after, message.until_settled);
    let responses = batches.flat_map(|batch| stream::iter(split(batch))).boxed();
    let call = scope.call.clone();
    let watch =
        Watch { scope, responses, admitted_until: Instant::now() + READMIT_AFTER, _place: place };
    let items = stream::try_unfold(watch, |mut watch| async {
        Ok(watch.next().await?.map(|response| (response, watch)))
    });
    Ok(call.stream(items).boxed())
}

struct Watch {
    scope: Scope,
    responses: Events,
    admitted_until: Instant,
    _place: OwnedSemaphorePermit,
}

impl Watch {
    async fn next(&mut self) -> Result<Option<v1::WatchEventsResponse>, Status> {
        loop {
            tokio::select! {
                // In this order, so that a backlog of events puts off neither of the others.
                biased;
                // To end with OK would tell the client that the stack has settled.
                () = self.scope.closing.cancelled() => return Err(call::closing()),
                () = sleep_until(self.admitted_until) => {}
                item = self.responses.next() => return item.transpose(),
            }
            self.scope.readmit().await?;
            self.admitted_until = Instant::now() + READMIT_AFTER;
        }
    }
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

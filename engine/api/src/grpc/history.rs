//! A stack's revisions.

use prost::Message;
use settle_converge::RevisionView;
use settle_proto::v1;

use super::{encode, page};
use crate::request::{Context, Error};

pub(super) async fn revisions(
    context: Context,
    message: v1::ListRevisionsRequest,
) -> Result<v1::ListRevisionsResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    let first = match message.page_token.as_str() {
        "" => 0,
        token => {
            token.parse().map_err(|_| Error::malformed("page_token is none of this listing"))?
        }
    };
    let kept = context.revision_numbers(&stack)?.into_iter().filter(|number| *number >= first);
    let numbers = if message.number == 0 { kept.collect() } else { vec![message.number] };
    let history = context.history(&stack).await?;
    let mut response = v1::ListRevisionsResponse::default();
    for number in numbers {
        let revision = revision(context.revision(&history, number).await?);
        if !response.revisions.is_empty()
            && response.encoded_len() + revision.encoded_len() > page::MAX_BYTES
        {
            response.next_page_token = number.to_string();
            break;
        }
        response.revisions.push(revision);
    }
    Ok(response)
}

fn revision(
    RevisionView { revision, state, is_superseded, differences }: RevisionView,
) -> v1::Revision {
    v1::Revision {
        number: revision.number,
        requester: Some(encode::requester(revision.requester)),
        create_time: Some(encode::time(revision.created_at)),
        state: Some(encode::state(state.stack_reason(), state)),
        superseded: is_superseded,
        rollback_cause: revision.rollback_cause.unwrap_or_default(),
        reverts_to: revision.reverts_to.unwrap_or_default(),
        oldest_kept: differences.is_none(),
        differences: differences.into_iter().flatten().map(encode::difference).collect(),
    }
}

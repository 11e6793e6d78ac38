//! The calls that read a page.

use settle_converge::{EventFilter, ResourceFilter};
use settle_proto::v1;
use settle_schema::StackQuery;
use tonic::Status;

use super::{decode, encode, gate::Scope, page, status::from_engine, token::Listing};
use crate::auth::Need;

pub(super) async fn stacks(
    scope: Scope,
    message: v1::ListStacksRequest,
) -> Result<v1::ListStacksResponse, Status> {
    let project = if message.all_projects {
        scope.admit(Need::Admin).await?;
        None
    } else {
        Some(scope.caller.project().to_owned())
    };
    let size = page::size(message.page_size)?;
    let mut filter = message.filter.unwrap_or_default();
    if !message.show_hidden {
        filter.not_tags_any.extend_from_slice(&scope.settings.hidden_tags);
    }
    let query = StackQuery {
        project,
        nested: message.show_nested,
        deleted: message.show_deleted,
        ids: decode::ids(&filter.ids)?,
        names: filter.names,
        actions: decode::actions(&filter.actions)?,
        phases: decode::phases(&filter.statuses)?,
        parents: decode::ids(&filter.parent_ids)?,
        owners: filter.owners,
        tags: filter.tags,
        tags_any: filter.tags_any,
        not_tags: filter.not_tags,
        not_tags_any: filter.not_tags_any,
        sort: decode::sort_keys(&message.sort_keys)?,
        ascending: message.ascending,
        marker: Listing::Stacks.place(&message.page_token)?,
        // One more than is wanted tells whether this page is the last.
        limit: Some(size + 1),
    };
    let found = scope.engine.stacks(&query).await.map_err(from_engine)?;
    let total = if message.count { scope.engine.count_stacks(&query).await } else { Ok(0) };
    let total_size = total.map_err(from_engine)?.cast_signed();
    let next = (found.len() > size).then(|| found[size - 1].id);
    let items = found.into_iter().take(size).map(|stack| (stack.id, encode::stack(stack)));
    let (stacks, next_page_token) = page::fill(Listing::Stacks, items, next);
    Ok(v1::ListStacksResponse { stacks, next_page_token, total_size })
}

pub(super) async fn outputs(
    scope: Scope,
    message: v1::ListOutputsRequest,
) -> Result<v1::ListOutputsResponse, Status> {
    let size = page::size(message.page_size)?;
    let stack = scope.find(&message.stack).await?;
    let listing = Listing::Outputs(stack.id);
    let start: usize = listing.place(&message.page_token)?.unwrap_or(0);
    let found = scope.engine.outputs(&stack).await.map_err(from_engine)?;
    let next = start.checked_add(size).filter(|&end| end < found.len());
    let items = (1..).zip(found).skip(start).take(size);
    let items = items.map(|(after, output)| (after, encode::output(output)));
    let (outputs, next_page_token) = page::fill(listing, items, next);
    Ok(v1::ListOutputsResponse { outputs, next_page_token })
}

pub(super) async fn resources(
    scope: Scope,
    message: v1::ListResourcesRequest,
) -> Result<v1::ListResourcesResponse, Status> {
    let stack = scope.find(&message.stack).await?;
    let listing = Listing::Resources(stack.id);
    let filter = message.filter.unwrap_or_default();
    let filter = ResourceFilter {
        depth: decode::depth(message.show_nested, message.max_depth),
        names: filter.names,
        types: filter.types,
        physical_ids: filter.physical_ids,
        actions: decode::actions(&filter.actions)?,
        phases: decode::phases(&filter.statuses)?,
        after: listing.place(&message.page_token)?,
        limit: Some(page::size(message.page_size)?),
    };
    let found = scope.engine.resources(&stack, &filter).await.map_err(from_engine)?;
    let items = found.items.into_iter().map(|view| (view.resource.id, encode::resource(view)));
    let (resources, next_page_token) = page::fill(listing, items, found.next);
    Ok(v1::ListResourcesResponse { resources, next_page_token })
}

pub(super) async fn events(
    scope: Scope,
    message: v1::ListEventsRequest,
) -> Result<v1::ListEventsResponse, Status> {
    let stack = scope.find(&message.stack).await?;
    let listing = Listing::Events(stack.root);
    let place = listing.place(&message.page_token)?;
    let (after, before) = if message.newest_first { (None, place) } else { (place, None) };
    let filter = message.filter.unwrap_or_default();
    let filter = EventFilter {
        depth: decode::depth(message.show_nested, message.max_depth),
        names: filter.names,
        types: filter.types,
        actions: decode::actions(&filter.actions)?,
        phases: decode::phases(&filter.statuses)?,
        after,
        before,
        newest_first: message.newest_first,
        limit: Some(page::size(message.page_size)?),
    };
    let found = scope.engine.events(&stack, &filter).await.map_err(from_engine)?;
    let items = found.items.into_iter().map(|event| (event.position, encode::event(event)));
    let (events, next_page_token) = page::fill(listing, items, found.next);
    Ok(v1::ListEventsResponse { events, next_page_token })
}

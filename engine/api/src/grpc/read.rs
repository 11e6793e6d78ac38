//! The calls that read stacks, and their resources, outputs, events and snapshots.

use serde_json::Value;
use settle_converge::{EventFilter, ResourceFilter, SnapshotView};
use settle_proto::v1;
use settle_schema::StackQuery;

use super::{
    decode, encode,
    page::{self, Listing},
};
use crate::request::{Context, Error, StackList, required};

pub(super) async fn stack(
    context: Context,
    message: v1::GetStackRequest,
) -> Result<v1::GetStackResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    let mut response = v1::GetStackResponse::default();
    if message.describe {
        let described = context.describe(&stack).await?;
        response.parameters = encode::parameters(described.parameters);
        response.description = described.description.unwrap_or_default();
    }
    Ok(v1::GetStackResponse { stack: Some(encode::stack(stack.summary())), ..response })
}

pub(super) async fn definition(
    context: Context,
    message: v1::GetDefinitionRequest,
) -> Result<v1::GetDefinitionResponse, Error> {
    context.require("stacks:environment")?;
    if message.show_files {
        context.require("stacks:files")?;
    }
    let stack = context.stack(&message.stack).await?;
    Ok(v1::GetDefinitionResponse {
        template_json: context.template(&stack).await?.to_string(),
        environment_json: context.environment(&stack).await?.to_string(),
        files: if message.show_files { context.files(&stack).await? } else { Default::default() },
    })
}

pub(super) async fn export(
    context: Context,
    message: v1::ExportStackRequest,
) -> Result<v1::ExportStackResponse, Error> {
    let export = context.export(&context.stack(&message.stack).await?).await?;
    Ok(v1::ExportStackResponse { export: Some(encode::export(export)) })
}

pub(super) async fn resource(
    context: Context,
    message: v1::GetResourceRequest,
) -> Result<v1::GetResourceResponse, Error> {
    let name = required(&message.resource, "resource")?;
    let stack = context.stack(&message.stack).await?;
    let found = context.resource(&stack, name, &message.attributes).await?;
    Ok(v1::GetResourceResponse {
        resource: Some(encode::resource(found.view)),
        description: found.description.unwrap_or_default(),
        attributes_json: Value::Object(found.attributes).to_string(),
        metadata_json: match context.require("resource:metadata") {
            Ok(()) => Value::Object(found.metadata).to_string(),
            Err(_) => String::new(),
        },
    })
}

pub(super) async fn event(
    context: Context,
    message: v1::GetEventRequest,
) -> Result<v1::GetEventResponse, Error> {
    let id = required(&message.id, "id")?;
    let stack = context.stack(&message.stack).await?;
    let event = context.event(&stack, id).await?;
    Ok(v1::GetEventResponse { event: Some(encode::event(event)) })
}

pub(super) async fn stacks(
    context: Context,
    message: v1::ListStacksRequest,
) -> Result<v1::ListStacksResponse, Error> {
    let size = page::size(message.page_size)?;
    let filter = message.filter.unwrap_or_default();
    let query = StackQuery {
        project: None,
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
    let v1::ListStacksRequest { all_projects, show_hidden, count, .. } = message;
    let (found, total) =
        context.stacks(StackList { query, all_projects, show_hidden, count }).await?;
    let items = found.into_iter().map(|stack| (stack.id, encode::stack(stack)));
    let (stacks, next_page_token) = page::first(Listing::Stacks, items, size);
    Ok(v1::ListStacksResponse { stacks, next_page_token, total_size: total.cast_signed() })
}

pub(super) async fn outputs(
    context: Context,
    message: v1::ListOutputsRequest,
) -> Result<v1::ListOutputsResponse, Error> {
    // Heat's list has no values.
    context.require("stacks:show_output")?;
    let size = page::size(message.page_size)?;
    let stack = context.stack(&message.stack).await?;
    let listing = Listing::Outputs(stack.id);
    let start: usize = listing.place(&message.page_token)?.unwrap_or(0);
    let items = (1..).zip(context.outputs(&stack).await?).skip(start);
    let items = items.map(|(after, output): (usize, _)| (after, encode::output(output)));
    let (outputs, next_page_token) = page::first(listing, items, size);
    Ok(v1::ListOutputsResponse { outputs, next_page_token })
}

pub(super) async fn resources(
    context: Context,
    message: v1::ListResourcesRequest,
) -> Result<v1::ListResourcesResponse, Error> {
    let stack = context.stack(&message.stack).await?;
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
    let found = context.resources(&stack, &filter).await?;
    let items = found.items.into_iter().map(|view| (view.resource.id, encode::resource(view)));
    let (resources, next_page_token) = page::fill(listing, items, found.next);
    Ok(v1::ListResourcesResponse { resources, next_page_token })
}

pub(super) async fn events(
    context: Context,
    message: v1::ListEventsRequest,
) -> Result<v1::ListEventsResponse, Error> {
    let stack = context.stack(&message.stack).await?;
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
    let found = context.events(&stack, &filter).await?;
    let items = found.items.into_iter().map(|event| (event.position, encode::event(event)));
    let (events, next_page_token) = page::fill(listing, items, found.next);
    Ok(v1::ListEventsResponse { events, next_page_token })
}

pub(super) async fn snapshot(
    context: Context,
    message: v1::GetSnapshotRequest,
) -> Result<v1::GetSnapshotResponse, Error> {
    let stack = context.stack(&message.stack).await?;
    let found = context.snapshot_of(&stack, &message.snapshot_id).await?;
    let export = Some(encode::export(context.snapshot_data(&found).await?));
    Ok(v1::GetSnapshotResponse { snapshot: Some(encode_snapshot(found)), export })
}

pub(super) async fn snapshots(
    context: Context,
    message: v1::ListSnapshotsRequest,
) -> Result<v1::ListSnapshotsResponse, Error> {
    let found = context.snapshots(&context.stack(&message.stack).await?).await?;
    Ok(v1::ListSnapshotsResponse { snapshots: found.into_iter().map(encode_snapshot).collect() })
}

fn encode_snapshot(found: SnapshotView) -> v1::Snapshot {
    v1::Snapshot {
        id: found.record.id.to_string(),
        name: found.name().unwrap_or_default().to_owned(),
        create_time: Some(encode::time(found.record.created_at)),
        state: Some(encode::state(found.reason(), found.record.state)),
    }
}

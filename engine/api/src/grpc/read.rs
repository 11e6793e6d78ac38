//! The calls that change nothing and have one answer.

use settle_converge::{Engine, EventFilter};
use settle_proto::v1;
use settle_resources::Catalog;
use settle_schema::{Stack, StackQuery};
use tonic::Status;

use super::{decode, encode, page, status::from_engine, token::Listing};

pub(super) async fn find(engine: &Engine, project: String, stack: &str) -> Result<Stack, Status> {
    engine.stack(&decode::project(project), decode::stack(stack)?).await.map_err(from_engine)
}

pub(super) async fn stack(
    engine: &Engine,
    message: v1::GetStackRequest,
) -> Result<v1::GetStackResponse, Status> {
    let stack = find(engine, message.project, &message.stack).await?;
    let mut response = v1::GetStackResponse::default();
    if message.describe {
        let described = engine.describe(&stack).await.map_err(from_engine)?;
        let parameters = described.parameters.into_iter();
        response.parameters =
            parameters.map(|(name, value)| v1::Parameter { name, value }).collect();
        response.description = described.description.unwrap_or_default();
    }
    Ok(v1::GetStackResponse { stack: Some(encode::stack(stack)), ..response })
}

pub(super) async fn stacks(
    engine: &Engine,
    message: v1::ListStacksRequest,
) -> Result<v1::ListStacksResponse, Status> {
    let size = page::size(message.page_size)?;
    let query = StackQuery {
        project: decode::project(message.project),
        nested: message.show_nested,
        deleted: message.show_deleted,
        before: Listing::Stacks.place(&message.page_token)?,
        // One more than is wanted tells whether this page is the last.
        limit: size + 1,
    };
    let found = engine.stacks(&query).await.map_err(from_engine)?;
    let next = (found.len() > size).then(|| found[size - 1].id);
    let items = found.into_iter().take(size).map(|stack| (stack.id, encode::stack(stack)));
    let (stacks, next_page_token) = page::fill(Listing::Stacks, items, next);
    Ok(v1::ListStacksResponse { stacks, next_page_token })
}

pub(super) async fn outputs(
    engine: &Engine,
    message: v1::ListOutputsRequest,
) -> Result<v1::ListOutputsResponse, Status> {
    let size = page::size(message.page_size)?;
    let stack = find(engine, message.project, &message.stack).await?;
    let listing = Listing::Outputs(stack.id);
    let start: usize = listing.place(&message.page_token)?.unwrap_or(0);
    let found = engine.outputs(&stack).await.map_err(from_engine)?;
    let next = start.checked_add(size).filter(|&end| end < found.len());
    let items = (1..).zip(found).skip(start).take(size);
    let items = items.map(|(after, output)| (after, encode::output(output)));
    let (outputs, next_page_token) = page::fill(listing, items, next);
    Ok(v1::ListOutputsResponse { outputs, next_page_token })
}

pub(super) async fn resources(
    engine: &Engine,
    message: v1::ListResourcesRequest,
) -> Result<v1::ListResourcesResponse, Status> {
    let size = page::size(message.page_size)?;
    let stack = find(engine, message.project, &message.stack).await?;
    let listing = Listing::Resources(stack.id);
    let after = listing.place(&message.page_token)?;
    let found = engine.resources(&stack, message.show_nested, after, size).await;
    let found = found.map_err(from_engine)?;
    let items = found.items.into_iter().map(|view| (view.resource.id, encode::resource(view)));
    let (resources, next_page_token) = page::fill(listing, items, found.next);
    Ok(v1::ListResourcesResponse { resources, next_page_token })
}

pub(super) async fn events(
    engine: &Engine,
    message: v1::ListEventsRequest,
) -> Result<v1::ListEventsResponse, Status> {
    let limit = page::size(message.page_size)?;
    let stack = find(engine, message.project, &message.stack).await?;
    let listing = Listing::Events(stack.root);
    let place = listing.place(&message.page_token)?;
    let newest_first = message.newest_first;
    let (after, before) = if newest_first { (None, place) } else { (place, None) };
    let filter = EventFilter { nested: message.show_nested, after, before, newest_first, limit };
    let found = engine.events(&stack, filter).await.map_err(from_engine)?;
    let items = found.items.into_iter().map(|event| (event.position, encode::event(event)));
    let (events, next_page_token) = page::fill(listing, items, found.next);
    Ok(v1::ListEventsResponse { events, next_page_token })
}

/// Answers `ValidateTemplate`. It needs no database, so it can be called with no service around it.
pub fn validate_template(
    catalog: &Catalog,
    message: v1::ValidateTemplateRequest,
) -> Result<v1::ValidateTemplateResponse, Status> {
    let spec = decode::spec(message.definition)?;
    let valid = settle_converge::validate(catalog, &spec).map_err(from_engine)?;
    Ok(v1::ValidateTemplateResponse {
        description: valid.description.unwrap_or_default(),
        parameters: valid.parameters,
        resources: valid.resources,
        outputs: valid.outputs,
    })
}

/// Refuses a definition as `CreateStack` and `UpdateStack` would, with no service around it.
pub fn check_definition(catalog: &Catalog, definition: v1::Definition) -> Result<(), Status> {
    decode::spec(Some(definition))?.check(catalog).map_err(from_engine)
}

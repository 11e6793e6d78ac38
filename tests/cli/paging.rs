//! Pages hold every item once, and fit a client with gRPC's default limit of 4 MiB.

use settle_proto::v1;
use settle_schema::{Changes, Event, FailureReason, Key, Phase, Position, Status};
use tonic::Code;

use crate::{
    grpc::{converge, watch},
    sandbox::Sandbox,
};

/// Every item of a listing, read in pages of at most `size`.
macro_rules! read {
    ($client:ident.$method:ident($request:ident { $($field:ident: $value:expr),* }).$items:ident, $size:expr) => {{
        let mut request = v1::$request { page_size: $size, $($field: $value.into(),)* ..Default::default() };
        let mut items = Vec::new();
        loop {
            let page = $client.$method(request.clone()).await.unwrap().into_inner();
            assert!(page.$items.len() <= $size);
            items.extend(page.$items);
            if page.next_page_token.is_empty() {
                break items;
            }
            request.page_token = page.next_page_token;
        }
    }};
}

#[tokio::test]
async fn small_pages_hold_every_item_once_and_in_order() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let mut events = converge(&mut client, "a").await;
    converge(&mut client, "b").await;
    converge(&mut client, "c").await;

    let stacks = read!(client.list_stacks(ListStacksRequest {}).stacks, 2);
    assert_eq!(stacks.iter().map(|stack| &stack.name).collect::<Vec<_>>(), ["c", "b", "a"]);
    let resources = read!(client.list_resources(ListResourcesRequest { stack: "a" }).resources, 1);
    assert_eq!(resources.iter().map(|each| &each.name).collect::<Vec<_>>(), ["first", "second"]);
    let outputs = read!(client.list_outputs(ListOutputsRequest { stack: "a" }).outputs, 1);
    let values: Vec<_> = outputs.iter().map(|output| &output.value_json).collect();
    assert_eq!(values, ["\"one\"", "[9007199254740993,1.0,1]"]);

    assert_eq!(read!(client.list_events(ListEventsRequest { stack: "a" }).events, 4), events);
    events.reverse();
    let newest =
        read!(client.list_events(ListEventsRequest { stack: "a", newest_first: true }).events, 4);
    assert_eq!(newest, events);

    for (page_size, page_token) in [(-1, ""), (1, "nonsense"), (1, &events[0].cursor)] {
        let request = v1::ListStacksRequest {
            page_size,
            page_token: page_token.into(),
            ..Default::default()
        };
        assert_eq!(client.list_stacks(request).await.unwrap_err().code(), Code::InvalidArgument);
    }
}

/// Marks a stack and its resources as failed, with three events that say so.
async fn fail(sandbox: &Sandbox, name: &str, message: &str) {
    let store = sandbox.store().await;
    let mut stack = store.stack_named("default", name).await.unwrap().unwrap();
    let action = stack.state.action;
    let failure =
        FailureReason { kind: "Error".into(), path: vec![], message: message.into(), action };
    stack.state.status = Status::Failed(failure);

    let mut transaction = store.begin(stack.id).await.unwrap();
    let mut changes = Changes::default();
    let rows = transaction.read(&[Key::ResourcesOfStack(stack.id)]).await.unwrap();
    for mut resource in rows.resources {
        resource.state = stack.state.clone();
        changes.resources.updated.push(resource);
    }
    let mut position = Position::before(transaction.revision());
    for _ in 0..3 {
        position = position.next();
        changes.events.push(Event {
            abandons: false,
            heat_id: None,
            requester: None,
            root: stack.id,
            position,
            stack: stack.id,
            stack_path: vec![],
            resource: None,
            type_name: None,
            physical_id: None,
            action,
            phase: Phase::Failed,
            reason: stack.reason(),
            time: transaction.now(),
        });
    }
    changes.stacks.updated.push(stack);
    transaction.commit(&changes).await.unwrap();
}

#[tokio::test]
async fn a_default_client_reads_reasons_of_two_mebibytes_whole() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let message = "\u{1f980}".repeat(512 << 10);
    for name in ["a", "b"] {
        converge(&mut client, name).await;
        fail(&sandbox, name, &message).await;
    }
    let whole = |state: &Option<v1::State>| state.as_ref().unwrap().reason.ends_with(&message);

    let stacks = read!(client.list_stacks(ListStacksRequest {}).stacks, 100);
    assert_eq!(stacks.iter().filter(|stack| whole(&stack.state)).count(), 2);
    let resources =
        read!(client.list_resources(ListResourcesRequest { stack: "a" }).resources, 100);
    assert_eq!(resources.iter().filter(|resource| whole(&resource.state)).count(), 2);
    let events = read!(client.list_events(ListEventsRequest { stack: "a" }).events, 100);
    assert_eq!(events.iter().filter(|event| whole(&event.state)).count(), 3);
    assert!(watch(&mut client, "a", "").await == events);

    assert!(sandbox.run("resources a").await.exits(0).stdout.len() < 4096);
    assert!(sandbox.run("show a").await.exits(0).stdout.contains(&message));
}

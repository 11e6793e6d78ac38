//! The `Orchestration` service, as a generated client sees it.

mod catalog;
mod changes;
mod reads;
mod software;
mod tokens;

use futures::TryStreamExt;
use settle_proto::v1::{self, orchestration_client::OrchestrationClient};
use tonic::{Code, transport::Channel};
use tonic_types::StatusExt;

use crate::{
    sandbox::{Sandbox, patiently},
    templates::{CHAIN, UNKNOWN_TYPE},
};

pub(crate) type Client = OrchestrationClient<Channel>;

pub(crate) fn definition(template: &str) -> Option<v1::Definition> {
    let template = Some(v1::Document { name: "t.yaml".into(), text: template.into() });
    Some(v1::Definition { template, ..Default::default() })
}

fn creation(name: &str) -> v1::CreateStackRequest {
    v1::CreateStackRequest {
        name: name.into(),
        definition: definition(CHAIN),
        ..Default::default()
    }
}

fn watching(stack: &str, cursor: &str) -> v1::WatchEventsRequest {
    let (stack, cursor) = (stack.into(), cursor.into());
    v1::WatchEventsRequest { stack, cursor, until_settled: true, ..Default::default() }
}

/// The events after a cursor, until the stack is settled.
pub(crate) async fn watch(client: &mut Client, stack: &str, cursor: &str) -> Vec<v1::Event> {
    let stream = client.watch_events(watching(stack, cursor)).await.unwrap().into_inner();
    patiently(stream.map_ok(|response| response.events).try_concat()).await.unwrap()
}

/// Creates a stack from `CHAIN`, and gives its events.
pub(crate) async fn converge(client: &mut Client, name: &str) -> Vec<v1::Event> {
    let operation =
        client.create_stack(creation(name)).await.unwrap().into_inner().operation.unwrap();
    watch(client, name, &operation.cursor).await
}

#[tokio::test]
async fn each_refusal_has_its_standard_code() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    converge(&mut client, "taken").await;

    let backwards = Some(prost_types::Duration { seconds: -1, nanos: 0 });
    let credentials = Some(v1::Credentials::default());
    for (request, code) in [
        (creation("taken"), Code::AlreadyExists),
        (creation(""), Code::InvalidArgument),
        (v1::CreateStackRequest { definition: None, ..creation("a") }, Code::InvalidArgument),
        (v1::CreateStackRequest { timeout: backwards, ..creation("a") }, Code::InvalidArgument),
        (v1::CreateStackRequest { credentials, ..creation("a") }, Code::InvalidArgument),
        (
            v1::CreateStackRequest { request_id: "a\nb".into(), ..creation("a") },
            Code::InvalidArgument,
        ),
    ] {
        let status = client.create_stack(request.clone()).await.unwrap_err();
        assert_eq!(status.code(), code, "{request:?}");
        assert!(status.metadata().contains_key("x-request-id"));
    }
    let long = "\u{1f980}".repeat(100_000);
    for (stack, code) in [
        ("absent", Code::NotFound),
        ("a\0b", Code::NotFound),
        (&long, Code::NotFound),
        ("", Code::InvalidArgument),
    ] {
        let request = v1::GetStackRequest { stack: stack.into(), ..Default::default() };
        assert_eq!(client.get_stack(request).await.unwrap_err().code(), code);
    }
    let cancel = v1::CancelOperationRequest { stack: "taken".into(), ..Default::default() };
    assert_eq!(client.cancel_operation(cancel).await.unwrap_err().code(), Code::FailedPrecondition);
}

#[tokio::test]
async fn an_error_in_a_template_comes_with_its_place() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let request = v1::CreateStackRequest { definition: definition(UNKNOWN_TYPE), ..creation("a") };
    let status = server.client().await.create_stack(request).await.unwrap_err();

    assert_eq!(status.code(), Code::InvalidArgument);
    assert!(status.message().starts_with("t.yaml:4:11: ") && status.message().contains("Nonesuch"));
    let info = status.get_details_error_info().unwrap();
    assert_eq!(info.reason, "INVALID_TEMPLATE");
    assert_eq!(["file", "line", "column"].map(|key| &info.metadata[key]), ["t.yaml", "4", "11"]);
}

#[tokio::test]
async fn a_request_that_is_repeated_counts_once() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let request = v1::CreateStackRequest { request_id: "mine".into(), ..creation("a") };
    let mut send = async |request| {
        let response = client.create_stack(request).await?;
        assert_eq!(response.metadata().get("x-request-id").unwrap(), "mine");
        let operation = response.into_inner().operation.unwrap();
        watch(&mut client, "a", &operation.cursor).await;
        Ok::<_, tonic::Status>((operation.id, operation.cursor))
    };
    assert_eq!(send(request.clone()).await.unwrap(), send(request.clone()).await.unwrap());

    let other = v1::CreateStackRequest { name: "b".into(), ..request };
    assert_eq!(send(other).await.unwrap_err().code(), Code::InvalidArgument);
    assert_eq!(sandbox.json("list").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_stream_resumes_from_any_of_its_cursors_and_from_no_other() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let events = converge(&mut client, "a").await;
    assert_eq!(events.len(), 6);
    for (seen, event) in events.iter().enumerate() {
        assert_eq!(watch(&mut client, "a", &event.cursor).await, events[seen + 1..]);
    }

    sandbox.run("down a").await.exits(0);
    converge(&mut client, "a").await;
    for cursor in [&events[0].cursor, "nonsense"] {
        let status = client.watch_events(watching("a", cursor)).await.unwrap_err();
        assert_eq!(status.code(), Code::InvalidArgument);
    }
}

#[tokio::test]
async fn a_request_may_be_large_up_to_the_limit() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let validate = async |mebibytes: usize| {
        let files = [("big".to_owned(), "x".repeat(mebibytes << 20))].into();
        let definition = definition(CHAIN).map(|definition| v1::Definition { files, ..definition });
        server
            .client()
            .await
            .validate_template(v1::ValidateTemplateRequest { definition, show_nested: false })
            .await
    };
    assert_eq!(validate(10).await.unwrap().get_ref().resources, ["first", "second"]);
    assert_eq!(validate(65).await.unwrap_err().code(), Code::OutOfRange);
}

/// Makes a call whose request has these fields, and gives its answer or its status's code.
macro_rules! call {
    ($client:ident.$method:ident($request:ident { $($field:ident: $value:expr),* $(,)? })) => {{
        #[allow(clippy::needless_update, reason = "some requests have few fields")]
        let request = v1::$request { $($field: $value.into(),)* ..Default::default() };
        $client.$method(request).await.map(|answer| answer.into_inner()).map_err(|s| s.code())
    }};
}
use call;

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

fn json(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap()
}

/// Three levels, with values that are hidden in every way that there is. All begin with "s3".
fn tree() -> v1::Definition {
    const ROOT: &str = "
heat_template_version: 2021-04-16
parameter_groups: [{label: Main, parameters: [size]}]
parameters:
  size: {type: number, default: 2, constraints: [{range: {min: 1, max: 9}}]}
  given: {type: string, hidden: true}
  preset: {type: string, hidden: true, default: s3preset}
  listed: {type: string}
resources:
  value:
    type: OS::Heat::Value
    description: Holds one
    properties: {value: {list_join: ['-', [is, {get_param: given}]]}}
  group:
    type: OS::Heat::ResourceGroup
    depends_on: value
    properties:
      count: {get_param: size}
      resource_def: {type: leaf.yaml, properties: {passed: {get_param: given}}}
";
    const LEAF: &str = "
heat_template_version: 2021-04-16
parameters:
  passed: {type: string}
  inner: {type: string, hidden: true, default: s3default}
resources:
  end: {type: OS::Heat::None}
outputs:
  fine: {value: 7}
  broken: {value: {str_split: [',', {get_param: passed}, 5]}}
";
    const ENVIRONMENT: &str = "
parameters: {listed: s3listed}
parameter_defaults: {inner: s3}
encrypted_param_names: [listed]
";
    let files = [("leaf.yaml", LEAF), ("env.yaml", ENVIRONMENT), ("note", "as: it  was")];
    v1::Definition {
        environments: vec![v1::Document { name: "env.yaml".into(), text: ENVIRONMENT.into() }],
        files: files.map(|(name, text)| (name.into(), text.into())).into(),
        parameters: [("given".into(), "s3given".into())].into(),
        ..definition(ROOT).unwrap()
    }
}

/// Waits for an operation, which must complete, and gives its stack.
async fn complete(client: &mut Client, operation: Option<v1::Operation>) -> v1::Stack {
    let v1::Operation { stack, cursor, .. } = operation.unwrap();
    let id = stack.unwrap().id;
    watch(client, &id, &cursor).await;
    let stack = call!(client.get_stack(GetStackRequest { stack: id })).unwrap().stack.unwrap();
    assert_eq!(stack.state.as_ref().unwrap().status(), v1::Status::Complete, "{stack:?}");
    stack
}

async fn create_tree(client: &mut Client) -> v1::Stack {
    let created =
        call!(client.create_stack(CreateStackRequest { name: "tree", definition: tree() }));
    complete(client, created.unwrap().operation).await
}

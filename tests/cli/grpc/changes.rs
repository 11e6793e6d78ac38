//! Patches, previews and marks.

use settle_proto::v1::{self, Effect};
use tonic::Code;

use super::{Client, call, complete, creation, definition, json, tree, words};
use crate::{sandbox::Sandbox, templates::CHAIN};

fn patch(parameters: &[(&str, &str)]) -> v1::UpdateStackRequest {
    let parameters = parameters.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let definition = Some(v1::Definition { parameters, ..Default::default() });
    v1::UpdateStackRequest { stack: "a".into(), patch: true, definition, ..Default::default() }
}

async fn update(client: &mut Client, request: v1::UpdateStackRequest) -> v1::Stack {
    let operation = client.update_stack(request).await.unwrap().into_inner().operation;
    complete(client, operation).await
}

async fn effects(client: &mut Client, request: v1::UpdateStackRequest) -> Vec<Effect> {
    let answer = call!(client.preview_update(PreviewUpdateRequest { update: request })).unwrap();
    answer.preview.unwrap().changes.iter().map(v1::ResourceChange::effect).collect()
}

#[tokio::test]
async fn a_patch_keeps_what_it_does_not_name() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let created =
        client.create_stack(v1::CreateStackRequest { tags: words("x y"), ..creation("a") });
    let operation = created.await.unwrap().into_inner().operation;
    complete(&mut client, operation).await;

    let cleared = v1::UpdateStackRequest {
        clear_parameters: words("word"),
        tags: Some(v1::Tags::default()),
        ..patch(&[])
    };
    for (request, word, tags) in [
        (patch(&[("word", "two")]), "two", "x y"),
        (v1::UpdateStackRequest { definition: None, ..patch(&[]) }, "two", "x y"),
        (cleared.clone(), "one", ""),
    ] {
        assert_eq!(update(&mut client, request).await.tags, words(tags));
        let outputs =
            call!(client.list_outputs(ListOutputsRequest { stack: "a" })).unwrap().outputs;
        assert_eq!(json(&outputs[0].value_json), word);
    }
    for request in [
        v1::UpdateStackRequest { join: true, ..patch(&[]) },
        v1::UpdateStackRequest { tags: Some(v1::Tags { values: vec!["".into()] }), ..patch(&[]) },
        v1::UpdateStackRequest { patch: false, ..patch(&[]) },
        v1::UpdateStackRequest { patch: false, definition: definition(CHAIN), ..cleared },
    ] {
        assert_eq!(client.update_stack(request).await.unwrap_err().code(), Code::InvalidArgument);
    }
}

#[tokio::test]
async fn a_preview_of_a_create_is_masked_and_stores_nothing() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let create =
        v1::CreateStackRequest { definition: Some(tree()), project: "p".into(), ..creation("a") };
    let preview = call!(client.preview_create(PreviewCreateRequest { create: create })).unwrap();
    let preview = preview.preview.unwrap();

    assert!(!format!("{preview:?}").contains("s3given"), "{preview:?}");
    assert!(preview.parameters.iter().any(|it| it.name == "OS::project_id" && it.value == "p"));
    let group = &preview.changes[1];
    assert_eq!((group.effect(), group.nested.len()), (Effect::Added, 2));
    assert_eq!(json(&group.properties_json)["count"], 2);
    assert_eq!(
        call!(client.list_stacks(ListStacksRequest { all_projects: true })).unwrap().stacks,
        []
    );
}

#[tokio::test]
async fn a_marked_resource_is_replaced_as_its_preview_says() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    super::converge(&mut client, "a").await;
    let second = async |client: &mut Client| {
        let found =
            call!(client.get_resource(GetResourceRequest { stack: "a", resource: "second" }));
        found.unwrap().resource.unwrap()
    };
    let before = second(&mut client).await;

    for (unhealthy, effect) in
        [(true, Effect::Replaced), (false, Effect::Unchanged), (true, Effect::Replaced)]
    {
        let marked = call!(client.mark_resource(MarkResourceRequest {
            stack: "a",
            resource: "second",
            unhealthy: unhealthy,
            reason: "it smells",
        }));
        marked.unwrap();
        assert_eq!(
            second(&mut client).await.state.unwrap().reason.contains("it smells"),
            unhealthy
        );
        assert_eq!(effects(&mut client, patch(&[])).await, [Effect::Unchanged, effect]);
    }
    update(&mut client, patch(&[])).await;
    assert_ne!(second(&mut client).await.id, before.id);

    let empty = definition("heat_template_version: 2021-04-16");
    let whole = v1::UpdateStackRequest { patch: false, definition: empty, ..patch(&[]) };
    assert_eq!(effects(&mut client, whole).await, [Effect::Deleted; 2]);
}

#[tokio::test]
async fn an_admin_reaches_another_projects_stack_by_its_id_alone() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let created =
        client.create_stack(v1::CreateStackRequest { project: "p".into(), ..creation("a") });
    let operation = created.await.unwrap().into_inner().operation;
    let id = complete(&mut client, operation).await.id;

    assert_eq!(call!(client.delete_stack(DeleteStackRequest { stack: "a" })), Err(Code::NotFound));
    let deleted = call!(client.delete_stack(DeleteStackRequest { stack: id })).unwrap();
    assert!(complete(&mut client, deleted.operation).await.delete_time.is_some());
}

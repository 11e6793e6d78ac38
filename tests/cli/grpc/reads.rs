//! Reading stacks, their definitions, their resources and their events.

use serde_json::json;
use settle_proto::v1;
use tonic::Code;

use super::{call, complete, create_tree, definition, json, words};
use crate::{sandbox::Sandbox, templates::CHAIN};

#[tokio::test]
async fn stacks_are_filtered_sorted_counted_and_hidden() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve --hidden-tags shy").await;
    let mut client = server.client().await;
    let mut id = String::new();
    for (project, name, tags) in
        [("", "b", "x"), ("", "c", "x y"), ("", "a", ""), ("", "h", "x shy"), ("other", "o", "")]
    {
        let created = call!(client.create_stack(CreateStackRequest {
            project: project,
            name: name,
            tags: words(tags),
            definition: definition(CHAIN),
        }));
        id = complete(&mut client, created.unwrap().operation).await.id;
    }

    let all = v1::ListStacksRequest { count: true, page_size: 2, ..Default::default() };
    let only = |filter| v1::ListStacksRequest { filter: Some(filter), ..all.clone() };
    let any = v1::StackFilter::default;
    let by_name = vec![v1::StackKey::Name.into()];
    for (mut request, expected) in [
        (all.clone(), "a c b"),
        (v1::ListStacksRequest { show_hidden: true, ..all.clone() }, "h a c b"),
        (v1::ListStacksRequest { all_projects: true, ..all.clone() }, "o a c b"),
        (v1::ListStacksRequest { sort_keys: by_name, ascending: true, ..all.clone() }, "a b c"),
        (only(v1::StackFilter { tags: words("x"), ..any() }), "c b"),
        (only(v1::StackFilter { not_tags_any: words("y"), names: words("b c"), ..any() }), "b"),
        (only(v1::StackFilter { statuses: vec![v1::Status::Failed.into()], ..any() }), ""),
        (only(v1::StackFilter { ids: vec![id], ..any() }), ""),
    ] {
        let mut names = Vec::new();
        loop {
            let page = client.list_stacks(request.clone()).await.unwrap().into_inner();
            assert_eq!(page.total_size as usize, words(expected).len(), "{request:?}");
            names.extend(page.stacks.into_iter().map(|stack| stack.name));
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break;
            }
        }
        assert_eq!(names, words(expected), "{request:?}");
    }
    for filter in [
        v1::StackFilter { actions: vec![99], ..any() },
        v1::StackFilter { ids: words("nonsense"), ..any() },
        v1::StackFilter { names: vec!["a".into(); 1001], ..any() },
    ] {
        assert_eq!(
            client.list_stacks(only(filter)).await.unwrap_err().code(),
            Code::InvalidArgument
        );
    }
}

#[tokio::test]
async fn no_read_shows_a_hidden_value_at_any_depth() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    create_tree(&mut client).await;

    let stacks = call!(client.list_stacks(ListStacksRequest { show_nested: true })).unwrap().stacks;
    assert_eq!(stacks.len(), 4);
    for v1::Stack { id, .. } in &stacks {
        let described = call!(client.get_stack(GetStackRequest { stack: id, describe: true }));
        let defined =
            call!(client.get_definition(GetDefinitionRequest { stack: id, show_files: true }));
        let mut shown = format!("{:?} {:?}", described.unwrap().parameters, defined.unwrap());
        let resources = call!(client.list_resources(ListResourcesRequest { stack: id })).unwrap();
        for v1::Resource { name, .. } in resources.resources {
            let found =
                call!(client.get_resource(GetResourceRequest { stack: id, resource: name }))
                    .unwrap();
            shown += &(found.attributes_json + &found.metadata_json);
        }
        // Generated names may hold the bare mark, but not after a quote or a space.
        for secret in ["s3given", "s3preset", "s3listed", "s3default", "\"s3\\\"", "\"s3\"", " s3}"]
        {
            assert!(!shown.contains(secret), "{secret} is in {shown}");
        }
    }

    let root =
        call!(client.get_definition(GetDefinitionRequest { stack: "tree", show_files: true }))
            .unwrap();
    assert_eq!(json(&root.template_json)["parameters"]["size"]["default"], 2);
    assert_eq!(root.files["note"], "as: it  was");
    let environment = json!({
        "resource_registry": {"resources": {}},
        "parameters": {"listed": "******", "given": "******"},
        "parameter_defaults": {"inner": "******"},
        "event_sinks": [],
        "encrypted_param_names": ["listed"],
    });
    assert_eq!(json(&root.environment_json), environment);
}

#[tokio::test]
async fn a_resource_shows_what_can_be_read_of_it() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    create_tree(&mut client).await;
    let mut get = async |stack: &str, name: &str, extra| {
        call!(client.get_resource(GetResourceRequest {
            stack: stack,
            resource: name,
            attributes: words(extra)
        }))
    };

    let value = get("tree", "value", "nonesuch").await.unwrap();
    assert_eq!(json(&value.attributes_json), json!({"value": "is-******", "nonesuch": null}));
    assert_eq!(value.description, "Holds one");
    assert_eq!(value.resource.unwrap().required_by, ["group"]);

    let group = get("tree", "group", "fine broken").await.unwrap();
    assert_eq!(json(&group.metadata_json), json!({}));
    let attributes = json(&group.attributes_json);
    assert_eq!([&attributes["fine"], &attributes["broken"]], [&json!([7, 7]), &json!(null)]);

    let member = get(&group.resource.unwrap().nested_stack_id, "1", "").await.unwrap();
    assert_eq!(json(&member.attributes_json), json!({"fine": 7, "broken": null}));
    assert!(member.resource.unwrap().stack_name.starts_with("tree-group-"));
    assert_eq!(get("tree", "end", "").await.unwrap_err(), Code::NotFound);
}

#[tokio::test]
async fn resources_and_events_are_limited_by_depth_and_by_filters() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    create_tree(&mut client).await;

    for (max_depth, types, page_size, expected) in [
        (0_u32, "", 9, "value group 0 1 end end"),
        (1, "", 9, "value group 0 1"),
        (0, "leaf Value", 9, "value 0 1"),
        (0, "None", 1, "end"),
    ] {
        let filter = v1::ResourceFilter { types: words(types), ..Default::default() };
        let page = call!(client.list_resources(ListResourcesRequest {
            stack: "tree",
            show_nested: true,
            max_depth: max_depth,
            filter: filter,
            page_size: page_size,
        }));
        let names: Vec<_> = page.unwrap().resources.into_iter().map(|it| it.name).collect();
        assert_eq!(names, words(expected));
    }

    let mut last = v1::Event::default();
    for (max_depth, names, types, expected) in [
        (0_u32, "tree value", "", 2),
        (0, "", "OS::Heat::Stack", 4),
        (1, "", "OS::Heat::Stack", 2),
        (1, "end", "", 0),
        (2, "end", "", 2),
    ] {
        let (names, types, statuses) =
            (words(names), words(types), vec![v1::Status::Complete.into()]);
        let filter = v1::EventFilter { names, types, statuses, actions: vec![] };
        let page = call!(client.list_events(ListEventsRequest {
            stack: "tree",
            show_nested: true,
            max_depth: max_depth,
            filter: filter.clone(),
            page_size: 4,
        }));
        let mut events = page.unwrap().events;
        assert_eq!(events.len(), expected, "{filter:?}");
        last = events.pop().unwrap_or(last);
    }
    let found = call!(client.get_event(GetEventRequest { stack: "tree", id: &last.id }));
    assert_eq!(found.unwrap().event.as_ref(), Some(&last));

    let own = call!(client.list_events(ListEventsRequest { stack: "tree" })).unwrap().events;
    let above = call!(client.get_event(GetEventRequest { stack: last.stack_id, id: &own[0].id }));
    assert_eq!(above.unwrap_err(), Code::NotFound);
}

//! Resources, and the stacks within them.

use serde_json::json;

use super::client::{Rest, column, id, link};
use crate::templates::CHAIN;

const OUTER: &str = "\
heat_template_version: 2021-04-16
resources:
  the child?:
    type: My::Chain
";

#[tokio::test]
async fn links_lead_from_a_resource_into_its_stack() {
    let rest = Rest::start("").await;
    let body = json!({
        "template": OUTER,
        "environment": {"resource_registry": {"My::Chain": "file:///chain.yaml"}},
        "files": {"file:///chain.yaml": CHAIN},
    });
    let stack = rest.create("web", body).await;
    let list =
        async |query| rest.read(&format!("{stack}/resources?{query}")).await["resources"].take();
    for (query, expected) in [
        ("", &["the child?"][..]),
        ("nested_depth=2", &["the child?", "first", "second"]),
        ("nested_depth=2&type=My::Chain", &["the child?"]),
        ("nested_depth=2&name=second&status=COMPLETE", &["second"]),
        ("status=FAILED", &[]),
    ] {
        assert_eq!(column(&list(query).await, "resource_name"), expected, "{query}");
    }
    rest.get(&format!("{stack}/resources?colour=blue")).await.fails(
        400,
        "HTTPBadRequest",
        "colour",
    );

    rest.get(&format!("{stack}/resources/odd")).await.fails(404, "ResourceNotFound", "odd");

    let all = list("nested_depth=1&with_detail=true").await;
    let (holder, first) = (&all[0], &all[1]);
    let metadata = rest.read(&format!("{}/metadata", link(holder, "self").unwrap())).await;
    assert_eq!(metadata, json!({"metadata": {}}));
    assert_eq!(first["parent_resource"], "the child?");
    assert_eq!(first["required_by"], json!(["second"]));
    assert_eq!(first["attributes"]["output"], "one");
    assert_eq!(rest.read(link(first, "self").unwrap()).await["resource"], *first);

    let child = link(holder, "nested").unwrap();
    assert_eq!(link(first, "stack"), Some(child));
    let by_id =
        rest.get(&format!("stacks/{}", holder["physical_resource_id"].as_str().unwrap())).await;
    assert_eq!(by_id.is(302).header("location"), child);
    assert_eq!(rest.read(child).await["stack"]["parent"], id(&stack));

    let begun = rest.read(&format!("{}/events?sort_dir=asc", link(holder, "self").unwrap())).await;
    let child_name = &rest.read(child).await["stack"]["stack_name"];
    assert_eq!(begun["events"][0]["physical_resource_id"], *child_name);

    let events = rest.read(&format!("{stack}/events?nested_depth=1&resource_name=first")).await;
    assert_eq!(link(&events["events"][0], "stack"), Some(child));
    assert_eq!(link(&events["events"][0], "root_stack"), Some(&*stack));
}

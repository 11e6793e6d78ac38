//! Lists of stacks and of events.

use serde_json::json;

use super::client::{Rest, column, id, link};

#[tokio::test]
async fn stacks_are_filtered_sorted_and_paged() {
    let rest = Rest::start("--hidden-tags hidden").await;
    let b = rest.create("b", json!({"tags": "x,y"})).await;
    let failed = rest.begin("a", json!({"tags": "x", "parameters": {"fail": true}})).await;
    rest.settles(&failed, "CREATE_FAILED").await;
    rest.create("c", json!({})).await;
    rest.create("h", json!({"tags": "hidden"})).await;

    for (query, expected) in [
        ("", "c a b"),
        ("show_hidden=True", "h c a b"),
        ("sort_dir=asc", "b a c"),
        ("sort_keys=stack_name", "a b c"),
        ("sort_keys=stack_name&sort_dir=desc", "c b a"),
        ("name=a&stack_name=b", "a b"),
        (&format!("id={}", id(&b)), "b"),
        ("id=none", ""),
        ("status=FAILED", "a"),
        ("stack_status=CREATE_COMPLETE", "c b"),
        ("status=SUSPEND_COMPLETE", ""),
        ("action=UPDATE", ""),
        ("tags=x,y", "b"),
        ("tags_any=x,y", "a b"),
        ("not_tags=x,y", "c a"),
        ("not_tags_any=x,y", "c"),
        ("tenant=other", ""),
        ("limit=0", ""),
        ("marker=unknown", "c a b"),
        (&format!("marker={}", id(&b)), ""),
    ] {
        let list = rest.read(&format!("stacks?{query}")).await;
        assert_eq!(column(&list["stacks"], "stack_name").join(" "), expected, "{query}");
    }

    let first = rest.read("stacks?limit=2&with_count=true").await;
    assert_eq!(
        (column(&first["stacks"], "stack_name"), &first["count"]),
        (vec!["c", "a"], &json!(3))
    );
    let last = rest.read(link(&first, "next").unwrap()).await;
    assert_eq!((column(&last["stacks"], "stack_name"), link(&last, "next")), (vec!["b"], None));

    assert_eq!(rest.read("/v1/other/stacks").await, json!({"stacks": []}));
    let everywhere = rest.read("/v1/other/stacks?global_tenant=true").await;
    assert_eq!(column(&everywhere["stacks"], "project"), ["demo"; 3]);
    assert_eq!(rest.read("stacks/detail").await["stacks"][0]["parameters"]["word"], "one");
}

#[tokio::test]
async fn events_are_paged_both_ways_and_end_with_the_stacks_own() {
    let rest = Rest::start("").await;
    let stack = rest.create("web", json!({})).await;
    let events =
        async |query: &str| rest.read(&format!("{stack}/events?{query}")).await["events"].take();
    let all = events("sort_dir=asc").await;
    assert_eq!(column(&all, "resource_name"), ["web", "first", "first", "second", "second", "web"]);
    assert_eq!(all[5]["resource_status"], "CREATE_COMPLETE");
    assert_eq!(all[5]["physical_resource_id"], id(link(&all[5], "stack").unwrap()));

    let ids = column(&all, "id");
    for (query, expected) in [
        ("limit=1", &[5][..]),
        (&format!("marker={}", ids[2]), &[1, 0]),
        (&format!("marker={}&sort_dir=asc&limit=2", ids[2]), &[3, 4]),
        (&format!("marker={}&sort_dir=asc", ids[5]), &[]),
        ("marker=unknown&limit=1", &[5]),
        ("resource_name=first&resource_status=COMPLETE", &[2]),
        ("resource_type=OS::Heat::Stack", &[5, 0]),
        ("resource_action=DELETE", &[]),
    ] {
        let expected: Vec<_> = expected.iter().map(|&at| ids[at]).collect();
        assert_eq!(column(&events(query).await, "id"), expected, "{query}");
    }
    for (at, kind) in [(0, "OS::Heat::Stack"), (1, "OS::Heat::TestResource")] {
        assert_eq!(
            rest.read(link(&all[at], "self").unwrap()).await["event"]["resource_type"],
            kind
        );
    }
    let of_first = rest.read(&format!("{stack}/resources/first/events")).await;
    assert_eq!(column(&of_first["events"], "id"), [ids[2], ids[1]]);
    rest.get(&format!("{stack}/resources/none/events")).await.fails(404, "HTTPNotFound", "none");
    rest.get(&format!("{stack}/resources/second/events/{}", ids[1])).await.is(404);
}

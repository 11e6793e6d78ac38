//! One stack: its life, its addresses and its documents.

use serde_json::{Value, json};

use super::client::{Reply, Rest, column, id, keys, link};
use crate::templates::CHAIN;

#[tokio::test]
async fn a_stack_is_created_shown_and_deleted() {
    let rest = Rest::start("").await;
    let body = json!({"stack_name": "web", "template": CHAIN, "tags": "a,b", "timeout_mins": "5"});
    let created = rest.call("POST", "stacks", body.clone()).await.is(201);
    let stack = created.header("location");
    assert_eq!(stack, rest.url(&format!("stacks/web/{}", id(stack))));
    let links = json!([{"href": stack, "rel": "self"}]);
    assert_eq!(created.body, json!({"stack": {"id": id(stack), "links": links}}));
    rest.call("POST", "stacks", body).await.fails(409, "StackExists", "web");

    let shown = rest.settles(stack, "CREATE_COMPLETE").await;
    for (key, value) in [
        ("stack_status_reason", json!("Stack CREATE completed successfully")),
        ("description", json!("Two in a row")),
        ("tags", json!(["a", "b"])),
        ("timeout_mins", json!(5)),
        ("disable_rollback", json!(true)),
        ("updated_time", json!(null)),
    ] {
        assert_eq!(shown[key], value, "{key}");
    }
    assert_eq!(shown["creation_time"].as_str().unwrap().len(), "2026-01-02T03:04:05Z".len());
    let parameters = json!({
        "word": "one", "wait": "0", "fail": "False", "secret": "******",
        "OS::stack_id": id(stack), "OS::stack_name": "web", "OS::project_id": "demo",
    });
    assert_eq!(shown["parameters"], parameters);
    let word =
        json!({"output_key": "word", "output_value": "one", "description": "No description given"});
    assert_eq!(shown["outputs"][0], word);
    assert_eq!(rest.read(&format!("{stack}/outputs/word")).await["output"], word);
    let outputs = rest.read(&format!("{stack}/outputs")).await;
    assert_eq!(column(&outputs["outputs"], "output_key"), ["word", "numbers"]);
    rest.get(&format!("{stack}/outputs/none")).await.fails(404, "NotFound", "none");
    let plain = rest.read(&format!("{stack}?resolve_outputs=False")).await;
    assert_eq!(plain["stack"].get("outputs"), None);

    rest.call("DELETE", stack, Value::Null).await.is(204);
    assert_eq!(rest.settles(stack, "DELETE_COMPLETE").await.get("outputs"), None);
    rest.get(&format!("stacks/{}", id(stack))).await.is(302);
    rest.read(&format!("{stack}/events")).await;
    rest.get("stacks/web").await.fails(
        404,
        "EntityNotFound",
        "The Stack (web) could not be found.",
    );
    rest.call("DELETE", stack, Value::Null).await.fails(404, "EntityNotFound", "Stack");
}

#[tokio::test]
async fn every_short_address_redirects_to_the_canonical_one() {
    let rest = Rest::start("").await;
    // A name that is also a route, for another method.
    let stack = rest.create("preview", json!({})).await;
    let arn = format!("arn:openstack:heat::demo:stacks/preview/{}", id(&stack));
    let escaped = arn.replace(':', "%3A");
    for name in ["preview", id(&stack), &arn, &escaped, &escaped.replace('/', "%2F")] {
        for (method, path) in [
            ("GET", "?resolve_outputs=False&a=b+c"),
            ("PUT", ""),
            ("PATCH", ""),
            ("DELETE", ""),
            ("GET", "/resources"),
            ("GET", "/events?limit=1&limit=1"),
            ("GET", "/template"),
            ("GET", "/environment"),
            ("GET", "/files"),
            ("POST", "/actions"),
        ] {
            let reply = rest.call(method, &format!("stacks/{name}{path}"), Value::Null).await;
            assert_eq!(reply.is(302).header("location"), format!("{stack}{path}"));
        }
    }
    let deep = rest.get(&format!("stacks/{escaped}/resources/a%20b")).await;
    assert_eq!(deep.is(302).header("location"), format!("{stack}/resources/a%20b"));
    for wrong in [format!("stacks/other/{}", id(&stack)), "stacks/preview/preview".into()] {
        rest.get(&wrong).await.fails(404, "EntityNotFound", "could not be found");
    }
    rest.get("/v1/other/stacks/preview").await.fails(404, "EntityNotFound", "preview");
}

#[tokio::test]
async fn links_name_the_address_that_the_client_called() {
    let rest = Rest::start("--allow-host a.test").await;
    let ask = async |headers: &[(&str, &str)]| {
        let request = rest.request("GET", "/");
        Reply::to(headers.iter().fold(request, |request, (k, v)| request.header(*k, *v))).await
    };
    for (headers, expected) in [
        (&[][..], rest.url("/v1/").as_str()),
        (&[("host", "a.test:8004"), ("x-forwarded-proto", "https")], "https://a.test:8004/v1/"),
        (&[("forwarded", r#"for=x;Host="[::1]:1";proto=https, host=b"#)], "https://[::1]:1/v1/"),
        (&[("x-forwarded-host", "a.test"), ("x-forwarded-prefix", "/h/")], "http://a.test/h/v1/"),
    ] {
        let versions = ask(headers).await.is(300).body;
        assert_eq!(link(&versions["versions"][0], "self"), Some(expected));
    }
    assert_eq!(link(&rest.read("").await["version"], "self"), Some(&*rest.url("/v1/")));
    for header in [
        ("x-forwarded-host", "a.test/path"),
        ("x-forwarded-host", "user@a.test"),
        ("x-forwarded-proto", "javascript"),
        ("x-forwarded-prefix", ".other.test"),
    ] {
        ask(&[header]).await.fails(400, "HTTPBadRequest", "not valid");
    }
}

#[tokio::test]
async fn documents_come_back_in_their_order_and_without_hidden_values() {
    let rest = Rest::start("").await;
    let template = json!({
        "heat_template_version": "2021-04-16",
        "parameters": {"z": {"type": "string", "hidden": true}, "a": {"type": "string"}},
        "outputs": {"z": {"value": {"get_file": "file:///z"}}, "a": {"value": {"get_param": "a"}}},
    });
    let body = json!({
        "template": template,
        "environment": {"parameters": {"z": "hunter2", "a": "loses"}},
        "parameters": {"a": "wins"},
        "files": {"file:///z": "text"},
    });
    let stack = rest.create("web", body).await;
    let shown = rest.read(&stack).await;
    assert_eq!(column(&shown["stack"]["outputs"], "output_value"), ["text", "wins"]);
    let stored = rest.read(&format!("{stack}/template")).await;
    assert_eq!((&stored, keys(&stored["outputs"])), (&template, vec!["z", "a"]));
    let environment = rest.read(&format!("{stack}/environment")).await;
    assert_eq!(environment["parameters"], json!({"z": "******", "a": "wins"}));
    assert_eq!(rest.read(&format!("{stack}/files")).await, json!({"file:///z": "text"}));
}

#[tokio::test]
async fn environment_files_displace_the_environment_and_win_over_parameters() {
    let rest = Rest::start("").await;
    let body = json!({
        "environment": {"parameters": {"fail": true}},
        "environment_files": ["b", "a"],
        "files": {"a": "parameters: {word: last}", "b": "parameters: {word: first}"},
        "parameters": {"word": "loses", "wait": "0.01"},
    });
    let shown = rest.read(&rest.create("web", body).await).await;
    let parameters = &shown["stack"]["parameters"];
    assert_eq!((&parameters["word"], &parameters["wait"]), (&json!("last"), &json!("0.01")));
}

#[tokio::test]
async fn a_broken_output_breaks_only_itself() {
    let rest = Rest::start("").await;
    let template = "
        heat_template_version: 2021-04-16
        resources:
          value: {type: OS::Heat::Value, properties: {value: 5}}
        outputs:
          broken: {value: {list_join: [',', {get_attr: [value, value]}]}}
          sound: {value: fine}
    ";
    let shown = rest.read(&rest.create("web", json!({"template": template})).await).await;
    let outputs = &shown["stack"]["outputs"];
    assert!(outputs[0]["output_error"].is_string() && outputs[0]["output_value"].is_null());
    assert_eq!(outputs[1]["output_value"], "fine");
}

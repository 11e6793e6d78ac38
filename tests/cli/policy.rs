//! `--policy-file`.

use serde_json::{Value, json};
use settle_proto::v1;
use tonic::Code;

use crate::{
    sandbox::Sandbox,
    templates::CHAIN,
    tenants::{Cloud, Tenants, by},
};

const RANDOM: &str = "OS::Heat::RandomString";

fn holding(resource: Value) -> Value {
    json!({"heat_template_version": "2021-04-16", "resources": {"it": resource}})
}

#[tokio::test]
async fn a_file_that_cannot_be_honoured_stops_the_start() {
    let (sandbox, cloud) = (Sandbox::new().await, Cloud::start().await);
    let serve = |words: &str| sandbox.settle(&format!("serve --listen 127.0.0.1:0 {words}"));
    let with =
        |file| cloud.login(serve(&format!("--auth keystone --policy-file {file}")), "settle");
    sandbox.write("bad.yaml", "stacks:craete: '!'\nactions:action: '!'\nstacks:show: role:a or");
    sandbox.write("list.yaml", "[]");
    let refused = with("bad.yaml").run().await.exits(2);
    refused.saying("\"stacks:craete\"").saying("\"actions:action\"").saying("\"stacks:show\"");
    with("list.yaml").run().await.exits(2).saying("must map the names");
    with("absent.yaml").run().await.exits(2).saying("cannot read absent.yaml");
    serve("--policy-file bad.yaml").run().await.exits(2).saying("needs --auth keystone");
}

#[tokio::test]
async fn a_rule_takes_the_place_of_its_actions_role_in_both_apis() {
    let it = Tenants::start(
        "stacks:create: role:ops and project_id:%(project_id)s\n\
         stacks:delete: role:reader\n\
         stacks:show: '@'\n\
         actions:action: role:ops\n\
         actions:suspend: rule:actions:action",
    )
    .await;
    it.run("ann", "up chain.yaml").await.exits(2).saying("does not allow you stacks:create");
    let body = json!({"stack_name": "other", "template": CHAIN});
    it.rest("root", "POST stacks", body).await.forbids("stacks:create");
    let stack = it.create("bob", "chain.yaml").await;

    // What has no rule keeps its role, and no rule opens another project.
    it.get("nora", &stack).await.is(200);
    it.get("nora", "stacks").await.forbids("reader role");
    it.get("eve", &stack).await.is(404);
    it.run("eve", "show chain --project red").await.exits(2).saying("only for project blue");
    it.rest("rita", &format!("PATCH {stack}"), json!({})).await.is(403);

    let action = format!("POST {stack}/actions");
    it.rest("ann", &action, json!({"suspend": null})).await.forbids("actions:suspend");
    it.rest("ann", &action, json!({"check": null})).await.is(200);
    it.settles(&stack, "CHECK_COMPLETE").await;

    // Heat's client deletes by name, and follows the redirect.
    it.rest("rita", "DELETE stacks/chain", Value::Null).await.is(302);
    it.rest("rita", &format!("DELETE {stack}"), Value::Null).await.is(204);
    it.settles(&stack, "DELETE_COMPLETE").await;
}

#[tokio::test]
async fn an_update_that_asks_for_anything_is_not_one_with_no_change() {
    let it = Tenants::start("stacks:update_patch: '!'\nstacks:update_no_change: role:member").await;
    let stack = it.create("ann", "chain.yaml").await;
    let patch = format!("PATCH {stack}");
    for change in [
        json!({"parameters": {"word": "two"}}),
        json!({"clear_parameters": ["word"]}),
        json!({"tags": "a"}),
        json!({"timeout_mins": 1}),
        json!({"disable_rollback": false}),
        json!({"converge": true}),
    ] {
        it.rest("ann", &patch, change).await.forbids("stacks:update_patch");
    }
    it.rest("ann", &patch, json!({"parameters": {}, "files": {}, "environment": {}})).await.is(202);
}

#[tokio::test]
async fn a_grpc_call_is_held_to_the_rule_for_each_part_of_its_answer() {
    let it = Tenants::start(
        "stacks:environment: role:member\nstacks:files: role:ops\n\
         stacks:show_output: role:ops\nresource:metadata: role:ops",
    )
    .await;
    it.create("bob", "chain.yaml").await;
    let (mut client, denied) = (it.server.client().await, Some(Code::PermissionDenied));
    for (user, show_files, refusal) in
        [("rita", false, denied), ("ann", false, None), ("ann", true, denied), ("bob", true, None)]
    {
        let asked =
            v1::GetDefinitionRequest { stack: "chain".into(), show_files, ..Default::default() };
        let answer = client.get_definition(by(user, asked)).await;
        assert_eq!(answer.err().map(|it| it.code()), refusal, "{user}");
    }
    for (user, refusal, metadata) in [("ann", denied, ""), ("bob", None, "{}")] {
        let asked = v1::ListOutputsRequest { stack: "chain".into(), ..Default::default() };
        assert_eq!(client.list_outputs(by(user, asked)).await.err().map(|it| it.code()), refusal);
        let (stack, resource) = ("chain".into(), "first".into());
        let asked = v1::GetResourceRequest { stack, resource, ..Default::default() };
        let answer = client.get_resource(by(user, asked)).await.unwrap().into_inner();
        assert_eq!(answer.metadata_json, metadata);
    }
    it.run("ann", "up chain.yaml").await.exits(0).saying("the outputs are not shown");
}

#[tokio::test]
async fn rules_say_who_lists_every_project_and_hold_for_heats_guests() {
    let it = Tenants::start(
        "stacks:global_index: role:ops\nresource:signal: rule:deny_stack_user\n\
         context_is_admin: role:admin and project_id:admins",
    )
    .await;
    let stack = it.create("eve", "chain.yaml").await;
    for query in ["global_tenant=true", "global_tenant=true&tenant=blue"] {
        let listed = it.get("bob", &format!("stacks?{query}")).await.is(200).body;
        assert_eq!(listed["stacks"][0]["stack_name"], "chain", "{query}");
    }
    assert_eq!(it.get("bob", "stacks?tenant=blue").await.is(200).body["stacks"], json!([]));
    it.run("root", "list --all-projects").await.exits(2).saying("stacks:global_index");
    it.get("root", &stack).await.is(200);
    it.get("ruth", &stack).await.is(404);
    let signal = format!("POST {stack}/resources/first/signal");
    it.rest("guest", &signal, json!({})).await.forbids("resource:signal");
}

#[tokio::test]
async fn a_denied_type_is_refused_however_a_template_reaches_it() {
    let it = Tenants::start(&format!("resource_types:{RANDOM}: role:ops")).await;
    let plain = holding(json!({"type": RANDOM}));
    let group = |count| {
        let properties = json!({"count": count, "resource_def": {"type": RANDOM}});
        json!({"type": "OS::Heat::ResourceGroup", "properties": properties})
    };
    for mut body in [
        json!({"template": plain}),
        json!({"template": holding(group(json!(1)))}),
        json!({"template": holding(json!({"type": "a.yaml"})), "files": {"a.yaml": plain}}),
        json!({
            "template": holding(json!({"type": "My::Alias"})),
            "environment": {"resource_registry": {"My::Alias": RANDOM}},
        }),
    ] {
        body["stack_name"] = "denied".into();
        it.rest("ann", "POST stacks/preview", body.clone()).await.forbids(RANDOM);
        it.rest("ann", "POST stacks", body).await.forbids(RANDOM);
    }

    // This type is known only once the stack runs.
    let names = json!({"resources": {"get_attr": ["names", "value"]}});
    let mut late = holding(json!({"type": "OS::Heat::ResourceChain", "properties": names}));
    late["resources"]["names"] =
        json!({"type": "OS::Heat::Value", "properties": {"value": [RANDOM]}});
    it.sandbox.write("late.yaml", late.to_string());
    let failed = it.run("ann", "up late.yaml").await;
    assert_ne!(failed.saying(&format!("not authorized to use {RANDOM}")).code, Some(0));

    for (user, status) in [("ann", 403), ("bob", 200)] {
        let listed = it.get(user, "resource_types").await.is(200).body.to_string();
        assert_eq!(listed.contains(RANDOM), status == 200);
        it.get(user, &format!("resource_types/{RANDOM}")).await.is(status);
        it.get(user, &format!("resource_types/{RANDOM}/template")).await.is(status);
    }
}

#[tokio::test]
async fn a_stack_that_has_a_denied_type_is_changed_only_by_those_who_may_use_it() {
    let it = Tenants::start(&format!("resource_types:{RANDOM}: role:ops")).await;
    it.sandbox.write("random.yaml", holding(json!({"type": RANDOM})).to_string());
    it.sandbox.write("outer.yaml", holding(json!({"type": "random.yaml"})).to_string());
    let stack = it.create("bob", "outer.yaml").await;
    for (method, path, body) in [
        ("PUT", "", json!({"template": CHAIN})),
        ("PATCH", "", json!({"template": CHAIN})),
        ("POST", "/actions", json!({"suspend": null})),
        ("POST", "/actions", json!({"resume": null})),
        ("POST", "/snapshots/any/restore", Value::Null),
        ("DELETE", "", Value::Null),
    ] {
        it.rest("ann", &format!("{method} {stack}{path}"), body).await.forbids(RANDOM);
    }
    it.get("ann", &stack).await.is(200);
    it.run("bob", "down outer").await.exits(0);
}

//! What the rows cannot show of Mistral's and Zaqar's types.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::up;
use crate::project::{Project, Session, client, text};
use crate::service::until;
use crate::services::of;
use crate::stack::Stack;
use crate::update::{id, resource, with_ids};

const MISTRAL: &str = "workflowv2";

fn workflow(action: &str, output: Value) -> Value {
    let tasks = [json!({"name": "only", "action": action})];
    resource(
        "Mistral::Workflow",
        json!({"type": "direct", "input": {"word": "usual"}, "output": output, "tasks": tasks}),
    )
}

/// The name of each run's workflow with its input, oldest first.
async fn runs(project: &Project) -> Vec<(Value, Value)> {
    let listed = project.member.get(MISTRAL, "executions").await;
    let run = |it: &Value| {
        (it["workflow_name"].clone(), serde_json::from_str(&text(&it["input"])).unwrap())
    };
    listed["executions"].as_array().unwrap().iter().map(run).collect()
}

#[tokio::test]
async fn a_guest_signals_through_a_queue_as_a_user_who_goes_with_the_handle() {
    let project = Project::create().await;
    let (admin, mut stack) = (&project.admin, Stack::new(&project));
    let with = |count: Option<u32>| {
        let handle =
            resource("Heat::WaitConditionHandle", json!({"signal_transport": "ZAQAR_SIGNAL"}));
        let mut template = of(json!({"handle": handle}));
        template["outputs"] = json!({"signal": {"value": {"get_attr": ["handle", "signal"]}}});
        if let Some(count) = count {
            let wait = json!({"handle": id("handle"), "count": count, "timeout": 120});
            template["resources"]["wait"] = resource("Heat::WaitCondition", wait);
            template["outputs"]["data"] = json!({"value": {"get_attr": ["wait", "data"]}});
        }
        template.to_string()
    };
    stack.up(&with(None), &[]).await.assert_error(2, "--stack-user-domain");

    project.grant("admin").await;
    let domain = json!({"domain": {"name": project.name}});
    let domain =
        text(&admin.call(Method::POST, "identity", "domains", domain).await["domain"]["id"]);
    stack.variables.insert("SETTLE_STACK_USER_DOMAIN", project.name.clone());
    let parse = |text: &Value| serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap();
    let signal = parse(&stack.up(&with(None), &[]).await.outputs()["signal"]);
    let user = json!({"user": {"id": signal["user_id"], "password": signal["password"]}});
    let login = json!({"identity": {"methods": ["password"], "password": user}, "scope": {"project": {"id": signal["project_id"]}}});
    let guest = Session::log_in(&text(&signal["auth_url"]).parse().unwrap(), login).await;
    // More than fit on one page, and one that is no signal.
    let bodies = (0..25).map(|n| json!({"id": n, "data": n * n})).chain([json!("hello")]);
    for body in bodies {
        let path = format!("v2/queues/{}/messages", text(&signal["queue_id"]));
        guest.call(Method::POST, "messaging", &path, json!({"messages": [{"body": body}]})).await;
    }
    let data = parse(&stack.up(&with(Some(25)), &[]).await.outputs()["data"]);
    assert_eq!(data, Value::from_iter((0..25).map(|n| (n.to_string(), n * n))));

    stack.try_down().await.outputs();
    for many in ["users", "projects"] {
        assert_eq!(
            admin.get("identity", &format!("{many}?domain_id={domain}")).await[many],
            json!([])
        );
    }
    let path = format!("domains/{domain}");
    admin.call(Method::PATCH, "identity", &path, json!({"domain": {"enabled": false}})).await;
    admin.call(Method::DELETE, "identity", &path, Value::Null).await;
    project.remove().await;
}

#[tokio::test]
async fn a_signal_runs_a_workflow_whose_runs_go_with_it() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let name =
        up(&stack, of(json!({"flow": workflow("std.noop", json!({"said": "<% $.word %>"}))})))
            .await["flow"]
            .take();
    stack
        .run(r#"signal demo flow --data {"input":{"other":1}}"#)
        .await
        .assert_failure("no input \"other\"");
    assert_eq!(
        stack.run(r#"signal demo flow --data {"input":{"word":"mine"}}"#).await.code,
        Some(0)
    );
    until(async || stack.says("show demo").await.0 == Some(0) && !runs(&project).await.is_empty())
        .await;
    assert_eq!(runs(&project).await, [(name, json!({"word": "mine"}))]);
    until(async || {
        project.member.get(MISTRAL, "executions").await["executions"][0]["state"] == "SUCCESS"
    })
    .await;
    stack.try_down().await.outputs();
    assert_eq!(runs(&project).await, []);
    project.remove().await;
}

#[tokio::test]
async fn an_external_resource_runs_each_workflow_once_and_only_for_a_real_change() {
    let with = |word: &str, description: &str, make: &str| {
        let actions = json!({"CREATE": {"workflow": id(make)}, "UPDATE": {"workflow": id("change")}, "DELETE": {"workflow": id("change")}});
        let mut template = of(json!({
            "make": workflow("std.noop", json!({"resource_id": "thing-7"})),
            "break": workflow("std.fail", json!({"none": 1})),
            "change": workflow("std.noop", json!({"of": "<% env().heat_extresource_data.get(resource_id) %>"})),
            "it": resource("Mistral::ExternalResource", json!({"actions": actions, "input": {"word": word}, "description": description})),
        }));
        template["outputs"] = json!({"id": {"value": id("it")}, "of": {"value": {"get_attr": ["it", "output", "of"]}}});
        template.to_string()
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    assert_eq!(
        stack.up(&with("one", "a", "make"), &[]).await.outputs(),
        json!({"id": "thing-7", "of": null})
    );
    stack.up(&with("one", "b", "make"), &[]).await.outputs();
    assert_eq!(runs(&project).await.len(), 1);
    assert_eq!(
        stack.up(&with("two", "b", "make"), &[]).await.outputs(),
        json!({"id": "thing-7", "of": "thing-7"})
    );
    stack.up(&with("two", "b", "break"), &[]).await.assert_error(1, "ended as ERROR");
    assert_eq!(runs(&project).await.len(), 3);
    stack.try_down().await.outputs();
    assert_eq!(runs(&project).await.len(), 5);
    project.remove().await;
}

#[tokio::test]
async fn a_signed_url_opens_a_queue_whose_messages_run_a_workflow_and_are_not_lost_unsaid() {
    let project = Project::create().await;
    let (stack, user) = (Stack::new(&project), &project.member);
    let queue = |name: &str| of(json!({"queue": resource("Zaqar::Queue", json!({"name": name}))}));
    user.call(Method::PUT, "messaging", "v2/queues/theirs", json!({})).await;
    stack.up(&with_ids(queue("theirs")), &[]).await.assert_error(1, "exists already");

    let mut template = queue("jobs");
    template["resources"]["flow"] = workflow("std.noop", json!({"said": 1}));
    template["resources"]["url"] = resource(
        "Zaqar::SignedQueueURL",
        json!({"queue": id("queue"), "methods": ["POST"], "ttl": 600}),
    );
    let trigger =
        json!({"queue_name": "jobs", "workflow_id": id("flow"), "input": {"word": "queued"}});
    template["resources"]["trigger"] = resource("Zaqar::MistralTrigger", trigger);
    template["outputs"] = json!({"url": {"value": {"get_attr": ["url"]}}, "href": {"value": {"get_attr": ["queue", "href"]}}});
    stack.up(&template.to_string(), &[]).await.outputs();
    // An update must keep the trust that Zaqar has put among the options.
    template["resources"]["trigger"]["properties"]["input"]["word"] = "changed".into();
    let outputs = stack.up(&template.to_string(), &[]).await.outputs();

    let signed = |key: &str| text(outputs["url"][key].get(0).unwrap_or(&outputs["url"][key]));
    let post = client().post(format!("{}/messages", text(&outputs["href"])));
    let post = [
        ("URL-Signature", "signature"),
        ("URL-Expires", "expires"),
        ("URL-Methods", "methods"),
        ("URL-Paths", "paths"),
        ("X-Project-ID", "project"),
    ]
    .into_iter()
    .fold(post, |post, (header, key)| post.header(header, signed(key)));
    let post = post.header("Client-ID", uuid::Uuid::new_v4().to_string());
    post.json(&json!({"messages": [{"body": 1}]}))
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    until(async || !runs(&project).await.is_empty()).await;
    assert_eq!(runs(&project).await[0].1, json!({"word": "changed"}));

    let plan = stack.plan(&with_ids(queue("other")), &[]).await.printed.to_string();
    assert!(plan.contains("its messages (1)"), "{plan}");
    stack.try_down().await.outputs();
    assert_eq!(user.get("messaging", "v2/queues").await["queues"][0]["name"], "theirs");
    project.remove().await;
}

#[tokio::test]
async fn a_sink_gets_every_event_of_a_tree_in_order_up_to_the_end_of_its_delete() {
    let project = Project::create().await;
    let stack = Stack::new(&project);
    stack.write("sink.yaml", "event_sinks: [{type: zaqar-queue, target: events}]");
    let member = json!({"type": "OS::Heat::TestResource"});
    let group = resource("Heat::ResourceGroup", json!({"count": 10, "resource_def": member}));
    stack.up(&of(json!({"g": group})).to_string(), &["-e", "sink.yaml"]).await.outputs();
    let shown = stack.run("show demo").await.printed;
    stack.try_down().await.outputs();
    let events = stack.run(&format!("events {} --nested", text(&shown["id"]))).await.printed;
    let events = events.as_array().unwrap();

    let (mut sent, mut marker) = (Vec::new(), String::new());
    while sent.len() < events.len() {
        let path = format!("v2/queues/events/messages?limit=20&echo=true{marker}");
        let page = project.member.get("messaging", &path).await;
        assert_ne!(page["messages"], json!([]), "{} of {} have come", sent.len(), events.len());
        sent.extend(page["messages"].as_array().unwrap().iter().map(|it| it["body"].clone()));
        let next = text(&page["links"][0]["href"]);
        marker =
            format!("&{}", next.split(['?', '&']).find(|it| it.starts_with("marker=")).unwrap());
    }
    assert_eq!(
        Vec::from_iter(sent.iter().map(|it| &it["payload"]["resource_status_reason"])),
        Vec::from_iter(events.iter().map(|it| &it["reason"]))
    );
    let last = &sent.last().unwrap()["payload"];
    assert_eq!(
        ["resource_name", "resource_action", "resource_status"].map(|key| text(&last[key])),
        ["demo", "DELETE", "COMPLETE"]
    );
    project.member.call(Method::DELETE, "messaging", "v2/queues/events", Value::Null).await;
    project.remove().await;
}

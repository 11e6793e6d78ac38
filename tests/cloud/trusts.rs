//! Credentials that outlive a token.

use reqwest::{Method, StatusCode};
use serde_json::{Map, Value, json};

use crate::project::{Project, Session, password, text};
use crate::proxy::{Fault, Proxy};
use crate::service::{Service, patiently, until};
use crate::stack::Stack;

fn template(resources: Value) -> Value {
    json!({"heat_template_version": "2021-04-16", "resources": resources})
}

fn networks(count: usize) -> Value {
    let network = |number| (format!("net{number}"), json!({"type": "OS::Neutron::Net"}));
    template(Map::from_iter((0..count).map(network)).into())
}

async fn trustors(project: &Project) -> Vec<String> {
    project.trusts().await.into_iter().map(|(_, trustor)| trustor).collect()
}

/// Deletes the stack, and checks that neither an object nor a trust is left.
async fn finish(service: Service, project: Project, stack: &str) {
    service.delete(&project.member, stack).await;
    until(async || project.trusts().await.is_empty()).await;
    project.remove().await;
    service.stop().await;
}

#[tokio::test]
async fn a_tree_has_one_trust_and_only_if_it_needs_a_cloud() {
    let (service, mut project) = tokio::join!(Service::start("service"), Project::create());
    let (_worker, colleague) = tokio::join!(service.worker(), project.add_user("member"));
    let member = &project.member;
    let plain = template(json!({"nothing": {"type": "OS::Heat::None"}}));
    let stack = service.create(member, &project, "one", plain).await;
    service.settles(member, &stack, "CREATE_COMPLETE").await;
    let preview = json!({"template": networks(1)});
    service.call(member, Method::PUT, &format!("{stack}/preview"), preview).await;
    assert_eq!(project.trusts().await, []);

    let nested = json!({"count": 2, "resource_def": {"type": "OS::Neutron::Net"}});
    let group = json!({"group": {"type": "OS::Heat::ResourceGroup", "properties": nested}});
    service.update(member, &stack, template(group)).await;
    service.settles(member, &stack, "UPDATE_COMPLETE").await;
    assert_eq!(project.census().await, json!({"networks": 2}));
    assert_eq!(trustors(&project).await, [&*member.user_id]);

    let first = project.trusts().await;
    service.update(member, &stack, networks(1)).await;
    service.settles(member, &stack, "UPDATE_COMPLETE").await;
    let taken = json!({"stack_name": "one", "template": networks(1)});
    let stacks = format!("{}/stacks", project.id);
    let (status, _) = service.send(Some(&member.token), Method::POST, &stacks, &taken).await;
    assert_eq!(status, StatusCode::CONFLICT);
    assert_eq!(project.trusts().await, first);

    service.update(&colleague, &stack, networks(2)).await;
    service.settles(member, &stack, "UPDATE_COMPLETE").await;
    assert_eq!(trustors(&project).await, [&*colleague.user_id]);
    finish(service, project, &stack).await;
}

#[tokio::test]
async fn an_operation_outlasts_its_token_and_its_worker() {
    let (service, mut project) = tokio::join!(Service::start("service"), Project::create());
    let caller = project.add_user("member").await;
    let stack = service.create(&caller, &project, "one", networks(2)).await;
    caller.revoke().await;

    let mut variables = service.variables.clone();
    let proxy = Proxy::start(&project, &mut variables, Fault::HoldReply).await;
    let holding = proxy.holding.notified();
    let mut first = service.worker_with(&variables).await;
    patiently(holding).await;
    first.kill().await.unwrap();
    let _second = service.worker().await;
    service.settles(&project.member, &stack, "CREATE_COMPLETE").await;
    assert_eq!(project.census().await, json!({"networks": 2}));

    let ask = async || service.send(Some(&caller.token), Method::GET, &stack, &Value::Null).await;
    until(async || ask().await.0 == StatusCode::UNAUTHORIZED).await;
    service.delete(&project.member, &stack).await;
    // The kill left a create in doubt, so a trust is kept for a late orphan check.
    assert_eq!(trustors(&project).await, [&*project.user_id]);
    project.remove().await;
    service.stop().await;
}

#[tokio::test]
async fn another_member_takes_over_from_a_removed_creator_in_mid_action() {
    let (service, mut project) = tokio::join!(Service::start("admin"), Project::create());
    let creator = project.add_user("member").await;
    let stack = service.create(&creator, &project, "one", networks(1)).await;
    let mut variables = service.variables.clone();
    let proxy = Proxy::start(&project, &mut variables, Fault::HoldTrustLogins).await;
    let holding = proxy.holding.notified();
    let _worker = service.worker_with(&variables).await;
    patiently(holding).await;

    project.expel(&creator, "member").await;
    service.update(&project.member, &stack, networks(2)).await;
    proxy.release();
    service.settles(&project.member, &stack, "UPDATE_COMPLETE").await;
    let events = service.get(&project.member, &format!("{stack}/events")).await.to_string();
    assert!(
        events.contains("CREATE_COMPLETE") && !events.contains("AuthorizationFailure"),
        "{events}"
    );
    assert_eq!(project.census().await, json!({"networks": 2}));
    assert_eq!(trustors(&project).await, [&*project.user_id]);
    finish(service, project, &stack).await;
}

#[tokio::test]
async fn an_admin_from_elsewhere_updates_with_the_stored_trust_or_not_at_all() {
    let (service, mut project) = tokio::join!(Service::start("admin"), Project::create());
    let (_worker, creator) = tokio::join!(service.worker(), project.add_user("member"));
    let admin = &project.admin;
    let (stacks, body) =
        (format!("{}/stacks", project.id), json!({"stack_name": "one", "template": networks(1)}));
    let (status, words) = service.send(Some(&admin.token), Method::POST, &stacks, &body).await;
    assert!(status.is_client_error() && words.contains("Use a token for project"), "{words}");

    let stack = service.create(&creator, &project, "one", networks(1)).await;
    service.update(admin, &stack, networks(2)).await;
    service.settles(admin, &stack, "UPDATE_COMPLETE").await;
    assert_eq!(project.census().await, json!({"networks": 2}));
    assert_eq!(trustors(&project).await, [&*creator.user_id]);

    project.expel(&creator, "member").await;
    let body = json!({"template": networks(3)});
    let (status, words) = service.send(Some(&admin.token), Method::PUT, &stack, &body).await;
    assert!(status.is_client_error() && words.contains("any member of the project"), "{words}");
    finish(service, project, &stack).await;
}

#[tokio::test]
async fn an_application_credential_works_for_as_long_as_its_token() {
    let (service, project) = tokio::join!(Service::start("service"), Project::create());
    let path = format!("users/{}/application_credentials", project.user_id);
    let wanted =
        json!({"application_credential": {"name": "robot", "roles": [{"name": "member"}]}});
    let made = project.member.call(Method::POST, "identity", &path, wanted).await;
    let made = &made["application_credential"];
    let proof = json!({"id": made["id"], "secret": made["secret"]});
    let identity = json!({"methods": ["application_credential"], "application_credential": proof});
    let log_in = async || Session::log_in(&project.auth_url, json!({"identity": identity})).await;

    let robot = log_in().await;
    let stack = service.create(&robot, &project, "one", networks(1)).await;
    robot.revoke().await;
    let _worker = service.worker().await;
    let reason = service.settles(&project.member, &stack, "CREATE_FAILED").await;
    assert!(reason.contains("The token has expired or was revoked"), "{reason}");

    service.update(&log_in().await, &stack, networks(1)).await;
    service.settles(&project.member, &stack, "UPDATE_COMPLETE").await;
    assert_eq!(project.census().await, json!({"networks": 1}));
    assert_eq!(project.trusts().await, []);
    finish(service, project, &stack).await;
}

#[tokio::test]
async fn a_caller_who_acts_through_a_trust_gets_a_stack_on_that_token() {
    let (service, mut project) = tokio::join!(Service::start("service"), Project::create());
    let (_worker, agent) = tokio::join!(service.worker(), project.add_user("reader"));
    let trust = json!({"trust": {
        "trustor_user_id": project.user_id,
        "trustee_user_id": agent.user_id,
        "project_id": project.id,
        "impersonation": true,
        "roles": [{"name": "member"}],
    }});
    let made = project.member.call(Method::POST, "identity", "OS-TRUST/trusts", trust).await;
    let id = text(&made["trust"]["id"]);
    let identity = password(&agent.user_name);
    let login = json!({"identity": identity, "scope": {"OS-TRUST:trust": {"id": id}}});
    let agent = Session::log_in(&project.auth_url, login).await;

    let stack = service.create(&agent, &project, "one", networks(1)).await;
    service.settles(&agent, &stack, "CREATE_COMPLETE").await;
    assert_eq!(project.trusts().await, [(id.clone(), project.user_id.clone())]);
    let path = format!("OS-TRUST/trusts/{id}");
    project.member.call(Method::DELETE, "identity", &path, Value::Null).await;
    finish(service, project, &stack).await;
}

#[tokio::test]
async fn a_worker_without_the_service_users_login_says_so() {
    let (service, project) = tokio::join!(Service::start("service"), Project::create());
    let stack = service.create(&project.member, &project, "one", networks(1)).await;
    for (variables, state, words) in [
        ([].into(), "CREATE_FAILED", "this process has no cloud credentials"),
        (service.home.variables(), "UPDATE_FAILED", "this process logs in as user"),
    ] {
        let mut worker = service.worker_with(&variables).await;
        let reason = service.settles(&project.member, &stack, state).await;
        assert!(reason.contains(words), "{reason}");
        worker.kill().await.unwrap();
        service.update(&project.member, &stack, networks(1)).await;
    }
    let _worker = service.worker().await;
    service.settles(&project.member, &stack, "UPDATE_COMPLETE").await;
    finish(service, project, &stack).await;
}

/// How many more times each of the project's trusts can be passed on, fewest first.
async fn redelegations(project: &Project) -> Vec<u64> {
    let mut counts = Vec::new();
    for (id, _) in project.trusts().await {
        let shown = project.admin.get("identity", &format!("OS-TRUST/trusts/{id}")).await;
        counts.push(shown["trust"]["redelegation_count"].as_u64().unwrap());
    }
    counts.sort_unstable();
    counts
}

/// The other region asks Keystone for the same trust as Heat does.
#[tokio::test]
async fn only_a_tree_with_a_remote_stack_has_a_trust_that_its_region_can_pass_on() {
    let (far, mut project) = tokio::join!(Service::start("service"), Project::create());
    let endpoint = ("OS_ORCHESTRATION_ENDPOINT_OVERRIDE", format!("{}/v1", far.url));
    let near = Service::start_with("service", [endpoint].into()).await;
    let (_near, _far, colleague) =
        tokio::join!(near.worker(), far.worker(), project.add_user("member"));
    let stack = near.create(&project.member, &project, "one", networks(1)).await;
    near.settles(&project.member, &stack, "CREATE_COMPLETE").await;
    assert_eq!(redelegations(&project).await, [0]);

    // The member's trust stays, since the other region may have made others from it.
    let (member, other) = (&*project.member.user_id, &*colleague.user_id);
    for (count, caller, mut expected, passed_on) in [
        (2, &project.member, vec![member, member], &[0, 3][..]),
        (3, &colleague, vec![member, other, other], &[0, 3, 3]),
    ] {
        let properties = json!({"template": networks(count).to_string()});
        let remote = json!({"remote": {"type": "OS::Heat::Stack", "properties": properties}});
        near.update(caller, &stack, template(remote)).await;
        near.settles(caller, &stack, "UPDATE_COMPLETE").await;
        assert_eq!(project.census().await, json!({"networks": count}));
        let mut found = trustors(&project).await;
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected);
        assert_eq!(redelegations(&project).await, passed_on);
    }
    finish(near, project, &stack).await;
    far.stop().await;
}

#[tokio::test]
async fn a_trust_that_a_service_has_made_outlives_a_colleagues_update_and_a_retained_delete() {
    let (service, mut project) = tokio::join!(Service::start("service"), Project::create());
    let (_worker, colleague) = tokio::join!(service.worker(), project.add_user("member"));
    let member = &project.member;
    let flow = json!({"type": "direct", "tasks": [{"name": "only", "action": "std.noop"}]});
    let trigger = json!({"pattern": "0 0 1 1 *", "workflow": {"name": {"get_resource": "flow"}}});
    let with = |policy: &str| {
        template(json!({
            "flow": {"type": "OS::Mistral::Workflow", "properties": flow, "deletion_policy": policy},
            "trigger": {"type": "OS::Mistral::CronTrigger", "properties": trigger, "deletion_policy": policy},
        }))
    };
    for policy in ["Delete", "Retain"] {
        let stack = service.create(member, &project, policy, with(policy)).await;
        service.settles(member, &stack, "CREATE_COMPLETE").await;
        // The stack's, and Mistral's.
        let first = project.trusts().await;
        assert_eq!(first.len(), 2);
        for who in [&colleague, member, &colleague] {
            service.update(who, &stack, with(policy)).await;
            service.settles(who, &stack, "UPDATE_COMPLETE").await;
        }
        let held = project.trusts().await;
        assert!(held.len() == 3 && first.iter().all(|it| held.contains(it)), "{held:?}");
        service.delete(member, &stack).await;
        if policy == "Delete" {
            until(async || project.trusts().await.is_empty()).await;
        }
    }
    // By the time that another stack's trust has gone, these would have too.
    let plain = service.create(member, &project, "plain", networks(1)).await;
    service.settles(member, &plain, "CREATE_COMPLETE").await;
    service.delete(member, &plain).await;
    until(async || project.trusts().await.len() <= 3).await;
    assert_eq!(project.trusts().await.len(), 3);
    project.remove().await;
    service.stop().await;
}

#[tokio::test]
async fn a_command_with_a_trust_id_builds_in_the_trustors_project() {
    let (project, home) = tokio::join!(Project::create(), Project::create());
    let trust = json!({"trust": {
        "trustor_user_id": project.user_id,
        "trustee_user_id": home.user_id,
        "project_id": project.id,
        "impersonation": false,
        "roles": [{"name": "member"}],
    }});
    let made = project.member.call(Method::POST, "identity", "OS-TRUST/trusts", trust).await;
    let mut stack = Stack::new(&home);
    stack.variables.insert("OS_TRUST_ID", text(&made["trust"]["id"]));
    let template = networks(1).to_string();
    stack.up(&template, &[]).await.assert_failure("OS_TRUST_ID cannot go with a project");
    stack.variables.remove("OS_PROJECT_NAME");
    stack.up(&template, &[]).await.outputs();
    assert_eq!(project.census().await, json!({"networks": 1}));
    stack.down(project).await;
    home.remove().await;
}

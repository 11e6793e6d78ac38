//! Every route and every RPC, tried by those who should get nothing, or only a look.
//!
//! The calls are listed from the server's own tables, so that a new one cannot be left out. Who
//! may make each is judged here, from its verb.

mod grpc;
mod rest;
mod secrets;

use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::service::Service;

/// It is in everything that the stack holds, and in no request.
const PRIVATE: &str = "private-matter";
const NAME: &str = "guarded";
const SERVER: &str = "server";

/// What a call is aimed at.
#[derive(Clone)]
struct Target {
    project: String,
    name: String,
    stack: String,
    resource: String,
    server: String,
    event: String,
    config: String,
    deployment: String,
    snapshot: String,
}

/// One route or RPC.
struct Call {
    name: String,
    kind: Kind,
    /// Whether it names a project.
    scoped: bool,
    /// Whether it names a stack, a config or a deployment that exists.
    aimed: bool,
    wire: Wire,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reads,
    Changes,
    ForAdmins,
    /// No user's token counts.
    ForWorkers,
}

enum Wire {
    Rest(rest::Route),
    Grpc(Box<grpc::Rpc>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Served,
    Unauthenticated,
    Forbidden,
    NotFound,
    NotSupported,
    Other,
}

impl Call {
    async fn make(
        &self,
        service: &Service,
        worker: &str,
        token: Option<&str>,
        at: &Target,
    ) -> (Outcome, String) {
        match &self.wire {
            Wire::Rest(route) => route.call(service, token, at).await,
            Wire::Grpc(rpc) if self.kind == Kind::ForWorkers => rpc.call(worker, token, at).await,
            Wire::Grpc(rpc) => rpc.call(&service.url, token, at).await,
        }
    }
}

fn template(value: &str) -> Value {
    json!({
        "heat_template_version": "2021-04-16",
        "description": value,
        "resources": {"part": {"type": "OS::Heat::Value", "properties": {"value": value}}},
        "outputs": {"result": {"value": {"get_attr": ["part", "value"]}}},
    })
}

#[tokio::test]
async fn no_call_shows_or_changes_more_than_its_token_allows() {
    use Outcome::*;
    let (service, mut project, other) =
        tokio::join!(Service::start("service"), Project::create(), Project::create());
    let (worker, worker_url) = service.worker().await;
    let (reader, guest) = (project.add_user("reader").await, project.add_user("service").await);
    let owner = &project.member;
    let path = service.create(owner, &project, NAME, template(PRIVATE)).await;
    service.settles(owner, &path, "CREATE_COMPLETE").await;
    let make = async |kind: &str, body: Value| {
        let path = format!("{}/software_{kind}s", project.id);
        let (_, reply) =
            service.send(Some(&owner.token), reqwest::Method::POST, &path, &body).await;
        text(&serde_json::from_str::<Value>(&reply).unwrap()[format!("software_{kind}")]["id"])
    };
    let config = make("config", json!({"name": PRIVATE, "config": PRIVATE})).await;
    let body = json!({"server_id": SERVER, "config_id": config, "status_reason": PRIVATE});
    let deployment = make("deployment", body).await;
    let snapshots = format!("{path}/snapshots");
    service.send(Some(&owner.token), reqwest::Method::POST, &snapshots, &json!({})).await;
    service.settles(owner, &path, "SNAPSHOT_COMPLETE").await;
    let snapshot = text(&service.get(owner, &snapshots).await["snapshots"][0]["id"]);
    let state = async || {
        let all = format!("{}/stacks?show_deleted=true", project.id);
        let software = |kind| format!("{}/software_{kind}", project.id);
        let paths = [
            all,
            path.clone(),
            format!("{path}/resources"),
            format!("{path}/events"),
            software("configs"),
            software("deployments"),
        ];
        futures::future::join_all(paths.iter().map(|path| service.get(owner, path))).await
    };
    let before = state().await;
    let events = service.get(owner, &format!("{path}/resources/part/events")).await;
    let (stack, event) = (text(&before[1]["stack"]["id"]), text(&events["events"][0]["id"]));
    let [name, resource, server] = [NAME, "part", SERVER].map(String::from);
    let home = Target {
        project: project.id.clone(),
        name,
        stack,
        resource,
        server,
        event,
        config,
        deployment,
        snapshot,
    };
    // The stranger names a project that they may act in, and a stack that is not in it.
    let abroad = Target { project: other.id.clone(), ..home.clone() };
    let (stranger, reader, guest) = (&*other.member.token, &*reader.token, &*guest.token);

    let mut faults = Vec::new();
    let mut shown_to_reader = 0;
    for call in rest::calls().into_iter().chain(grpc::calls()) {
        let open =
            if call.kind == Kind::Reads { &[Served, NotSupported][..] } else { &[Forbidden] };
        let at_home = match call.kind {
            Kind::ForAdmins => &[Forbidden][..],
            _ if call.aimed => &[NotFound, NotSupported],
            _ => &[Served, NotSupported],
        };
        for (who, token, target, expected) in [
            ("nobody", None, &home, &[Unauthenticated][..]),
            ("a bad token", Some("not-a-token"), &home, &[Unauthenticated]),
            ("a user with no role of ours", Some(guest), &home, &[Forbidden]),
            ("a stranger", Some(stranger), &home, if call.scoped { &[Forbidden] } else { open }),
            ("a stranger at home", Some(stranger), &abroad, at_home),
            ("a reader", Some(reader), &home, open),
        ] {
            let (outcome, reply) = call.make(&service, &worker_url, token, target).await;
            let expected =
                if call.kind == Kind::ForWorkers { &[Unauthenticated] } else { expected };
            // No request says who the owner is, and a list of stacks does.
            let shows = reply.contains(PRIVATE) || reply.contains(&owner.user_name);
            let may_see = token == Some(reader) && call.kind == Kind::Reads;
            shown_to_reader += usize::from(shows && may_see);
            if !expected.contains(&outcome) || (shows && !may_see) {
                faults.push(format!("{} by {who}: {outcome:?}: {reply:.300}", call.name));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(shown_to_reader >= 10, "only {shown_to_reader} replies had anything to disclose");
    assert_eq!(state().await, before);

    drop(worker);
    tokio::join!(project.remove(), other.remove(), service.stop());
}

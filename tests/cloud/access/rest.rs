//! The REST routes, each with a request that a member could make.

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Call, Kind, Outcome, SERVER, Target, Wire, template};
use crate::service::Service;

/// The table is private to its crate, so it is read as text.
const ROUTES: &str = include_str!("../../../engine/api/src/rest/routes.rs");

/// The routes that change nothing, though their method is not GET.
const HARMLESS: [&str; 5] = [
    "POST validate",
    "POST stacks/preview",
    "POST stacks/{stack}/resources",
    "POST stacks/{stack}/events",
    "POST stacks/{stack}/template",
];
const FOR_ADMINS: [&str; 4] = [
    "GET software_configs?global_tenant=true",
    "GET services",
    "GET stacks?global_tenant=true",
    "GET stacks/detail?global_tenant=true",
];

pub(super) struct Route {
    method: Method,
    pattern: &'static str,
}

pub(super) fn calls() -> Vec<Call> {
    let table = ROUTES.split_once("= routes! {").unwrap().1.split_once("\n};").unwrap().0;
    let mut routes = Vec::new();
    for route in table.split_terminator(';') {
        let mut parts = route.split('"');
        let (head, pattern) = (parts.next().unwrap(), parts.next().unwrap());
        let methods = head.split_whitespace().filter(|word| *word != "|");
        routes.extend(methods.map(|method| (method, pattern)));
    }
    assert!(routes.len() > 50, "the table of routes was misread");
    routes.extend(FOR_ADMINS.map(|name| name.split_once(' ').unwrap()));
    routes.into_iter().map(call).collect()
}

fn call((method, pattern): (&str, &'static str)) -> Call {
    let name = format!("{method} {pattern}");
    let kind = if FOR_ADMINS.contains(&&*name) {
        Kind::ForAdmins
    } else if method == "GET" || HARMLESS.contains(&&*name) {
        Kind::Reads
    } else {
        Kind::Changes
    };
    let wire = Wire::Rest(Route { method: method.parse().unwrap(), pattern });
    let aimed = ["{stack}", "{config}", "{deployment}"].iter().any(|it| pattern.contains(it))
        || name == "POST software_deployments";
    Call { name, kind, scoped: true, aimed, wire }
}

impl Route {
    pub(super) async fn call(
        &self,
        service: &Service,
        token: Option<&str>,
        at: &Target,
    ) -> (Outcome, String) {
        let segments = self.pattern.split('/').map(|segment| match segment {
            "{stack}" if self.pattern.contains("{id}") => &at.name,
            "{stack}" | "{id}" => &at.stack,
            "{resource}" => &at.resource,
            "{output}" => "result",
            "{snapshot}" => &at.snapshot,
            "{event}" => &at.event,
            "{config}" => &at.config,
            "{deployment}" => &at.deployment,
            "{server}" => &at.server,
            "{type}" => "OS::Heat::Value",
            "{version}" => "heat_template_version.2021-04-16",
            other => other.trim_matches(['{', '}']),
        });
        let path = format!("{}/{}", at.project, Vec::from_iter(segments).join("/"));
        let (status, reply) = service.send(token, self.method.clone(), &path, &self.body(at)).await;
        let outcome = match status {
            StatusCode::UNAUTHORIZED => Outcome::Unauthenticated,
            StatusCode::FORBIDDEN => Outcome::Forbidden,
            StatusCode::NOT_FOUND => Outcome::NotFound,
            _ if status.is_success() || status.is_redirection() => Outcome::Served,
            _ if reply.contains("NotSupported") => Outcome::NotSupported,
            _ => Outcome::Other,
        };
        (outcome, reply)
    }

    fn body(&self, at: &Target) -> Value {
        match self.pattern.rsplit('/').next().unwrap() {
            _ if [Method::GET, Method::DELETE].contains(&self.method) => Value::Null,
            "actions" => json!({"cancel_update": null}),
            "{resource}" => json!({"mark_unhealthy": true}),
            "software_deployments" => json!({"server_id": SERVER, "config_id": at.config}),
            "stacks" => json!({"stack_name": "by-rest", "template": template("mine")}),
            "preview" => json!({"stack_name": "foreseen", "template": template("mine")}),
            _ => json!({"template": template("mine")}),
        }
    }
}

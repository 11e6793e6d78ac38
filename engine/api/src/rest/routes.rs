//! The table of routes. The role that each needs is in the type of its handler's call.
//!
//! The first route that fits the method and the path wins, as in Heat: `POST stacks/preview` is a
//! preview, while `GET stacks/preview` looks up a stack of that name. A router that matches the path
//! before the method, as axum's does, cannot express that.

use axum::http::Method;
use futures::future::BoxFuture;

use super::{
    call::Incoming, catalog, changes, definition, events, fault::Fault, query::unescape,
    reply::Answer, resources, snapshots, software, stacks,
};
use crate::request::{GUEST_PATH, Member, Reader};

pub(super) struct Route {
    methods: &'static [Method],
    /// What follows `/v1/{project}/`.
    pattern: &'static str,
    /// The policy's names for it. Where there are several, the handler says which one counts.
    pub(super) actions: &'static str,
    pub(super) serve: fn(Incoming) -> BoxFuture<'static, Answer>,
}

/// Each entry is `METHODS "pattern" as "actions" => handler[, its second argument];`.
macro_rules! routes {
    ($($($method:ident)|+ $pattern:literal as $actions:literal => $handler:expr $(, $with:expr)?;)*) => {
        &[$(Route {
            methods: &[$(Method::$method),+],
            pattern: $pattern,
            actions: $actions,
            serve: |incoming| Box::pin(incoming.serve(|call| Box::pin($handler(call $(, $with)?)))),
        }),*]
    };
}

static ROUTES: &[Route] = routes! {
    GET "stacks" as "stacks:index stacks:global_index" => stacks::list;
    POST "stacks" as "stacks:create" => changes::create;
    GET "stacks/detail" as "stacks:detail stacks:global_index" => stacks::list_detail;
    POST "stacks/preview" as "stacks:preview" => changes::preview_create;

    GET "stacks/{stack}" as "stacks:lookup" => stacks::redirect::<Reader>;
    POST | PUT | PATCH | DELETE "stacks/{stack}" as "stacks:lookup" => stacks::redirect::<Member>;
    GET | POST "stacks/{stack}/resources" as "stacks:lookup" => stacks::redirect::<Reader>;
    GET | POST "stacks/{stack}/events" as "stacks:lookup" => stacks::redirect::<Reader>;
    GET | POST "stacks/{stack}/template" as "stacks:lookup" => stacks::redirect::<Reader>;
    GET "stacks/{stack}/actions" as "stacks:lookup" => stacks::redirect::<Reader>;
    POST "stacks/{stack}/actions" as "stacks:lookup" => stacks::redirect::<Member>;
    GET "stacks/{stack}/environment" as "stacks:lookup" => stacks::redirect::<Reader>;
    GET "stacks/{stack}/files" as "stacks:lookup" => stacks::redirect::<Reader>;

    GET "stacks/{stack}/{id}" as "stacks:show" => stacks::show;
    PUT "stacks/{stack}/{id}" as "stacks:update" => changes::update, definition::put;
    PATCH "stacks/{stack}/{id}"
        as "stacks:update_patch stacks:update_no_change" => changes::update, definition::patch;
    DELETE "stacks/{stack}/{id}" as "stacks:delete" => changes::delete;
    PUT "stacks/{stack}/{id}/preview"
        as "stacks:preview_update" => changes::preview_update, definition::put;
    PATCH "stacks/{stack}/{id}/preview"
        as "stacks:preview_update_patch" => changes::preview_update, definition::patch;
    POST "stacks/{stack}/{id}/actions"
        as "actions:suspend actions:resume actions:check actions:cancel_update actions:cancel_without_rollback" => changes::action;
    GET "stacks/{stack}/{id}/template" as "stacks:template" => stacks::template;
    GET "stacks/{stack}/{id}/environment" as "stacks:environment" => stacks::environment;
    GET "stacks/{stack}/{id}/files" as "stacks:files" => stacks::files;
    GET "stacks/{stack}/{id}/outputs" as "stacks:list_outputs" => stacks::outputs;
    GET "stacks/{stack}/{id}/outputs/{output}" as "stacks:show_output" => stacks::output;

    GET "stacks/{stack}/{id}/export" as "stacks:export" => stacks::export;
    DELETE "stacks/{stack}/{id}/abandon" as "stacks:abandon" => changes::abandon;

    GET "stacks/{stack}/{id}/snapshots" as "stacks:list_snapshots" => snapshots::list;
    POST "stacks/{stack}/{id}/snapshots" as "stacks:snapshot" => snapshots::create;
    GET "stacks/{stack}/{id}/snapshots/{snapshot}" as "stacks:show_snapshot" => snapshots::show;
    DELETE "stacks/{stack}/{id}/snapshots/{snapshot}"
        as "stacks:delete_snapshot" => snapshots::delete;
    POST "stacks/{stack}/{id}/snapshots/{snapshot}/restore"
        as "stacks:restore_snapshot" => snapshots::restore;

    GET "stacks/{stack}/{id}/resources" as "resource:index" => resources::list;
    GET "stacks/{stack}/{id}/resources/{resource}" as "resource:show" => resources::show;
    PATCH "stacks/{stack}/{id}/resources/{resource}"
        as "resource:mark_unhealthy" => resources::mark;
    GET "stacks/{stack}/{id}/resources/{resource}/metadata"
        as "resource:metadata" => resources::metadata;
    POST "stacks/{stack}/{id}/resources/{resource}/signal"
        as "resource:signal" => resources::signal;

    GET "stacks/{stack}/{id}/events" as "events:index" => events::of_stack;
    GET "stacks/{stack}/{id}/resources/{resource}/events" as "events:index" => events::of_resource;
    GET "stacks/{stack}/{id}/resources/{resource}/events/{event}" as "events:show" => events::show;

    GET "software_configs"
        as "software_configs:index software_configs:global_index" => software::configs;
    POST "software_configs" as "software_configs:create" => software::create_config;
    GET "software_configs/{config}" as "software_configs:show" => software::config;
    DELETE "software_configs/{config}" as "software_configs:delete" => software::delete_config;
    GET "software_deployments" as "software_deployments:index" => software::deployments;
    POST "software_deployments" as "software_deployments:create" => software::create_deployment;
    GET "software_deployments/metadata/{server}"
        as "software_deployments:metadata" => software::metadata;
    GET "software_deployments/{deployment}" as "software_deployments:show" => software::deployment;
    PUT "software_deployments/{deployment}"
        as "software_deployments:update" => software::update_deployment;
    DELETE "software_deployments/{deployment}"
        as "software_deployments:delete" => software::delete_deployment;

    POST "validate" as "stacks:validate_template" => catalog::validate;
    GET "resource_types" as "stacks:list_resource_types" => catalog::resource_types;
    GET "resource_types/{type}" as "stacks:resource_schema" => catalog::resource_type;
    GET "resource_types/{type}/template"
        as "stacks:generate_template" => catalog::resource_type_template;
    GET "template_versions" as "stacks:list_template_versions" => catalog::template_versions;
    GET "template_versions/{version}/functions"
        as "stacks:list_template_functions" => catalog::template_functions;
    GET "build_info" as "build_info:build_info" => catalog::build_info;
    GET "services" as "service:index" => catalog::services;
};

/// The route for a method, and a path below a project.
pub(super) fn find(method: &Method, path: &[String]) -> Option<(&'static Route, Params)> {
    let mut routes = ROUTES.iter().filter(|route| route.methods.contains(method));
    routes.find_map(|route| Some((route, Params::of(route.pattern, path)?)))
}

/// The methods that have a route for this path.
pub(super) fn methods(path: &[String]) -> Vec<&'static str> {
    let routes = ROUTES.iter().filter(|route| Params::of(route.pattern, path).is_some());
    let mut methods: Vec<_> = routes.flat_map(|r| r.methods).map(Method::as_str).collect();
    methods.sort_unstable();
    methods.dedup();
    methods
}

/// The value of each `{name}` of a pattern.
pub(super) struct Params {
    pub(super) pattern: &'static str,
    values: Vec<(&'static str, String)>,
}

impl Params {
    fn of(pattern: &'static str, path: &[String]) -> Option<Self> {
        let (mut values, mut segments) = (Vec::new(), path.iter());
        for part in pattern.split('/') {
            let segment = segments.next()?;
            match part.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                Some(name) => values.push((name, segment.clone())),
                None if part == segment => {}
                None => return None,
            }
        }
        segments.next().is_none().then_some(Self { pattern, values })
    }

    /// Panics if the handler's route has no such name.
    pub(super) fn get(&self, name: &str) -> &str {
        let found = self.values.iter().find(|(each, _)| *each == name);
        &found.expect("a handler asks only for what its pattern names").1
    }
}

/// A request's path, decoded.
pub(super) enum Address {
    /// `/` or `/versions`.
    Versions,
    /// With an empty `path` it is the version's document, for which openstacksdk asks its whole
    /// endpoint, with no token.
    V1 {
        project: Option<String>,
        path: Vec<String>,
    },
    Guest {
        token: String,
        endpoint: String,
    },
    /// A signal to the resource with this ARN, at a URL that Heat signed.
    Signed(String),
    Unknown,
}

impl Address {
    pub(super) fn parse(path: &str) -> Result<Self, Fault> {
        let segments = path.split('/').filter(|segment| !segment.is_empty()).map(unescape);
        let segments = segments.collect::<Result<Vec<_>, _>>()?;
        let v1 = |path| Self::V1 { project: segments.get(1).cloned(), path };
        Ok(match segments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] | ["versions"] => Self::Versions,
            // An ARN ends in a path, whose slashes clients may or may not escape.
            ["v1", _, "stacks", arn, ..] if arn.starts_with("arn:") => {
                v1(vec!["stacks".to_owned(), segments[3..].join("/")])
            }
            ["v1", "signal" | "waitcondition", arn, ..] if arn.starts_with("arn:") => {
                Self::Signed(segments[2..].join("/"))
            }
            ["v1", ..] => v1(segments.iter().skip(2).cloned().collect()),
            [GUEST_PATH, token, endpoint] => {
                Self::Guest { token: token.to_owned(), endpoint: endpoint.to_owned() }
            }
            _ => Self::Unknown,
        })
    }
}

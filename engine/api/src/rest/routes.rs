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
    pub(super) serve: fn(Incoming) -> BoxFuture<'static, Answer>,
}

/// Each entry is `METHODS "pattern" => handler[, its second argument];`.
macro_rules! routes {
    ($($($method:ident)|+ $pattern:literal => $handler:expr $(, $with:expr)?;)*) => {
        &[$(Route {
            methods: &[$(Method::$method),+],
            pattern: $pattern,
            serve: |incoming| Box::pin(incoming.serve(|call| Box::pin($handler(call $(, $with)?)))),
        }),*]
    };
}

static ROUTES: &[Route] = routes! {
    GET "stacks" => stacks::list;
    POST "stacks" => changes::create;
    GET "stacks/detail" => stacks::list_detail;
    POST "stacks/preview" => changes::preview_create;

    GET "stacks/{stack}" => stacks::redirect::<Reader>;
    POST | PUT | PATCH | DELETE "stacks/{stack}" => stacks::redirect::<Member>;
    GET | POST "stacks/{stack}/resources" => stacks::redirect::<Reader>;
    GET | POST "stacks/{stack}/events" => stacks::redirect::<Reader>;
    GET | POST "stacks/{stack}/template" => stacks::redirect::<Reader>;
    GET "stacks/{stack}/actions" => stacks::redirect::<Reader>;
    POST "stacks/{stack}/actions" => stacks::redirect::<Member>;
    GET "stacks/{stack}/environment" => stacks::redirect::<Reader>;
    GET "stacks/{stack}/files" => stacks::redirect::<Reader>;

    GET "stacks/{stack}/{id}" => stacks::show;
    PUT "stacks/{stack}/{id}" => changes::update, definition::put;
    PATCH "stacks/{stack}/{id}" => changes::update, definition::patch;
    DELETE "stacks/{stack}/{id}" => changes::delete;
    PUT "stacks/{stack}/{id}/preview" => changes::preview_update, definition::put;
    PATCH "stacks/{stack}/{id}/preview" => changes::preview_update, definition::patch;
    POST "stacks/{stack}/{id}/actions" => changes::action;
    GET "stacks/{stack}/{id}/template" => stacks::template;
    GET "stacks/{stack}/{id}/environment" => stacks::environment;
    GET "stacks/{stack}/{id}/files" => stacks::files;
    GET "stacks/{stack}/{id}/outputs" => stacks::outputs;
    GET "stacks/{stack}/{id}/outputs/{output}" => stacks::output;

    GET "stacks/{stack}/{id}/export" => stacks::export;
    DELETE "stacks/{stack}/{id}/abandon" => changes::abandon;

    GET "stacks/{stack}/{id}/snapshots" => snapshots::list;
    POST "stacks/{stack}/{id}/snapshots" => snapshots::create;
    GET "stacks/{stack}/{id}/snapshots/{snapshot}" => snapshots::show;
    DELETE "stacks/{stack}/{id}/snapshots/{snapshot}" => snapshots::delete;
    POST "stacks/{stack}/{id}/snapshots/{snapshot}/restore" => snapshots::restore;

    GET "stacks/{stack}/{id}/resources" => resources::list;
    GET "stacks/{stack}/{id}/resources/{resource}" => resources::show;
    PATCH "stacks/{stack}/{id}/resources/{resource}" => resources::mark;
    GET "stacks/{stack}/{id}/resources/{resource}/metadata" => resources::metadata;
    POST "stacks/{stack}/{id}/resources/{resource}/signal" => resources::signal;

    GET "stacks/{stack}/{id}/events" => events::of_stack;
    GET "stacks/{stack}/{id}/resources/{resource}/events" => events::of_resource;
    GET "stacks/{stack}/{id}/resources/{resource}/events/{event}" => events::show;

    GET "software_configs" => software::configs;
    POST "software_configs" => software::create_config;
    GET "software_configs/{config}" => software::config;
    DELETE "software_configs/{config}" => software::delete_config;
    GET "software_deployments" => software::deployments;
    POST "software_deployments" => software::create_deployment;
    GET "software_deployments/metadata/{server}" => software::metadata;
    GET "software_deployments/{deployment}" => software::deployment;
    PUT "software_deployments/{deployment}" => software::update_deployment;
    DELETE "software_deployments/{deployment}" => software::delete_deployment;

    POST "validate" => catalog::validate;
    GET "resource_types" => catalog::resource_types;
    GET "resource_types/{type}" => catalog::resource_type;
    GET "resource_types/{type}/template" => catalog::resource_type_template;
    GET "template_versions" => catalog::template_versions;
    GET "template_versions/{version}/functions" => catalog::template_functions;
    GET "build_info" => catalog::build_info;
    GET "services" => catalog::services;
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
            ["v1", ..] => v1(segments.iter().skip(2).cloned().collect()),
            [GUEST_PATH, token, endpoint] => {
                Self::Guest { token: token.to_owned(), endpoint: endpoint.to_owned() }
            }
            _ => Self::Unknown,
        })
    }
}

//! Every route, and who may take it.
//!
//! A route cannot be written without its [`Need`]. The first route that fits the method and the
//! path wins, as in Heat: `POST stacks/preview` is a preview, while `GET stacks/preview` looks up a
//! stack of that name. A router that matches the path before the method cannot say that.

use axum::http::Method;
use futures::future::BoxFuture;

use super::{
    call::Call, catalog, changes, events, fault::Fault, listing, previews, query::unescape,
    reply::Answer, resources, snapshots, software, stacks,
};
use crate::auth::Need;

pub(super) struct Route {
    methods: &'static [Method],
    /// What follows `/v1/{project}/`.
    pub(super) pattern: &'static str,
    /// Whatever needs `Write` is also run to its end.
    pub(super) need: Need,
    pub(super) handler: fn(Call) -> BoxFuture<'static, Answer>,
}

macro_rules! routes {
    ($($need:ident $($method:ident)|+ $pattern:literal => $($handler:ident)::+ $(($with:literal))?;)*) => {
        &[$(Route {
            methods: &[$(Method::$method),+],
            pattern: $pattern,
            need: Need::$need,
            handler: |call| Box::pin($($handler)::+(call $(, $with)?)),
        }),*]
    };
}

static ROUTES: &[Route] = routes! {
    Read GET "stacks" => listing::list;
    Write POST "stacks" => changes::create;
    Read GET "stacks/detail" => listing::in_detail;
    Read POST "stacks/preview" => previews::create;

    Read GET "stacks/{stack}" => stacks::look_up("");
    Write POST | PUT | PATCH | DELETE "stacks/{stack}" => stacks::look_up("");
    Read GET | POST "stacks/{stack}/resources" => stacks::look_up("/resources");
    Read GET | POST "stacks/{stack}/events" => stacks::look_up("/events");
    Read GET | POST "stacks/{stack}/template" => stacks::look_up("/template");
    Read GET "stacks/{stack}/actions" => stacks::look_up("/actions");
    Write POST "stacks/{stack}/actions" => stacks::look_up("/actions");
    Read GET "stacks/{stack}/environment" => stacks::look_up("/environment");
    Read GET "stacks/{stack}/files" => stacks::look_up("/files");

    Read GET "stacks/{stack}/{id}" => stacks::show;
    Write PUT "stacks/{stack}/{id}" => changes::update;
    Write PATCH "stacks/{stack}/{id}" => changes::patch;
    Write DELETE "stacks/{stack}/{id}" => changes::delete;
    Write PUT "stacks/{stack}/{id}/preview" => previews::update;
    Write PATCH "stacks/{stack}/{id}/preview" => previews::patch;
    Write POST "stacks/{stack}/{id}/actions" => changes::act;
    Read GET "stacks/{stack}/{id}/template" => stacks::template;
    Read GET "stacks/{stack}/{id}/environment" => stacks::environment;
    Read GET "stacks/{stack}/{id}/files" => stacks::files;
    Read GET "stacks/{stack}/{id}/outputs" => stacks::outputs;
    Read GET "stacks/{stack}/{id}/outputs/{output}" => stacks::output;

    Read GET "stacks/{stack}/{id}/export" => stacks::export;
    Write DELETE "stacks/{stack}/{id}/abandon" => changes::abandon;

    Read GET "stacks/{stack}/{id}/snapshots" => snapshots::list;
    Write POST "stacks/{stack}/{id}/snapshots" => snapshots::create;
    Read GET "stacks/{stack}/{id}/snapshots/{snapshot}" => snapshots::show;
    Write DELETE "stacks/{stack}/{id}/snapshots/{snapshot}" => snapshots::delete;
    Write POST "stacks/{stack}/{id}/snapshots/{snapshot}/restore" => snapshots::restore;

    Read GET "stacks/{stack}/{id}/resources" => resources::list;
    Read GET "stacks/{stack}/{id}/resources/{resource}" => resources::show;
    Write PATCH "stacks/{stack}/{id}/resources/{resource}" => resources::mark;
    Read GET "stacks/{stack}/{id}/resources/{resource}/metadata" => resources::metadata;
    Write POST "stacks/{stack}/{id}/resources/{resource}/signal" => resources::signal;

    Read GET "stacks/{stack}/{id}/events" => events::of_stack;
    Read GET "stacks/{stack}/{id}/resources/{resource}/events" => events::of_resource;
    Read GET "stacks/{stack}/{id}/resources/{resource}/events/{event}" => events::show;

    Read GET "software_configs" => software::configs;
    Write POST "software_configs" => software::create_config;
    Read GET "software_configs/{config}" => software::config;
    Write DELETE "software_configs/{config}" => software::delete_config;
    Read GET "software_deployments" => software::deployments;
    Write POST "software_deployments" => software::create_deployment;
    Read GET "software_deployments/metadata/{server}" => software::metadata;
    Read GET "software_deployments/{deployment}" => software::deployment;
    Write PUT "software_deployments/{deployment}" => software::update_deployment;
    Write DELETE "software_deployments/{deployment}" => software::delete_deployment;

    Read POST "validate" => catalog::validate;
    Read GET "resource_types" => catalog::resource_types;
    Read GET "resource_types/{type}" => catalog::resource_type;
    Read GET "resource_types/{type}/template" => catalog::resource_type_template;
    Read GET "template_versions" => catalog::template_versions;
    Read GET "template_versions/{version}/functions" => catalog::template_functions;
    Read GET "build_info" => catalog::build_info;
    Admin GET "services" => catalog::services;
};

/// What stood for each `{name}` of a pattern.
pub(super) struct Names(Vec<(&'static str, String)>);

impl Names {
    /// Panics if the handler's route has no such name.
    pub(super) fn get(&self, name: &str) -> &str {
        let found = self.0.iter().find(|(each, _)| *each == name);
        &found.expect("a handler asks only for what its pattern names").1
    }
}

/// A path, as its decoded segments.
pub(super) struct Address(Vec<String>);

impl Address {
    pub(super) fn parse(path: &str) -> Result<Self, Fault> {
        let segments = path.split('/').filter(|segment| !segment.is_empty()).map(unescape);
        let mut segments = segments.collect::<Result<Vec<_>, _>>()?;
        // An ARN ends in a path, whose slashes clients may or may not escape.
        if let [_, _, stacks, arn, ..] = segments.as_slice()
            && stacks == "stacks"
            && arn.starts_with("arn:")
        {
            let arn = segments.split_off(3).join("/");
            segments.push(arn);
        }
        Ok(Self(segments))
    }

    pub(super) fn is_versions(&self) -> bool {
        self.0.is_empty() || self.0 == ["versions"]
    }

    /// The token and the door of a guest's URL.
    pub(super) fn guest(&self) -> Option<(String, String)> {
        match self.0.as_slice() {
            [guest, token, door] if guest == "guest" => Some((token.clone(), door.clone())),
            _ => None,
        }
    }

    pub(super) fn project(&self) -> Option<&str> {
        match self.0.as_slice() {
            [version, project, ..] if version == "v1" => Some(project),
            _ => None,
        }
    }

    /// `/v1`, with or without a project. With no token, openstacksdk asks its whole endpoint.
    pub(super) fn is_version(&self) -> bool {
        matches!(self.0.as_slice(), [version] | [version, _] if version == "v1")
    }

    pub(super) fn route(&self, method: &Method) -> Option<(&'static Route, Names)> {
        let mut routes = ROUTES.iter().filter(|route| route.methods.contains(method));
        routes.find_map(|route| Some((route, self.fit(route.pattern)?)))
    }

    /// The methods that have a route here.
    pub(super) fn methods(&self) -> Vec<&'static str> {
        let routes = ROUTES.iter().filter(|route| self.fit(route.pattern).is_some());
        let mut methods: Vec<_> = routes.flat_map(|r| r.methods).map(Method::as_str).collect();
        methods.sort_unstable();
        methods.dedup();
        methods
    }

    fn fit(&self, pattern: &'static str) -> Option<Names> {
        let mut names = vec![("project", self.project()?.to_owned())];
        let mut segments = self.0.iter().skip(2);
        for part in pattern.split('/') {
            let segment = segments.next()?;
            match part.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                Some(name) => names.push((name, segment.clone())),
                None if part == segment => {}
                None => return None,
            }
        }
        segments.next().is_none().then_some(Names(names))
    }
}

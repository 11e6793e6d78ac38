//! What a test of one type is told.
//!
//! In any text of a row, `<NAME>` is the physical id of the given resource with that name, `<id>` is
//! that of the resource under test, `<unique>` is a name that no other test uses, and `<auth_url>` is
//! Keystone's URL.

use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Row {
    pub(super) kind: &'static str,
    pub(super) given: Value,
    /// The properties of the create and of the update, each with what the cloud must then show.
    pub(super) phases: Vec<(Value, Value)>,
    /// The service and the path to look at.
    pub(super) look: (&'static str, &'static str),
    /// What that shows after the delete. Null stands for a 404.
    pub(super) deleted: Value,
    pub(super) brings: &'static [&'static str],
    /// The kinds of object that it brings, and that outlive it by design.
    pub(super) leaves: &'static [&'static str],
    /// The kinds of given object that it deletes and makes again.
    pub(super) moves: &'static [&'static str],
    pub(super) replaces: bool,
    /// Whether it needs an administrator, though its type does not say so.
    pub(super) is_for_administrators: bool,
    /// The objects that no type makes: each a name, a path in the row's service, and a body.
    pub(super) posted: Vec<(&'static str, &'static str, Value)>,
    /// The path of an object that can carry no marker.
    pub(super) unmarked: Option<&'static str>,
}

impl Row {
    pub(super) fn new(kind: &'static str, service: &'static str, path: &'static str) -> Self {
        Self { kind, look: (service, path), given: json!({}), ..Self::default() }
    }

    /// Adds a resource that must exist first. Its properties may use `get_resource`.
    pub(super) fn given(mut self, name: &str, kind: &str, properties: Value) -> Self {
        let family = if kind.starts_with("AWS::") { "" } else { "OS::" };
        self.given[name] = json!({"type": format!("{family}{kind}"), "properties": properties});
        self
    }

    /// Adds an object of the row's service that is made by a POST to this path, and has a `uuid`.
    pub(super) fn given_posted(
        mut self,
        name: &'static str,
        path: &'static str,
        body: Value,
    ) -> Self {
        self.posted.push((name, path, body));
        self
    }

    pub(super) fn for_administrators(self) -> Self {
        Self { is_for_administrators: true, ..self }
    }

    /// Adds `net`, with `subnet` (10.9.0.0/24) on it.
    pub(super) fn given_subnet(self) -> Self {
        let subnet = json!({"network": {"get_resource": "net"}, "cidr": "10.9.0.0/24"});
        self.given("net", "Neutron::Net", json!({})).given("subnet", "Neutron::Subnet", subnet)
    }

    /// Adds a port on `net`.
    pub(super) fn given_port(self, name: &str) -> Self {
        self.given(name, "Neutron::Port", json!({"network": {"get_resource": "net"}}))
    }

    /// Adds `router`, which joins `subnet` to the public network.
    pub(super) fn given_router(self) -> Self {
        let router = json!({"external_gateway_info": {"network": "public"}});
        let ends =
            json!({"router": {"get_resource": "router"}, "subnet": {"get_resource": "subnet"}});
        self.given("router", "Neutron::Router", router).given(
            "joint",
            "Neutron::RouterInterface",
            ends,
        )
    }

    /// The properties of the create, and a part of what the cloud shows after it. Lists must be
    /// whole, in any order.
    pub(super) fn create(mut self, properties: Value, shows: Value) -> Self {
        self.phases.push((properties, shows));
        self
    }

    /// The properties that an update changes, or with null removes, and what the cloud then shows.
    /// The object must stay the same one, unless the row [`Self::replaces`].
    pub(super) fn update(mut self, changes: Value, shows: Value) -> Self {
        let mut properties = self.phases.last().unwrap().0.as_object().unwrap().clone();
        properties.extend(changes.as_object().unwrap().clone());
        properties.retain(|_, value| !value.is_null());
        self.phases.push((properties.into(), shows));
        self
    }

    pub(super) fn leaves(self, kinds: &'static [&'static str]) -> Self {
        Self { brings: kinds, leaves: kinds, ..self }
    }

    pub(super) fn moves(self, kinds: &'static [&'static str]) -> Self {
        Self { moves: kinds, ..self }
    }

    pub(super) fn replaces(self) -> Self {
        Self { replaces: true, ..self }
    }

    /// The object carries no marker. After a lost reply to its create, the stack must refuse to
    /// delete it, and go once the user has deleted it at this path.
    pub(super) fn unmarked(self, path: &'static str) -> Self {
        Self { unmarked: Some(path), ..self }
    }

    /// What the cloud shows after the delete, where the path is not the object's own.
    pub(super) fn deleted(self, shows: Value) -> Self {
        Self { deleted: shows, ..self }
    }

    /// The kinds of object that come with it although no stack lists them, such as a server's
    /// ports. A fault must leave as many of them as a plain run does.
    pub(super) fn brings(self, kinds: &'static [&'static str]) -> Self {
        Self { brings: kinds, ..self }
    }
}

/// Whether `whole` has all that `part` has.
pub(super) fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(part)) => {
            part.iter().all(|(key, part)| includes(&whole[key], part))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len()
                && part.iter().all(|part| whole.iter().any(|whole| includes(whole, part)))
        }
        _ => whole == part,
    }
}

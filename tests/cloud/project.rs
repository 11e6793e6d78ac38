//! A new project on minicloud, seen through the cloud's own API.
//!
//! Each test has a project to itself, so whatever is in it was made by that test's stack.

use std::collections::BTreeMap;

use reqwest::{Client, Method, Url};
use serde_json::{Value, json};

const PASSWORD: &str = "minicloud";

/// Each kind of object that a stack may hold, with its service and the path of its list.
const KINDS: [(&str, &str, &str); 6] = [
    ("servers", "compute", "servers/detail"),
    ("floatingips", "network", "v2.0/floatingips"),
    ("ports", "network", "v2.0/ports"),
    ("routers", "network", "v2.0/routers"),
    ("subnets", "network", "v2.0/subnets"),
    ("networks", "network", "v2.0/networks"),
];

pub(crate) struct Project {
    pub(crate) auth_url: Url,
    /// The name of the project, and of its user.
    pub(crate) name: String,
    pub(crate) id: String,
    pub(crate) user_id: String,
    admin: Session,
    pub(crate) member: Session,
}

impl Project {
    pub(crate) async fn create() -> Self {
        let auth_url =
            std::env::var("MINICLOUD_AUTH_URL").expect("there is no cloud; use tests/cloud/run");
        let auth_url = Url::parse(&auth_url).unwrap();
        assert_eq!(auth_url.host_str(), Some("127.0.0.1"), "these tests are for minicloud only");
        let admin = Session::open(&auth_url, "admin").await;
        let name = format!("test-{}", uuid::Uuid::new_v4().simple());
        let make = async |kind: &str, fields| {
            let made = admin
                .call(Method::POST, "identity", &format!("{kind}s"), json!({kind: fields}))
                .await;
            text(&made[kind]["id"])
        };
        let id = make("project", json!({"name": name})).await;
        let user_id = make("user", json!({"name": name, "password": PASSWORD})).await;
        let role = text(&admin.get("identity", "roles?name=member").await["roles"][0]["id"]);
        admin
            .call(
                Method::PUT,
                "identity",
                &format!("projects/{id}/users/{user_id}/roles/{role}"),
                Value::Null,
            )
            .await;
        let member = Session::open(&auth_url, &name).await;
        Self { auth_url, name, id, user_id, admin, member }
    }

    /// The variables that log in to it.
    pub(crate) fn variables(&self) -> BTreeMap<&'static str, String> {
        BTreeMap::from([
            ("OS_AUTH_URL", self.auth_url.to_string()),
            ("OS_USERNAME", self.name.clone()),
            ("OS_PASSWORD", PASSWORD.to_owned()),
            ("OS_PROJECT_NAME", self.name.clone()),
        ])
    }

    /// Its objects of one of the [`KINDS`].
    pub(crate) async fn list(&self, kind: &str) -> Vec<Value> {
        let (_, service, path) = KINDS.into_iter().find(|(name, ..)| *name == kind).unwrap();
        let mut objects = self.member.get(service, path).await[kind].as_array().unwrap().clone();
        // A router's gateway port and the public network are the cloud's.
        objects.retain(|object| {
            object["tenant_id"] == self.id && object["device_owner"] != "network:router_gateway"
        });
        objects
    }

    /// Its only object of a kind.
    pub(crate) async fn only(&self, kind: &str) -> Value {
        let [object] =
            self.list(kind).await.try_into().unwrap_or_else(|all| panic!("{kind}: {all:#?}"));
        object
    }

    /// How many objects it has of each kind that it has any of.
    pub(crate) async fn census(&self) -> Value {
        let mut counts = json!({});
        for (kind, ..) in KINDS {
            match self.list(kind).await.len() {
                0 => {}
                count => counts[kind] = count.into(),
            }
        }
        counts
    }

    /// Removes the project, which must be empty. One whose test failed stays, to be looked at.
    pub(crate) async fn remove(self) {
        assert_eq!(self.census().await, json!({}), "objects are left in {}", self.name);
        let groups = self
            .admin
            .get("network", &format!("v2.0/security-groups?project_id={}", self.id))
            .await;
        for group in groups["security_groups"].as_array().unwrap() {
            let path = format!("v2.0/security-groups/{}", text(&group["id"]));
            self.admin.call(Method::DELETE, "network", &path, Value::Null).await;
        }
        for path in [format!("users/{}", self.user_id), format!("projects/{}", self.id)] {
            self.admin.call(Method::DELETE, "identity", &path, Value::Null).await;
        }
    }
}

pub(crate) struct Session {
    client: Client,
    pub(crate) token: String,
    /// By type of service.
    pub(crate) endpoints: BTreeMap<String, String>,
}

impl Session {
    async fn open(auth_url: &Url, name: &str) -> Self {
        let client = client();
        let domain = json!({"id": "default"});
        let user = json!({"name": name, "domain": domain, "password": PASSWORD});
        let login = json!({"auth": {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": name, "domain": domain}},
        }});
        let reply = client.post(format!("{auth_url}/auth/tokens")).json(&login).send().await;
        let reply =
            reply.and_then(|reply| reply.error_for_status()).expect("cannot log in to minicloud");
        let token = reply.headers()["x-subject-token"].to_str().unwrap().to_owned();
        let body: Value = reply.json().await.unwrap();
        let catalog = body["token"]["catalog"].as_array().unwrap().iter();
        let endpoints = catalog
            .map(|entry| (text(&entry["type"]), text(&entry["endpoints"][0]["url"])))
            .collect();
        Self { client, token, endpoints }
    }

    pub(crate) async fn get(&self, service: &str, path: &str) -> Value {
        self.call(Method::GET, service, path, Value::Null).await
    }

    pub(crate) async fn call(
        &self,
        method: Method,
        service: &str,
        path: &str,
        body: Value,
    ) -> Value {
        let request = self
            .client
            .request(method, format!("{}/{path}", self.endpoints[service]))
            .header("X-Auth-Token", &self.token)
            .header("OpenStack-API-Version", "compute 2.52");
        let reply =
            if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        let (status, body) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{path}: {status}: {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }
}

pub(crate) fn client() -> Client {
    Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap()
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

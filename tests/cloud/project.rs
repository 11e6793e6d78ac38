//! A new project on minicloud, seen through the cloud's own API.
//!
//! Each test has a project to itself, so whatever is in it was made by that test's stack.

use std::collections::BTreeMap;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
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

/// The whole environment of a process.
pub(crate) type Variables = BTreeMap<&'static str, String>;

pub(crate) struct Project {
    pub(crate) auth_url: Url,
    /// The name of the project, and of its user.
    pub(crate) name: String,
    pub(crate) id: String,
    pub(crate) user_id: String,
    /// The ids of its other users.
    guests: Vec<String>,
    pub(crate) admin: Session,
    pub(crate) member: Session,
}

impl Project {
    pub(crate) async fn create() -> Self {
        let auth_url =
            std::env::var("MINICLOUD_AUTH_URL").expect("there is no cloud; use tests/cloud/run");
        let auth_url = Url::parse(&auth_url).unwrap();
        assert_eq!(auth_url.host_str(), Some("127.0.0.1"), "these tests are for minicloud only");
        let admin = Session::open(&auth_url, "admin", "admin").await;
        let name = format!("test-{}", uuid::Uuid::new_v4().simple());
        let project = json!({"project": {"name": name}});
        let id =
            text(&admin.call(Method::POST, "identity", "projects", project).await["project"]["id"]);
        admin.enrol(&name, &id, "member").await;
        let member = Session::open(&auth_url, &name, &name).await;
        let (user_id, guests) = (member.user_id.clone(), Vec::new());
        Self { auth_url, name, id, user_id, guests, admin, member }
    }

    /// Logs in a new user who has this role in the project.
    pub(crate) async fn add_user(&mut self, role: &str) -> Session {
        let name = format!("{}-{}", self.name, self.guests.len());
        self.guests.push(self.admin.enrol(&name, &self.id, role).await);
        Session::open(&self.auth_url, &name, &self.name).await
    }

    /// Gives the project's own user another role.
    pub(crate) async fn grant(&self, role: &str) {
        let path = self.admin.assignment(&self.user_id, &self.id, role).await;
        self.admin.call(Method::PUT, "identity", &path, Value::Null).await;
    }

    /// Takes a user's role away.
    pub(crate) async fn expel(&self, user: &Session, role: &str) {
        let path = self.admin.assignment(&user.user_id, &self.id, role).await;
        self.admin.call(Method::DELETE, "identity", &path, Value::Null).await;
    }

    /// The id and the trustor of each trust for the project.
    pub(crate) async fn trusts(&self) -> Vec<(String, String)> {
        let all = self.admin.get("identity", "OS-TRUST/trusts").await;
        let ours =
            all["trusts"].as_array().unwrap().iter().filter(|it| it["project_id"] == self.id);
        ours.map(|trust| (text(&trust["id"]), text(&trust["trustor_user_id"]))).collect()
    }

    /// The variables that log in to it.
    pub(crate) fn variables(&self) -> Variables {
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

    /// One of Neutron's objects, such as a `port`.
    pub(crate) async fn show(&self, kind: &str, id: &Value) -> Value {
        let path = format!("v2.0/{}s/{}", kind.replace('_', "-"), text(id));
        self.member.get("network", &path).await[kind].take()
    }

    pub(crate) async fn server(&self, id: &Value) -> Value {
        self.member.get("compute", &format!("servers/{}", text(id))).await["server"].take()
    }

    pub(crate) async fn volumes(&self) -> Vec<Value> {
        self.member.get("block-storage", "volumes/detail").await["volumes"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Asks for one of a server's actions as an administrator, and waits for it to end in this status.
    pub(crate) async fn act(&self, id: &Value, action: Value, status: &str) {
        self.admin
            .call(Method::POST, "compute", &format!("servers/{}/action", text(id)), action)
            .await;
        crate::service::until(async || {
            let server = self.server(id).await;
            server["status"] == status && server["OS-EXT-STS:task_state"].is_null()
        })
        .await;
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
        let users = self.guests.iter().chain([&self.user_id]).map(|id| format!("users/{id}"));
        for path in users.chain([format!("projects/{}", self.id)]) {
            self.admin.call(Method::DELETE, "identity", &path, Value::Null).await;
        }
    }
}

pub(crate) struct Session {
    client: Client,
    pub(crate) token: String,
    pub(crate) user_id: String,
    pub(crate) user_name: String,
    /// By type of service.
    pub(crate) endpoints: BTreeMap<String, String>,
}

impl Session {
    pub(crate) async fn open(auth_url: &Url, name: &str, project: &str) -> Self {
        let project = json!({"name": project, "domain": {"id": "default"}});
        Self::log_in(auth_url, json!({"identity": password(name), "scope": {"project": project}}))
            .await
    }

    pub(crate) async fn log_in(auth_url: &Url, auth: Value) -> Self {
        let (client, login) = (client(), json!({"auth": auth}));
        let reply = client.post(format!("{auth_url}/auth/tokens")).json(&login).send().await;
        let reply =
            reply.and_then(|reply| reply.error_for_status()).expect("cannot log in to minicloud");
        let token = reply.headers()["x-subject-token"].to_str().unwrap().to_owned();
        let body: Value = reply.json().await.unwrap();
        let catalog = body["token"]["catalog"].as_array().into_iter().flatten();
        let endpoints = catalog
            .filter_map(|entry| {
                Some((text(&entry["type"]), entry["endpoints"][0]["url"].as_str()?.to_owned()))
            })
            .collect();
        let user = &body["token"]["user"];
        Self {
            client,
            token,
            user_id: text(&user["id"]),
            user_name: text(&user["name"]),
            endpoints,
        }
    }

    /// Makes a user with a role in a project, and answers with its id.
    async fn enrol(&self, name: &str, project: &str, role: &str) -> String {
        let user = json!({"user": {"name": name, "password": PASSWORD}});
        let id = text(&self.call(Method::POST, "identity", "users", user).await["user"]["id"]);
        let path = self.assignment(&id, project, role).await;
        self.call(Method::PUT, "identity", &path, Value::Null).await;
        id
    }

    async fn assignment(&self, user: &str, project: &str, role: &str) -> String {
        let role =
            text(&self.get("identity", &format!("roles?name={role}")).await["roles"][0]["id"]);
        format!("projects/{project}/users/{user}/roles/{role}")
    }

    /// Ends this session's token, and no other.
    pub(crate) async fn revoke(&self) {
        let request = self.client.delete(format!("{}/auth/tokens", self.endpoints["identity"]));
        let request =
            request.header("X-Auth-Token", &self.token).header("X-Subject-Token", &self.token);
        request.send().await.unwrap().error_for_status().unwrap();
    }

    pub(crate) async fn get(&self, service: &str, path: &str) -> Value {
        self.call(Method::GET, service, path, Value::Null).await
    }

    /// Null for a 404.
    pub(crate) async fn get_if_present(&self, service: &str, path: &str) -> Value {
        let reply = self.request(Method::GET, service, path).send().await.unwrap();
        match reply.status() {
            StatusCode::NOT_FOUND => Value::Null,
            // Swift says what it has to in headers.
            _ if service == "object-store" => {
                let text = |(name, it): (&HeaderName, &HeaderValue)| {
                    (name.to_string(), json!(it.to_str().unwrap()))
                };
                reply.error_for_status().unwrap().headers().iter().map(text).collect()
            }
            _ => reply.error_for_status().unwrap().json().await.unwrap(),
        }
    }

    /// Makes an image, and answers with its id.
    pub(crate) async fn upload_image(&self, name: &str) -> String {
        let image = json!({"name": name, "disk_format": "raw", "container_format": "bare"});
        let id = text(&self.call(Method::POST, "image", "v2/images", image).await["id"]);
        let upload = self.request(Method::PUT, "image", &format!("v2/images/{id}/file"));
        let upload = upload.header("Content-Type", "application/octet-stream").body(vec![0; 1024]);
        upload.send().await.unwrap().error_for_status().unwrap();
        id
    }

    pub(crate) async fn rename_image(&self, id: &str, name: &str) {
        let patch = json!([{"op": "replace", "path": "/name", "value": name}]).to_string();
        let request = self.request(Method::PATCH, "image", &format!("v2/images/{id}")).body(patch);
        let request =
            request.header("Content-Type", "application/openstack-images-v2.1-json-patch");
        request.send().await.unwrap().error_for_status().unwrap();
    }

    /// The path may be a whole URL of the service's, as Barbican's ids are.
    pub(crate) fn request(&self, method: Method, service: &str, path: &str) -> RequestBuilder {
        let root = self
            .endpoints
            .get(service)
            .unwrap_or_else(|| panic!("{service} does not run; use tests/cloud/run"));
        self.client
            .request(
                method,
                format!("{root}/{}", path.trim_start_matches(root).trim_start_matches('/')),
            )
            .header("X-Auth-Token", &self.token)
            .header("Accept", "application/json")
            .header("X-OpenStack-Manila-API-Version", "2.50")
            .header("X-OpenStack-Ironic-API-Version", "1.53")
            .header("Client-ID", "7e570000-0000-4000-8000-000000000000")
            .header("X-OpenStack-Nova-API-Version", "2.52")
    }

    pub(crate) async fn call(
        &self,
        method: Method,
        service: &str,
        path: &str,
        body: Value,
    ) -> Value {
        let request = self.request(method, service, path);
        let reply =
            if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        let (status, body) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{path}: {status}: {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }
}

/// A user's proof of identity.
pub(crate) fn password(name: &str) -> Value {
    let user = json!({"name": name, "domain": {"id": "default"}, "password": PASSWORD});
    json!({"methods": ["password"], "password": {"user": user}})
}

pub(crate) fn client() -> Client {
    Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap()
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

//! `settle serve --auth keystone` and its workers, as real processes with a service user of their
//! own. The catalog is left alone, so any number of them can share a cloud.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use reqwest::{Client, Method, StatusCode, redirect};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::project::{Project, Session, Variables, text};

const WORKER: &str = "worker --lease 5s";
/// Only a test that has failed waits this long.
const WAIT_LIMIT: Duration = Duration::from_secs(180);

pub(crate) async fn patiently<T>(future: impl Future<Output = T>) -> T {
    timeout(WAIT_LIMIT, future).await.expect("an end to the wait")
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    patiently(async {
        while !condition().await {
            sleep(Duration::from_millis(100)).await;
        }
    })
    .await;
}

pub(crate) struct Service {
    pub(crate) url: String,
    /// The service user's login.
    pub(crate) variables: Variables,
    /// The service user's project.
    pub(crate) home: Project,
    client: Client,
    server: Child,
    folder: TempDir,
}

impl Service {
    /// Starts a server with no worker, whose user has this role.
    pub(crate) async fn start(role: &str) -> Self {
        Self::start_with(role, Variables::new()).await
    }

    /// The same, with more variables for it and its workers.
    pub(crate) async fn start_with(role: &str, mut variables: Variables) -> Self {
        let (mut home, folder) = (Project::create().await, TempDir::new().unwrap());
        variables.extend(home.variables());
        variables.insert("OS_USERNAME", home.add_user(role).await.user_name);
        let (server, url) = spawn(&folder, "serve --auth keystone --no-worker", &variables).await;
        let client = Client::builder().no_proxy().redirect(redirect::Policy::none());
        Self { url, variables, home, client: client.build().unwrap(), server, folder }
    }

    /// Starts a worker, and answers with its URL too.
    pub(crate) async fn worker(&self) -> (Child, String) {
        spawn(&self.folder, WORKER, &self.variables).await
    }

    pub(crate) async fn worker_with(&self, variables: &Variables) -> Child {
        spawn(&self.folder, WORKER, variables).await.0
    }

    /// Calls a path under `/v1/`. The text of the reply begins with its `Location`, if it has one.
    pub(crate) async fn send(
        &self,
        token: Option<&str>,
        method: Method,
        path: &str,
        body: &Value,
    ) -> (StatusCode, String) {
        let mut request = self.client.request(method, format!("{}/v1/{path}", self.url));
        if let Some(token) = token {
            request = request.header("X-Auth-Token", token);
        }
        let reply = if body.is_null() { request } else { request.json(body) }.send().await.unwrap();
        let (status, headers) = (reply.status(), reply.headers());
        assert_eq!(status == StatusCode::UNAUTHORIZED, headers.contains_key("www-authenticate"));
        let place = headers.get("location").filter(|_| status.is_redirection());
        let place = place.map_or("", |place| place.to_str().unwrap()).to_owned();
        (status, place + &reply.text().await.unwrap())
    }

    /// A call that must succeed.
    pub(crate) async fn call(
        &self,
        who: &Session,
        method: Method,
        path: &str,
        body: Value,
    ) -> Value {
        let (status, body) = self.send(Some(&who.token), method, path, &body).await;
        assert!(status.is_success(), "{path}: {status}: {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }

    pub(crate) async fn get(&self, who: &Session, path: &str) -> Value {
        self.call(who, Method::GET, path, Value::Null).await
    }

    /// Begins to create a stack, and answers with its path.
    pub(crate) async fn create(
        &self,
        who: &Session,
        project: &Project,
        name: &str,
        template: Value,
    ) -> String {
        let stacks = format!("{}/stacks", project.id);
        let body = json!({"stack_name": name, "template": template});
        let made = self.call(who, Method::POST, &stacks, body).await;
        format!("{stacks}/{name}/{}", text(&made["stack"]["id"]))
    }

    pub(crate) async fn update(&self, who: &Session, stack: &str, template: Value) {
        self.call(who, Method::PUT, stack, json!({"template": template})).await;
    }

    /// Deletes a stack, and waits for that.
    pub(crate) async fn delete(&self, who: &Session, stack: &str) {
        self.call(who, Method::DELETE, stack, Value::Null).await;
        self.settles(who, stack, "DELETE_COMPLETE").await;
    }

    /// Waits until a stack settles, which must be in this state, and answers with the reason.
    pub(crate) async fn settles(&self, who: &Session, stack: &str, state: &str) -> String {
        let (path, mut shown) = (format!("{stack}?resolve_outputs=false"), Value::Null);
        until(async || {
            shown = self.get(who, &path).await["stack"].take();
            !text(&shown["stack_status"]).ends_with("IN_PROGRESS")
        })
        .await;
        assert_eq!(shown["stack_status"], state, "{shown:#}");
        text(&shown["stack_status_reason"])
    }

    /// Checks that no log holds a secret, and that nothing was made in the service's own project.
    pub(crate) async fn stop(mut self) {
        self.server.kill().await.unwrap();
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        assert!(log.contains("DEBUG"), "{log}");
        // Every Fernet token begins so.
        for secret in ["gAAAAA", &self.variables["OS_PASSWORD"]] {
            assert_eq!(log.lines().find(|line| line.contains(secret)), None);
        }
        self.home.remove().await;
    }
}

pub(crate) async fn spawn(folder: &TempDir, words: &str, variables: &Variables) -> (Child, String) {
    let log = folder.path().join("log");
    let mut child = Command::new(env!("CARGO_BIN_EXE_settle"))
        .args(words.split(' '))
        .args(["--listen=127.0.0.1:0", "--log-level=debug"])
        .args(["--database=sqlite://settle.db", "--key-file=key"])
        .current_dir(folder)
        .env_clear()
        .env("HOME", folder.path())
        .envs(variables)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(File::options().create(true).append(true).open(&log).unwrap())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let line = patiently(lines.next_line()).await.unwrap();
    let line = line.unwrap_or_else(|| panic!("{}", fs::read_to_string(&log).unwrap()));
    (child, line.strip_prefix("listening on ").unwrap().to_owned())
}

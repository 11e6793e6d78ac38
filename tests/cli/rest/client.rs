//! A server, and a client of it that follows no redirect.

use reqwest::{Client, Method, RequestBuilder, header::HeaderMap, redirect::Policy};
use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, Server, patiently, until},
    templates::CHAIN,
};

pub(super) struct Rest {
    pub(super) server: Server,
    pub(super) sandbox: Sandbox,
    client: Client,
}

impl Rest {
    /// Starts `settle serve` with these flags.
    pub(super) async fn start(flags: &str) -> Self {
        let sandbox = Sandbox::new().await;
        let server = sandbox.serve(&format!("serve {flags}")).await;
        // With no roots to trust, it does not spend its time loading the system's.
        let client = Client::builder().redirect(Policy::none()).no_proxy().tls_certs_only([]);
        Self { server, sandbox, client: client.build().unwrap() }
    }

    /// A whole URL, a path from the root, or else one within the project `demo`.
    pub(super) fn url(&self, path: &str) -> String {
        match path {
            _ if path.starts_with(&self.server.url) => path.to_owned(),
            _ if path.starts_with('/') => format!("{}{path}", self.server.url),
            _ => format!("{}/v1/demo/{path}", self.server.url),
        }
    }

    pub(super) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse::<Method>().unwrap(), self.url(path))
    }

    pub(super) async fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.request(method, path);
        Reply::to(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub(super) async fn get(&self, path: &str) -> Reply {
        self.call("GET", path, Value::Null).await
    }

    /// The body of a GET that succeeds.
    pub(super) async fn read(&self, path: &str) -> Value {
        self.get(path).await.is(200).body
    }

    /// Begins a create, of `CHAIN` unless the body says otherwise. Gives the stack's address.
    pub(super) async fn begin(&self, name: &str, mut body: Value) -> String {
        body["stack_name"] = name.into();
        if body["template"].is_null() && body["template_url"].is_null() {
            body["template"] = CHAIN.into();
        }
        self.call("POST", "stacks", body).await.is(201).header("location").to_owned()
    }

    pub(super) async fn create(&self, name: &str, body: Value) -> String {
        let stack = self.begin(name, body).await;
        self.settles(&stack, "CREATE_COMPLETE").await;
        stack
    }

    /// Updates with PUT or PATCH, and gives the stack as that leaves it.
    pub(super) async fn update(&self, method: &str, stack: &str, body: Value) -> Value {
        self.call(method, stack, body).await.is(202);
        self.settles(stack, "UPDATE_COMPLETE").await
    }

    /// Waits for the end of a stack's operation, and gives the stack.
    pub(super) async fn settles(&self, stack: &str, status: &str) -> Value {
        let mut shown = json!(null);
        until(async || {
            shown = self.read(stack).await["stack"].take();
            !shown["stack_status"].as_str().unwrap().ends_with("IN_PROGRESS")
        })
        .await;
        assert_eq!(shown["stack_status"], status, "{shown:#}");
        shown
    }
}

#[derive(Debug)]
pub(super) struct Reply {
    pub(super) status: u16,
    headers: HeaderMap,
    pub(super) body: Value,
}

impl Reply {
    /// Sends a request, and checks what holds for every answer.
    pub(super) async fn to(request: RequestBuilder) -> Self {
        let response = patiently(request.send()).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await.unwrap();
        let mut reply = Self { status, headers, body: Value::Null };
        assert!(reply.header("x-openstack-request-id").starts_with("req-"));
        if !bytes.is_empty() {
            assert_eq!(reply.header("content-type"), "application/json");
            reply.body = serde_json::from_slice(&bytes).unwrap();
        }
        reply
    }

    #[track_caller]
    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name}: {self:#?}")).to_str().unwrap()
    }

    #[track_caller]
    pub(super) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// It is an error in Heat's shape, whose message holds these words.
    #[track_caller]
    pub(super) fn fails(self, status: u16, kind: &str, words: &str) -> Self {
        let (body, error) = (&self.body, &self.body["error"]);
        assert_eq!((&body["code"], &error["type"]), (&json!(status), &json!(kind)), "{body:#}");
        assert_eq!(keys(body), ["code", "title", "explanation", "error"]);
        assert_eq!(keys(error), ["type", "message", "traceback"]);
        assert!(error["message"].as_str().unwrap().contains(words), "no {words:?} in {body:#}");
        self.is(status)
    }
}

pub(super) fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

/// One text from each object of a list.
pub(super) fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

pub(super) fn link<'a>(object: &'a Value, relation: &str) -> Option<&'a str> {
    object["links"].as_array()?.iter().find(|link| link["rel"] == relation)?["href"].as_str()
}

/// The id at the end of a stack's address.
pub(super) fn id(stack: &str) -> &str {
    stack.rsplit('/').next().unwrap()
}

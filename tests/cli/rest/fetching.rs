//! What the server fetches, and what it does not.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect},
};
use serde_json::json;
use tokio::net::TcpListener;

use super::client::Rest;
use crate::templates::CHAIN;

/// A web server of templates, which notes what it is asked for.
struct Site {
    url: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Site {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = Self { url: url.clone(), asked: Arc::default() };
        let asked = site.asked.clone();
        let router = Router::new().fallback(async move |uri: Uri| {
            asked.lock().unwrap().push(uri.path().to_owned());
            match uri.path() {
                "/open/outer.yaml" => holding(&format!("{url}/open/chain.yaml")).into_response(),
                "/open/env.yaml" => "parameter_defaults: {word: far}".into_response(),
                "/open/moved" => Redirect::temporary("/open/outer.yaml").into_response(),
                "/open/away" => Redirect::temporary("/closed/chain.yaml").into_response(),
                "/open/loop" => Redirect::temporary("/open/loop").into_response(),
                "/open/huge" => vec![b' '; (16 << 20) + 1].into_response(),
                "/open/gone" => StatusCode::NOT_FOUND.into_response(),
                _ => CHAIN.into_response(),
            }
        });
        tokio::spawn(async { axum::serve(listener, router).await });
        site
    }

    fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}

fn holding(child: &str) -> String {
    let template = json!({
        "heat_template_version": "2021-04-16",
        "resources": {"child": {"type": child}},
        "outputs": {"word": {"value": {"get_attr": ["child", "word"]}}},
    });
    template.to_string()
}

#[tokio::test]
async fn nothing_is_fetched_by_default_and_a_file_url_is_only_a_key() {
    let (site, rest) = (Site::start().await, Rest::start("").await);
    let file = format!("file://{}", rest.sandbox.path("chain.yaml").display());
    for url in [&format!("{}/open/chain.yaml", site.url), &file] {
        for body in [json!({"template_url": url}), json!({"template": holding(url)})] {
            rest.call("POST", "validate", body).await.fails(400, "StackValidationFailed", "chain");
        }
    }
    assert_eq!(site.asked(), [""; 0]);
    rest.create("web", json!({"template_url": file, "files": {&file: CHAIN}})).await;
}

#[tokio::test]
async fn only_what_lies_under_a_listed_prefix_is_fetched() {
    let site = Site::start().await;
    let rest = Rest::start(&format!("--allow-fetch {}/open/", site.url)).await;
    let at = |path: &str| format!("{}{path}", site.url);
    let body =
        json!({"template_url": at("/open/moved"), "environment_files": [at("/open/env.yaml")]});
    let stack = rest.create("web", body).await;
    assert_eq!(rest.read(&stack).await["stack"]["outputs"][0]["output_value"], "far");

    for (path, words) in [
        ("/closed/chain.yaml", "not allowed"),
        ("/opener/chain.yaml", "not allowed"),
        ("/open/../closed/chain.yaml", "not allowed"),
        ("/open/away", "may not be fetched"),
        ("/open/loop", "too often"),
        ("/open/huge", "16 MiB"),
        ("/open/gone", "404"),
    ] {
        let reply = rest.call("POST", "validate", json!({"template_url": at(path)})).await;
        reply.fails(400, "StackValidationFailed", words);
    }
    let nested = json!({"template": holding(&at("/closed/chain.yaml"))});
    rest.call("POST", "validate", nested).await.is(400);
    assert!(site.asked().iter().all(|path| path.starts_with("/open/")), "{:?}", site.asked());
}

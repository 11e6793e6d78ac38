//! A server without authentication, and what a browser may send it for a web page.

use serde_json::json;
use settle_proto::v1::{ListStacksRequest, orchestration_client::OrchestrationClient};
use tonic::{Code, Request, transport::Channel};

use super::client::{Reply, Rest};

async fn create(rest: &Rest, name: &str, headers: &[(&str, &str)]) -> Reply {
    let body = json!({"stack_name": name, "template": {"heat_template_version": "2021-04-16"}});
    let request = rest.request("POST", "stacks").body(body.to_string());
    Reply::to(headers.iter().fold(request, |request, (key, value)| request.header(*key, *value)))
        .await
}

#[tokio::test]
async fn a_page_of_another_site_and_a_foreign_host_are_refused() {
    let rest = Rest::start("").await;
    for (header, words) in [
        (("origin", "https://page.test"), "web page"),
        (("origin", "null"), "web page"),
        (("origin", "http://127.0.0.1:1"), "web page"),
        (("sec-fetch-site", "cross-site"), "web page"),
        (("sec-fetch-site", "same-site"), "web page"),
        (("host", "page.test:8004"), "--allow-host"),
        (("host", "localhost.page.test"), "--allow-host"),
        (("host", "192.0.2.1"), "--allow-host"),
        (("host", "page.test@localhost"), "not valid"),
    ] {
        let headers = [header, ("content-type", "text/plain"), ("x-forwarded-host", "localhost")];
        create(&rest, "unasked", &headers).await.fails(403, "Forbidden", words);
        Reply::to(rest.request("GET", "stacks").header(header.0, header.1)).await.is(403);
    }
    assert_eq!(rest.read("stacks").await["stacks"], json!([]));
}

#[tokio::test]
async fn its_own_names_probes_and_guests_are_answered() {
    let names = "--allow-host Given.test --public-url https://public.test/heat \
                 --advertise http://advertised.test:1 --no-worker";
    let rest = Rest::start(names).await;
    let hosts =
        ["localhost:1", "LOCALHOST.", "[::1]:2", "given.test", "public.test", "advertised.test:9"];
    for (at, host) in hosts.into_iter().enumerate() {
        create(&rest, &format!("s{at}"), &[("host", host)]).await.is(201);
    }
    let own = [("origin", rest.server.url.as_str()), ("sec-fetch-site", "same-origin")];
    create(&rest, "own", &own).await.is(201);

    let foreign = |path| rest.request("GET", path).header("host", "page.test");
    for probe in ["/healthz", "/readyz", "/metrics"] {
        assert_eq!(foreign(probe).send().await.unwrap().status(), 200, "{probe}");
    }
    Reply::to(foreign("/guest/token/metadata")).await.fails(
        404,
        "HTTPNotFound",
        "given to a guest",
    );
}

#[tokio::test]
async fn grpc_refuses_the_same() {
    let rest = Rest::start("").await;
    let list = async |authority: &str, origin: Option<&str>| {
        let endpoint = Channel::from_shared(rest.server.url.clone()).unwrap();
        let channel = endpoint.origin(authority.parse().unwrap()).connect().await.unwrap();
        let mut request = Request::new(ListStacksRequest::default());
        origin.map(|origin| request.metadata_mut().insert("origin", origin.parse().unwrap()));
        OrchestrationClient::new(channel).list_stacks(request).await
    };
    list("http://localhost:8004", None).await.unwrap();
    for (authority, origin, words) in [
        ("http://page.test:8004", None, "--allow-host"),
        ("http://localhost:8004", Some("https://page.test"), "web page"),
    ] {
        let status = list(authority, origin).await.unwrap_err();
        assert_eq!(status.code(), Code::PermissionDenied);
        assert!(status.message().contains(words), "{status}");
    }
}

//! Who may reach a port: TLS, addresses beyond loopback, and the workers' token. And whom a
//! client trusts.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::{Certificate, StatusCode, Version};
use rustls::{RootCertStore, ServerConfig, crypto::aws_lc_rs, server::WebPkiClientVerifier};
use serde_json::{Value, json};
use settle_proto::worker::v1::{CheckResourceRequest, worker_client::WorkerClient};
use settle_tls::{certificates, private_key};
use tokio::io::{copy, copy_bidirectional, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tonic::{Code, Request};

use crate::neutron::Neutron;
use crate::sandbox::{Sandbox, until};
use crate::templates::{CHAIN, NETWORK};

const TLS: &str = "--tls-cert cert.pem --tls-key key.pem";

/// Writes `ca.pem`, and `cert.pem` and `key.pem` for 127.0.0.1, each with this prefix.
fn write_certificates(sandbox: &Sandbox, prefix: &str) -> Certificate {
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, format!("{prefix}authority"));
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let cert = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &ca);
    sandbox.write(&format!("{prefix}ca.pem"), ca.pem());
    sandbox.write(&format!("{prefix}cert.pem"), cert.unwrap().pem());
    sandbox.write(&format!("{prefix}key.pem"), key.serialize_pem());
    Certificate::from_der(ca.der()).unwrap()
}

#[tokio::test]
async fn one_port_speaks_grpc_and_rest_over_tls_and_nothing_in_the_clear() {
    let sandbox = Sandbox::new().await;
    let ca = write_certificates(&sandbox, "");
    write_certificates(&sandbox, "other-");
    let server = sandbox.serve(&format!("serve {TLS}")).await;
    let url = &server.url;
    assert!(url.starts_with("https://"), "{url}");
    // It never starts a handshake, and delays no other client.
    let _silent = TcpStream::connect(server.address()).await.unwrap();

    sandbox.run(&format!("up chain.yaml --server {url} --ca-file ca.pem")).await.exits(0);
    let stranger = sandbox.run(&format!("list --server {url} --ca-file other-ca.pem")).await;
    stranger.exits(3).saying("UnknownIssuer").saying("--ca-file");

    let client = reqwest::Client::builder().no_proxy().http1_only().tls_certs_only([ca]);
    let client = client.build().unwrap();
    let reply = client.get(format!("{url}/v1/default/stacks")).send().await.unwrap();
    assert_eq!((reply.status(), reply.version()), (StatusCode::OK, Version::HTTP_11));
    assert!(reply.text().await.unwrap().contains(&format!("{url}/v1/default/stacks/chain/")));
    assert!(client.get(format!("http://{}/healthz", server.address())).send().await.is_err());
    server.process.stop("TERM").await.exits(0);
}

#[tokio::test]
async fn a_new_certificate_is_served_without_a_restart_once_its_key_is_there() {
    let sandbox = Sandbox::new().await;
    write_certificates(&sandbox, "");
    write_certificates(&sandbox, "new-");
    let mut server = sandbox.serve(&format!("serve {TLS}")).await;
    let url = server.url.clone();
    let list = async |ca| sandbox.run(&format!("list --server {url} --ca-file {ca}")).await;
    let renew = |name| std::fs::rename(sandbox.path(&format!("new-{name}")), sandbox.path(name));

    renew("cert.pem").unwrap();
    list("ca.pem").await.exits(0);
    server.process.says("still serving the former certificate").await;
    renew("key.pem").unwrap();
    list("new-ca.pem").await.exits(0);
    list("ca.pem").await.exits(3).saying("UnknownIssuer");
    std::fs::remove_file(sandbox.path("key.pem")).unwrap();
    list("new-ca.pem").await.exits(0);
}

#[tokio::test]
async fn tasks_reach_a_worker_over_tls_if_its_authority_is_trusted() {
    let sandbox = Sandbox::new().await;
    write_certificates(&sandbox, "");
    write_certificates(&sandbox, "other-");
    // With no sweep, only a message can bring it work.
    let _worker = sandbox.serve(&format!("worker --sweep off --ca-file ca.pem {TLS}")).await;
    let trusting = sandbox.serve("serve --no-worker --ca-file ca.pem").await;
    sandbox.run(&format!("up chain.yaml --server {}", trusting.url)).await.exits(0);

    let mut wary = sandbox.serve("serve --no-worker --ca-file other-ca.pem").await;
    let up = format!("up chain.yaml --name second --no-wait --server {}", wary.url);
    sandbox.run(&up).await.exits(0);
    wary.process.says("cannot send tasks to a worker").await;
    wary.process.says("UnknownIssuer").await;
}

#[tokio::test]
async fn unusable_certificates_are_refused_at_start() {
    let sandbox = Sandbox::new().await;
    write_certificates(&sandbox, "");
    write_certificates(&sandbox, "other-");
    for (options, complaint) in [
        ("--tls-cert cert.pem", "give both --tls-cert and --tls-key"),
        ("--tls-key key.pem", "give both --tls-cert and --tls-key"),
        ("--tls-cert absent.pem --tls-key key.pem", "cannot read absent.pem"),
        ("--tls-cert key.pem --tls-key key.pem", "key.pem holds no certificates"),
        ("--tls-cert cert.pem --tls-key cert.pem", "cert.pem holds no unencrypted private key"),
        ("--tls-cert cert.pem --tls-key other-key.pem", "cannot serve cert.pem with the key"),
        ("--ca-file chain.yaml", "chain.yaml holds no certificates"),
    ] {
        sandbox.run(&format!("worker {options}")).await.exits(2).saying(complaint);
    }
}

#[tokio::test]
async fn an_address_beyond_loopback_needs_authentication_or_consent() {
    let sandbox = Sandbox::new().await;
    // The lone --tls-key is the last thing to be refused, so nothing is ever bound.
    let passed = "give both --tls-cert and --tls-key";
    for (words, complaint) in [
        ("serve --listen 192.0.2.1:8004", "--auth keystone, or --allow-unauthenticated"),
        ("serve --listen [::]:8004 --no-worker", "--auth keystone, or --allow-unauthenticated"),
        ("serve --listen 192.0.2.1:8004 --allow-unauthenticated", passed),
        ("serve --listen 192.0.2.1:8004 --auth keystone", "needs the service user's login"),
        ("worker --listen 192.0.2.1:8004", passed),
        ("worker --listen 0.0.0.0:8004", "give its URL with --advertise"),
        ("serve --listen 0.0.0.0:8004 --allow-unauthenticated", "give its URL with --advertise"),
    ] {
        sandbox.run(&format!("{words} --tls-key key.pem")).await.exits(2).saying(complaint);
    }
}

#[tokio::test]
async fn a_worker_answers_only_to_its_own_deployments_token() {
    let (sandbox, other) = (Sandbox::new().await, Sandbox::new().await);
    let server = sandbox.serve("serve").await;
    other.run("up chain.yaml").await.exits(0);
    let token = sandbox.store().await.keyring().worker_token();
    let others_token = other.store().await.keyring().worker_token();
    for (header, value, refusal) in [
        ("x-settle-worker-token", token.as_str(), None),
        ("x-settle-worker-token", &others_token, Some(Code::Unauthenticated)),
        ("x-settle-worker-token", "", Some(Code::Unauthenticated)),
        ("x-auth-token", "a user's token", Some(Code::Unauthenticated)),
    ] {
        let mut request = Request::new(CheckResourceRequest::default());
        request.metadata_mut().insert(header, value.parse().unwrap());
        let reply = WorkerClient::new(server.channel().await).check_resource(request).await;
        assert_eq!(reply.err().map(|status| status.code()), refusal, "{header}");
    }
}

/// Writes `NAME.pem` and `NAME.key` for 127.0.0.1, as `openssl req -x509` makes them.
fn write_self_signed(sandbox: &Sandbox, name: &str) {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    sandbox.write(&format!("{name}.pem"), params.self_signed(&key).unwrap().pem());
    sandbox.write(&format!("{name}.key"), key.serialize_pem());
}

/// Puts TLS with `own.pem` in front of a URL. Clients need a certificate from `client_ca`, if given.
async fn behind_tls(sandbox: &Sandbox, url: &str, client_ca: Option<&str>) -> String {
    let read = |name: &str| std::fs::read(sandbox.path(name)).unwrap();
    let provider = Arc::new(aws_lc_rs::default_provider());
    let clients = client_ca.map_or_else(WebPkiClientVerifier::no_client_auth, |name| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&read(name)).unwrap());
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    });
    let (chain, key) = (certificates(&read("own.pem")), private_key(&read("own.key")));
    let config = ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(clients);
    let config = config.with_single_cert(chain.unwrap(), key.unwrap()).unwrap();
    let (acceptor, address) = (TlsAcceptor::from(Arc::new(config)), url.replace("http://", ""));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            let (handshake, address) =
                (acceptor.accept(connection).into_fallible(), address.clone());
            tokio::spawn(async move {
                match handshake.await {
                    Ok(mut outer) => {
                        let mut inner = TcpStream::connect(address).await.unwrap();
                        _ = copy_bidirectional(&mut outer, &mut inner).await;
                    }
                    // Closing with a request unread would reset the connection, and lose the alert.
                    Err((_, mut refused)) => _ = copy(&mut refused, &mut sink()).await,
                }
            });
        }
    });
    url
}

#[tokio::test]
async fn a_server_and_a_worker_may_show_the_self_signed_certificate_that_is_the_ca_file() {
    let sandbox = Sandbox::new().await;
    write_self_signed(&sandbox, "own");
    write_self_signed(&sandbox, "other");
    let tls = "--tls-cert own.pem --tls-key own.key --ca-file own.pem";
    let _worker = sandbox.serve(&format!("worker --sweep off {tls}")).await;
    let server = sandbox.serve(&format!("serve --no-worker {tls}")).await;
    let up = format!("up chain.yaml --server {}", server.url);
    sandbox.run(&format!("{up} --ca-file own.pem")).await.exits(0);
    sandbox.run(&format!("{up} --ca-file other.pem")).await.exits(3).saying("--ca-file");
}

#[tokio::test]
async fn a_template_is_fetched_from_a_self_signed_site_only_if_the_system_trusts_it() {
    let sandbox = Sandbox::new().await;
    write_self_signed(&sandbox, "own");
    write_self_signed(&sandbox, "other");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = behind_tls(&sandbox, &listener.local_addr().unwrap().to_string(), None).await;
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async || CHAIN)).into_future());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    for (trusted, status) in [("own.pem", StatusCode::OK), ("other.pem", StatusCode::BAD_REQUEST)] {
        let serve = sandbox.settle(&format!("serve --no-worker --allow-fetch {site}/"));
        let server = serve.env("SSL_CERT_FILE", trusted).serve().await;
        let validate = client.post(format!("{}/v1/default/validate", server.url));
        let reply = validate.json(&json!({"template_url": format!("{site}/t.yaml")})).send().await;
        assert_eq!(reply.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_worker_reaches_a_cloud_with_the_certificates_and_endpoints_of_the_callers_file() {
    let (sandbox, neutron) = (Sandbox::new().await, Neutron::start().await);
    write_self_signed(&sandbox, "own");
    write_self_signed(&sandbox, "other");
    write_certificates(&sandbox, "");
    sandbox.write("net.yaml", NETWORK);
    let url = behind_tls(&sandbox, &neutron.url, Some("ca.pem")).await;
    let cloud = |mut settings: Value| {
        settings["auth"] = json!({"auth_url": url, "username": "u", "password": "p"});
        settings["network_endpoint_override"] = json!(url);
        settings
    };
    let clouds = json!({"clouds": {
        "right": cloud(json!({"cacert": "own.pem", "cert": "cert.pem", "key": "key.pem"})),
        "unchecked": cloud(json!({"verify": false, "cert": "cert.pem", "key": "key.pem"})),
        "wary": cloud(json!({"cacert": "other.pem", "cert": "cert.pem", "key": "key.pem"})),
        "nameless": cloud(json!({"cacert": "own.pem"})),
        "keyless": cloud(json!({"cacert": "own.pem", "cert": "cert.pem"})),
    }});
    sandbox.write("clouds.yaml", clouds.to_string());
    let server = sandbox.serve("serve --no-worker").await;
    let up = |cloud| format!("up net.yaml --no-wait --server {} --os-cloud {cloud}", server.url);
    for (cloud, complaint) in [
        ("wary", "OS_CACERT names a CA file"),
        ("nameless", "wants a client certificate"),
        ("keyless", "its unencrypted private key"),
    ] {
        sandbox.run(&up(cloud)).await.exits(2).saying(complaint);
    }
    sandbox.run(&(up("unchecked") + " --name second")).await.exits(0);
    sandbox.run(&up("right")).await.exits(0);

    for file in ["clouds.yaml", "own.pem", "cert.pem", "key.pem"] {
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    let _worker = sandbox.serve("worker").await;
    until(async || neutron.ids().len() == 2).await;
}

//! Who may reach a port: TLS, addresses beyond loopback, and the workers' token.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::{Certificate, StatusCode, Version};
use settle_proto::worker::v1::{CheckResourceRequest, worker_client::WorkerClient};
use tokio::net::TcpStream;
use tonic::{Code, Request};

use crate::sandbox::Sandbox;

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

//! `serve` and `worker` as processes: their port, their health and their end.

use futures::stream;
use settle_proto::v1::WatchEventsRequest;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::sandbox::{Sandbox, Server, patiently};

async fn http_get(server: &Server, path: &str) -> String {
    let mut connection = TcpStream::connect(server.address()).await.unwrap();
    connection.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.unwrap();
    let mut reply = String::new();
    patiently(connection.read_to_string(&mut reply)).await.unwrap();
    reply
}

#[tokio::test]
async fn a_server_with_no_worker_leaves_the_work_to_one() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve --no-worker").await;
    let remote = |words| sandbox.settle(words).env("SETTLE_SERVER", &server.url).run();
    let accepted = remote("up chain.yaml --no-wait --json").await.exits(0).json();
    assert_eq!(accepted["status"], "CREATE_IN_PROGRESS");
    assert!(sandbox.store().await.peers().await.unwrap().is_empty());

    let worker = sandbox.serve("worker").await;
    assert_eq!(sandbox.store().await.peers().await.unwrap()[0].address.as_ref(), Some(&worker.url));
    let followed = remote("events chain --follow").await.exits(0).stdout;
    assert!(followed.ends_with("CREATE_COMPLETE       stack chain\n"), "{followed}");
    let misdirected = sandbox.run(&format!("list --server {}", worker.url)).await;
    misdirected.exits(3).saying("is it `settle serve`?");
    worker.process.stop("INT").await.exits(0);
}

#[tokio::test]
async fn a_signal_stops_a_server_cleanly_though_streams_are_open() {
    let sandbox = Sandbox::new().await;
    sandbox.run("up chain.yaml").await.exits(0);
    let server = sandbox.serve("serve").await;
    let request = WatchEventsRequest { stack: "chain".into(), ..Default::default() };
    let mut events = server.client().await.watch_events(request).await.unwrap().into_inner();
    assert!(events.message().await.unwrap().is_some());
    let _silent = TcpStream::connect(server.address()).await.unwrap();

    let ready = format!("listening on {}\n", server.url);
    assert_eq!(server.process.stop("TERM").await.exits(0).stdout, ready);
    assert_eq!(events.message().await.unwrap_err().code(), Code::Unavailable);
    assert!(sandbox.store().await.peers().await.unwrap().is_empty());
}

#[tokio::test]
async fn health_is_told_over_grpc_and_http() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    for process in [&server, &sandbox.serve("worker").await] {
        for path in ["/healthz", "/readyz"] {
            let reply = http_get(process, path).await;
            assert!(reply.starts_with("HTTP/1.0 200") && reply.ends_with("\r\nok\n"), "{reply}");
        }
        assert!(http_get(process, "/health").await.starts_with("HTTP/1.0 404"));
    }

    let mut health = HealthClient::new(server.channel().await);
    let of = |service: &str| HealthCheckRequest { service: service.into() };
    let checked = health.check(of("settle.v1.Orchestration")).await.unwrap();
    assert_eq!(checked.get_ref().status(), ServingStatus::Serving);
    assert_eq!(health.check(of("other")).await.unwrap_err().code(), Code::NotFound);

    let mut changes = health.watch(of("")).await.unwrap().into_inner();
    assert_eq!(changes.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
    server.process.stop("TERM").await.exits(0);
    assert_eq!(changes.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
}

macro_rules! reflected_services {
    ($version:ident, $server:expr) => {{
        use tonic_reflection::pb::$version::{
            ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
            server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
        };
        let message_request = Some(MessageRequest::ListServices(String::new()));
        let requests =
            stream::iter([ServerReflectionRequest { message_request, host: String::new() }]);
        let mut client = ServerReflectionClient::new($server.channel().await);
        let mut answers = client.server_reflection_info(requests).await.unwrap().into_inner();
        match answers.message().await.unwrap().unwrap().message_response {
            Some(MessageResponse::ListServicesResponse(list)) => {
                list.service.into_iter().map(|service| service.name).collect::<Vec<_>>()
            }
            other => panic!("{other:?}"),
        }
    }};
}

#[tokio::test]
async fn both_versions_of_reflection_list_the_services() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    for services in [reflected_services!(v1, server), reflected_services!(v1alpha, server)] {
        for name in ["settle.v1.Orchestration", "settle.worker.v1.Worker", "grpc.health.v1.Health"]
        {
            assert!(services.iter().any(|service| service == name), "{services:?}");
        }
    }
}

#[tokio::test]
async fn a_port_that_is_taken_is_bad_input() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    sandbox
        .run(&format!("worker --listen {}", server.address()))
        .await
        .exits(2)
        .saying("cannot listen on");
}

#[tokio::test]
async fn what_cannot_be_reached_has_its_own_exit_code() {
    let sandbox = Sandbox::new().await;
    // Bound and not listening: the port is ours, and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();

    sandbox
        .run(&format!("down chain --server http://{address}"))
        .await
        .exits(3)
        .saying("cannot reach");
    let ran = sandbox.run(&format!("list --database postgres://me:hunter2@{address}/db")).await;
    assert!(!ran.exits(3).saying("database").stderr.contains("hunter2"));
}

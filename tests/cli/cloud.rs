//! How cloud credentials get from a command to the engine.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{
    sandbox::{Sandbox, Settle, patiently},
    templates::NETWORK,
};

/// A Keystone that lets nobody in.
struct Keystone(TcpListener);

impl Keystone {
    async fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    fn login(&self, command: Settle, token: &str) -> Settle {
        let url = format!("http://{}/v3", self.0.local_addr().unwrap());
        command.env("OS_AUTH_URL", &url).env("OS_AUTH_TYPE", "token").env("OS_TOKEN", token)
    }

    /// Runs a command that logs in, and checks that it does so with this token.
    async fn expects(&self, token: &str, command: Settle) {
        let refuse = async {
            let (mut connection, _) = self.0.accept().await.unwrap();
            let mut request = Vec::new();
            while !String::from_utf8_lossy(&request).contains(token) {
                assert!(connection.read_buf(&mut request).await.unwrap() > 0);
            }
            let refusal =
                "HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
            connection.write_all(refusal.as_bytes()).await.unwrap();
            _ = connection.read_to_end(&mut request).await;
        };
        let ((), ran) = tokio::join!(patiently(refuse), command.run());
        assert!(!ran.exits(2).stderr.contains(token));
    }
}

#[tokio::test]
async fn a_command_brings_its_credentials_and_a_server_falls_back_on_its_own() {
    let (sandbox, keystone) = (Sandbox::new().await, Keystone::new().await);
    sandbox.write("net.yaml", NETWORK);
    let server = keystone.login(sandbox.settle("serve"), "servers-token").serve().await;
    let local = || sandbox.settle("up net.yaml");
    let remote = || local().env("SETTLE_SERVER", &server.url);

    keystone.expects("users-token", keystone.login(local(), "users-token")).await;
    keystone.expects("users-token", keystone.login(remote(), "users-token")).await;
    keystone.expects("servers-token", remote()).await;
    // The server's own would put the network into another project than the one that was meant.
    sandbox.write("clouds.yaml", "clouds: {}");
    remote()
        .env("OS_CLOUD", "absent")
        .run()
        .await
        .exits(2)
        .saying("cannot use your cloud credentials");
}

#[tokio::test]
async fn broken_cloud_settings_stop_only_a_template_that_needs_a_cloud() {
    let sandbox = Sandbox::new().await;
    sandbox.write("net.yaml", NETWORK);
    sandbox.write("clouds.yaml", "clouds: {}");
    sandbox.run("up chain.yaml --os-cloud absent").await.exits(0).saying("warning: ");
    sandbox.run("up net.yaml --os-cloud absent").await.exits(2).saying("no cloud named \"absent\"");
}

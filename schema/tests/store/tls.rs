//! TLS to the database servers: never less than the URL asks.

use settle_schema::{testing::TestDatabase, *};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};

use crate::fixtures::variable;

async fn refusal(url: &str) -> String {
    match Store::open(url, TestDatabase::keys(), Options::default()).await {
        Err(Error::Setup(why)) => why,
        other => panic!("{other:?}"),
    }
}

/// What a client sends after a server has shown that it has no TLS.
async fn sent_in_the_clear(scheme: &str, options: &str) -> Vec<u8> {
    // MariaDB's greeting: a version, a connection's id, a salt, and every ability but TLS.
    let greeting = [
        &b"\x0a10.11.0\0\x01\0\0\0saltsalt\0\xff\xf7\x2d\x02\0\xff\x81\x15"[..],
        &[0; 10],
        b"saltsaltsalt\0mysql_native_password\0",
    ]
    .concat();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("{scheme}://some-user:p@{}/db?{options}", listener.local_addr().unwrap());
    let mut sent = Vec::new();
    let serve = async {
        loop {
            let (mut client, _) = listener.accept().await.unwrap();
            if scheme == "postgres" {
                client.read_exact(&mut [0; 8]).await.unwrap();
                client.write_all(b"N").await.unwrap();
            } else {
                let header = u32::try_from(greeting.len()).unwrap().to_le_bytes();
                client.write_all(&[&header[..], &greeting].concat()).await.unwrap();
            }
            _ = client.read_buf(&mut sent).await;
        }
    };
    tokio::select! {
        _ = serve => {}
        opened = Store::open(&url, TestDatabase::keys(), Options::default()) => {
            assert!(opened.is_err());
        }
    }
    sent
}

#[tokio::test]
async fn a_server_without_tls_is_logged_in_to_only_if_tls_is_optional() {
    for (scheme, options, logs_in) in [
        ("postgres", "", true),
        ("postgres", "sslmode=prefer", true),
        ("postgres", "sslmode=require", false),
        ("mysql", "", true),
        ("mysql", "ssl-mode=PREFERRED", true),
        ("mysql", "ssl-mode=REQUIRED", false),
    ] {
        let sent = sent_in_the_clear(scheme, options).await;
        let names_user = String::from_utf8_lossy(&sent).contains("some-user");
        assert_eq!(names_user, logs_in, "{scheme} {options}");
    }
}

/// The same server, at an address that its certificate does not name.
async fn under_another_name(server: &str) -> String {
    let mut url = url::Url::parse(server).unwrap();
    let target = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap());
    let listener = TcpListener::bind("127.0.0.2:0").await.unwrap();
    url.set_host(Some("127.0.0.2")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(&target).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
        }
    });
    url.into()
}

/// Sets a database up through this URL, and asks the server whether the connection is encrypted.
async fn is_encrypted(server: &str, options: &str, query: &str) -> bool {
    let database = TestDatabase::create_on(&format!("{server}?{options}")).await;
    database.open().await;
    database.integers(query).await == [1]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers of tests/servers/databases"]
async fn postgres_is_checked_as_far_as_sslmode_says() {
    const QUERY: &str = "SELECT COUNT(*) FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl";
    let server = variable("SETTLE_TEST_POSTGRES");
    let alias = under_another_name(&server).await;
    let ca = format!("sslrootcert={}", variable("SETTLE_TEST_CA"));
    let other_ca = format!("sslrootcert={}", variable("SETTLE_TEST_OTHER_CA"));

    assert!(!is_encrypted(&server, "sslmode=disable", QUERY).await);
    for (server, options) in [
        (&alias, String::new()),
        (&alias, "sslmode=require&channel_binding=require".into()),
        (&alias, format!("sslmode=verify-ca&{ca}")),
        (&server, format!("sslmode=verify-full&{ca}")),
    ] {
        assert!(is_encrypted(server, &options, QUERY).await, "{options}");
    }
    for (server, options, complaint) in [
        (&alias, format!("sslmode=verify-full&{ca}"), "not valid for name"),
        (&alias, ca, "not valid for name"),
        (&server, format!("sslmode=require&{other_ca}"), "UnknownIssuer"),
        (&server, format!("sslmode=verify-ca&{other_ca}"), "UnknownIssuer"),
        (&server, "sslmode=verify-full".into(), "UnknownIssuer"),
    ] {
        let why = refusal(&format!("{server}?{options}")).await;
        assert!(why.contains(complaint), "{options}: {why}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers of tests/servers/databases"]
async fn mariadb_is_checked_as_far_as_ssl_mode_says() {
    checks_as_far_as_ssl_mode_says(&variable("SETTLE_TEST_MARIADB"), "information_schema").await;
}

/// `schema` is where the server keeps the status of a session.
pub(crate) async fn checks_as_far_as_ssl_mode_says(server: &str, schema: &str) {
    let query = &format!(
        "SELECT COUNT(*) FROM {schema}.session_status
        WHERE variable_name = 'SSL_CIPHER' AND variable_value <> ''"
    );
    let server = server.to_owned();
    let alias = under_another_name(&server).await;
    let ca = format!("ssl-ca={}", variable("SETTLE_TEST_CA"));
    let other_ca = format!("ssl_ca={}", variable("SETTLE_TEST_OTHER_CA"));

    assert!(!is_encrypted(&server, "ssl-mode=disabled", query).await);
    for (server, options) in [
        (&alias, "ssl-mode=preferred".into()),
        (&alias, "ssl-mode=REQUIRED".into()),
        (&server, format!("ssl-mode=VERIFY_CA&{ca}")),
        (&server, format!("ssl-mode=VERIFY_IDENTITY&{ca}")),
    ] {
        assert!(is_encrypted(server, &options, query).await, "{options}");
    }
    for (server, options, complaint) in [
        (&alias, format!("ssl-mode=verify_identity&{ca}"), "not valid for name"),
        (&alias, ca, "not valid for name"),
        (&server, format!("ssl-mode=required&{other_ca}"), "UnknownIssuer"),
        (&server, "ssl-mode=verify_identity".into(), "UnknownIssuer"),
    ] {
        let why = refusal(&format!("{server}?{options}")).await;
        assert!(why.contains(complaint), "{options}: {why}");
    }
}

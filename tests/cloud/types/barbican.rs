//! The rows of Barbican's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "key-manager", path)
}

fn container(kind: &'static str) -> Row {
    let secret = json!({"payload": "swordfish", "payload_content_type": "text/plain"});
    row(kind, "<id>").given("one", "Barbican::Secret", secret.clone()).given(
        "two",
        "Barbican::Secret",
        secret,
    )
}

fn holding(names: [&str; 2]) -> serde_json::Value {
    json!([{"name": names[0], "secret_ref": "<one>"}, {"name": names[1], "secret_ref": "<two>"}])
}

rows! {
    secret: row("OS::Barbican::Secret", "<id>")
        .create(json!({"payload": "swordfish"}), json!({"status": "ACTIVE", "content_types": {"default": "text/plain"}, "mode": null}))
        .update(
            json!({"name": "b", "payload": "AP8=", "payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}),
            json!({"name": "b", "content_types": {"default": "application/octet-stream"}}),
        )
        .replaces();

    generic_container: container("OS::Barbican::GenericContainer")
        .create(
            json!({"name": "mine", "secrets": [{"name": "a", "ref": "<one>"}, {"name": "b", "ref": "<two>"}]}),
            json!({"type": "generic", "name": "mine", "secret_refs": holding(["a", "b"])}),
        )
        .unmarked("<id>");

    certificate_container: container("OS::Barbican::CertificateContainer").create(
        json!({"certificate_ref": "<one>", "private_key_ref": "<two>"}),
        json!({"type": "certificate", "secret_refs": holding(["certificate", "private_key"])}),
    );

    rsa_container: container("OS::Barbican::RSAContainer").create(
        json!({"public_key_ref": "<one>", "private_key_ref": "<two>"}),
        json!({"type": "rsa", "secret_refs": holding(["public_key", "private_key"])}),
    );

    order: row("OS::Barbican::Order", "<id>")
        .create(
            json!({"type": "key", "name": "mine", "algorithm": "aes", "bit_length": 256, "mode": "cbc"}),
            json!({"status": "ACTIVE", "type": "key", "meta": {"name": "mine", "bit_length": 256}}),
        )
        .leaves(&["secrets"]);
}

//! `OS::Barbican::Secret`.

use async_trait::async_trait;
use settle_resources::{Descriptor, Failure, Field, Fields, Property, Result, Run, SecretFlow};
use settle_template::Value;

use crate::client::Collection;
use crate::properties::{amount, fixed_name, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof};

const FORM: &str = "payload_content_type";
const ENCODING: &str = "payload_content_encoding";
const PAYLOAD: &str = "decrypted_payload";

pub(super) fn resource_type() -> Object {
    let descriptor = Descriptor::new(
        "OS::Barbican::Secret",
        "A key, a certificate or a password in Barbican's care.",
    )
    .properties([
        fixed_name(),
        Property::string("payload").about(
            "Its contents. Give them in a hidden parameter: a template's text is no secret.",
        ),
        one_of(FORM, ["text/plain", "application/octet-stream"])
            .about("Whether those are text or bytes.")
            .implied("text/plain"),
        one_of(ENCODING, ["base64"]).about("How bytes are written in the payload."),
        one_of(
            "secret_type",
            ["symmetric", "public", "private", "certificate", "passphrase", "opaque"],
        )
        .about("What kind of secret it is.")
        .default("opaque"),
        amount("bit_length").about("The length of a key."),
    ])
    .properties(super::key_properties())
    .attributes([
        ("status", "Its status."),
        (PAYLOAD, "Its contents. Bytes that are no text are in base64."),
    ])
    .secrets(SecretFlow::makes([PAYLOAD]).password("payload"));
    Object::new(Collection::SECRETS, descriptor).live([PAYLOAD]).hooks(Secret)
}

struct Secret;

#[async_trait]
impl Hooks for Secret {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let is_binary = given.field(FORM).str() == "application/octet-stream";
        let problem = match () {
            () if given.field(FORM).is_set() && given.field("payload").is_unset() => {
                "payload_content_type needs a payload"
            }
            () if is_binary && given.field(ENCODING).is_unset() => {
                "application/octet-stream needs payload_content_encoding"
            }
            () if given.field(ENCODING).is_set() && !is_binary && !given.field(FORM).is_hole() => {
                "payload_content_encoding is only for application/octet-stream"
            }
            () => return Ok(()),
        };
        Err(Failure::invalid(problem))
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::in_free_field(run, &["mode", "algorithm"])
    }

    fn adjust(&self, body: &mut settle_template::Map, _: &Run, _: Option<&Value>) -> Result<()> {
        if body.contains_key("payload") {
            body.entry(FORM).or_insert("text/plain".into());
        }
        Ok(())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        api.marked_namesakes(run).await
    }

    async fn attribute(&self, api: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        match name {
            PAYLOAD => super::payload(&api.cloud, it.field("secret_ref").str()).await,
            _ => Ok(it[name].clone()),
        }
    }
}

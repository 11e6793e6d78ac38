//! The three types of container. Deleting one leaves its secrets.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Property, Result, Run};
use settle_template::{Map, Value};

use crate::client::Collection;
use crate::properties::fixed_name;
use crate::shape::object::{Api, Hooks, Object, Proof};

const KEY: (&str, &str) = ("private_key_ref", "The private key.");
const PASSPHRASE: (&str, &str) = ("private_key_passphrase_ref", "The passphrase of that.");

pub(super) fn generic() -> Object {
    let entry = [
        Property::string("name").about("What it is called here.").required(),
        Collection::SECRETS.property("ref").about("The secret.").required(),
    ];
    let secrets = Property::list_of_maps("secrets", entry).about("Its secrets.").unordered();
    container("Generic", "generic", "A set of secrets.", [secrets])
}

pub(super) fn certificate() -> Object {
    let parts = [
        ("certificate_ref", "The certificate."),
        KEY,
        PASSPHRASE,
        ("intermediates_ref", "The chain of its issuers."),
    ];
    container("Certificate", "certificate", "A certificate, with its key.", parts.map(reference))
}

pub(super) fn rsa() -> Object {
    container(
        "RSA",
        "rsa",
        "A pair of RSA keys.",
        [("public_key_ref", "The public key."), KEY, PASSPHRASE].map(reference),
    )
}

fn reference((name, about): (&'static str, &'static str)) -> Property {
    Collection::SECRETS.property(name).about(about)
}

fn container(
    title: &str,
    kind: &'static str,
    about: &str,
    parts: impl IntoIterator<Item = Property>,
) -> Object {
    let descriptor = Descriptor::new(format!("OS::Barbican::{title}Container"), about)
        .properties([fixed_name()])
        .properties(parts)
        .attributes([
            ("status", "Its status."),
            ("container_ref", "Its URL."),
            ("secret_refs", "The URL of each of its secrets, by name."),
            ("consumers", "The services that say that they use it."),
        ]);
    Object::new(Collection::SECRET_CONTAINERS, descriptor)
        .live(["consumers"])
        .hooks(Container(kind))
}

/// With Barbican's name for its type.
struct Container(&'static str);

/// The name and the URL of each secret that properties give.
fn secrets(given: &Map) -> Vec<(&str, &str)> {
    let listed = given
        .field("secrets")
        .list()
        .iter()
        .map(|it| (it.field("name").str(), it.field("ref").str()));
    let own = given.iter().filter_map(|(key, url)| key.strip_suffix("_ref").zip(url.as_str()));
    listed.chain(own).collect()
}

#[async_trait]
impl Hooks for Container {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let known = given.known().and_then(Value::as_object).map(secrets).unwrap_or_default();
        let is_repeat = |(at, (_, url)): (usize, &(&str, &str))| {
            !url.is_empty()
                && !Field::from(&json!(url)).has_unknown()
                && known[..at].iter().any(|it| it.1 == *url)
        };
        match known.iter().enumerate().any(is_repeat) {
            true => Err(Failure::invalid("a secret can be in a container only once")),
            false => Ok(()),
        }
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::in_free_field(run, &[])
    }

    fn adjust(&self, body: &mut Map, _: &Run, _: Option<&Value>) -> Result<()> {
        let refs = Value::from_iter(
            secrets(body).into_iter().map(|(name, url)| json!({"name": name, "secret_ref": url})),
        );
        body.retain(|key, _| key == "name");
        body.extend([("type".to_owned(), self.0.into()), ("secret_refs".to_owned(), refs)]);
        Ok(())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        api.marked_namesakes(run).await
    }

    async fn attribute(&self, _: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        let entry = |it: &Value| (it.field("name").str().to_owned(), it["secret_ref"].clone());
        Ok(match name {
            "secret_refs" => it.field(name).list().iter().map(entry).collect(),
            _ => it[name].clone(),
        })
    }
}

//! `OS::Barbican::Order`.
//!
//! The keys that an order has made outlive it, as they do under Heat: data may be encrypted with them.
//! Only those of an order that the stack never used go with it.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Descriptor, Failure, Field, Fields, Property, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value};

use crate::client::lookup::pluck;
use crate::client::{BARBICAN, Collection};
use crate::properties::{fixed_name, one_of};
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::steps::physical_id;

const ORDERS: Collection =
    Collection::new(BARBICAN, &["orders"], "order", "orders").identified_by("order_ref");
/// The key of the marker in its `meta`.
const MARKER: &str = "settle_marker";
const FOR_CERTIFICATES: [&str; 6] =
    ["request_type", "subject_dn", "source_container_ref", "ca_id", "profile", "request_data"];
const PARTS: [&str; 4] = ["public_key", "private_key", "certificate", "intermediates"];

pub(super) fn resource_type() -> Object {
    let descriptor =
        Descriptor::new("OS::Barbican::Order", "A key or a pair of keys that Barbican makes.")
            .properties([
                one_of("type", ["key", "asymmetric", "certificate"])
                    .about("What to make. Since Pike, Barbican makes no certificates.")
                    .required(),
                fixed_name(),
                Property::integer("bit_length").about("The length of the key."),
                Property::string("payload_content_type")
                    .about("The form in which it is given out."),
                Property::string("pass_phrase").about("The passphrase for a private key."),
                one_of("request_type", ["stored-key", "simple-cmc", "custom"])
                    .about("The kind of request for a certificate."),
                Property::string("subject_dn").about("Its subject."),
                Collection::SECRET_CONTAINERS
                    .property("source_container_ref")
                    .about("The container with its keys."),
                Property::string("ca_id").about("The authority to ask."),
                Property::string("profile").about("That authority's profile."),
                Property::string("request_data").about("The request itself."),
            ])
            .properties(super::key_properties())
            .attributes([
                ("status", "Its status."),
                ("order_ref", "Its URL."),
                ("secret_ref", "The URL of the key that it has made."),
                ("container_ref", "The URL of the container that it has made."),
                ("public_key", "The public key in that."),
                ("private_key", "The private key in that."),
                ("certificate", "The certificate in that."),
                ("intermediates", "The chain of that certificate's issuers."),
            ])
            .secrets(
                SecretFlow::makes(["private_key", "show.meta.pass_phrase", "show.meta.passphrase"])
                    .password("pass_phrase"),
            );
    Object::new(ORDERS, descriptor)
        .rename("source_container_ref", "container_ref")
        .rename("pass_phrase", "passphrase")
        .live(PARTS)
        .hooks(Order)
}

struct Order;

#[async_trait]
impl Hooks for Order {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let unfit: &[&str] = match given.field("type").str() {
            "key" => &[&FOR_CERTIFICATES[..], &["pass_phrase"]].concat(),
            "asymmetric" => &FOR_CERTIFICATES,
            "certificate" => &[
                "algorithm",
                "bit_length",
                "mode",
                "expiration",
                "payload_content_type",
                "pass_phrase",
            ],
            _ => return Ok(()),
        };
        if let Some(key) = unfit.iter().find(|key| given.field(key).is_set()) {
            return Err(Failure::invalid(format!(
                "{key} is not for the type {}",
                given.field("type").str()
            )));
        }
        match given.field("type").str() {
            "certificate" if given.field("profile").is_set() => given.at_least_one(&["ca_id"]),
            "certificate" => Ok(()),
            _ => given.at_least_one(&["algorithm"]).and(given.at_least_one(&["bit_length"])),
        }
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, None)
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut meta: Map = api.creation(run).await?;
        let kind = meta.remove("type");
        meta.insert(MARKER.to_owned(), run.marker.as_str().into());
        let call = api.call(Method::POST, &[]).body(json!({"type": kind, "meta": meta}));
        Ok(call.object(ORDERS.one).await?.id.into())
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let call = api.call(Method::GET, &[]).query("meta", &run.marker).query("limit", "100");
        let mut orders = call.list(ORDERS.many).await?;
        orders.retain(|it| it["meta"][MARKER] == run.marker);
        Ok(orders)
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        let id = physical_id(&run.instance)?;
        let was_used = run.instance.attributes.field("order_ref").str() == id;
        let order = api.get(&id).await?.unwrap_or_default();
        if !was_used && order["meta"][MARKER] == run.marker {
            let container = container(api, &order).await?;
            let secrets =
                pluck(container.field("secret_refs").list().iter().chain([&order]), "secret_ref");
            let made = secrets.into_iter().map(|url| (Collection::SECRETS, url));
            for (among, url) in made
                .chain(
                    order
                        .field("container_ref")
                        .text()
                        .map(|url| (Collection::SECRET_CONTAINERS, url)),
                )
                .collect::<Vec<_>>()
            {
                api.cloud.delete(BARBICAN, &among.at(&[url])).send_if_present().await?;
            }
        }
        api.delete(run).await
    }

    async fn attribute(&self, api: &Api<'_>, it: &Value, name: &str) -> Result<Value> {
        if !PARTS.contains(&name) {
            return Ok(it[name].clone());
        }
        match container(api, it)
            .await?
            .field("secret_refs")
            .list()
            .iter()
            .find(|it| it["name"] == name)
        {
            Some(part) => super::payload(&api.cloud, part.field("secret_ref").str()).await,
            None => Ok(Value::Null),
        }
    }
}

async fn container(api: &Api<'_>, order: &Value) -> Result<Value> {
    let Some(url) = order.field("container_ref").text() else { return Ok(Value::Null) };
    Ok(Collection::SECRET_CONTAINERS.show(&api.cloud, url).await?.unwrap_or_default())
}

//! `OS::Zaqar::Subscription`, and `OS::Zaqar::MistralTrigger`, whose subscriber is Mistral. The marker
//! is one of the options.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{
    Claim, Descriptor, Failure, Field, Fields, Finding, Instance, Property, Result, Run,
};
use settle_template::{Constraint, Map, Value};

use crate::client::{Collection, MISTRAL, QUEUE, ZAQAR};
use crate::properties::at_least;
use crate::shape::link::taken;
use crate::shape::object::{Api, Created, Hooks, Object, Proof};
use crate::shape::steps::physical_id;

const SUBSCRIPTIONS: Collection =
    Collection::new(ZAQAR, &["subscriptions"], "subscription", "subscriptions");
const SCHEMES: [&str; 5] = ["http", "https", "mailto", "trust+http", "trust+https"];
const SUBSCRIBER: &str = "subscriber";
const OPTIONS: &str = "options";
const MARKER: &str = "settle_marker";
/// The option in which Zaqar keeps the trust that it calls a subscriber with.
const TRUST: &str = "trust_id";
/// Heat's default, which is about 7,000 years.
const FOR_EVER: u64 = 220_367_260_800;

pub(super) fn resource_type() -> Object {
    let properties = [
        Property::string(SUBSCRIBER).about("The URL that each message is sent to.").required(),
        Property::map(OPTIONS).about("How it is sent."),
    ];
    subscription("Subscription", "Has a queue's messages sent on.", properties, Kind::Plain)
}

pub(super) fn mistral_trigger() -> Object {
    let properties = [
        Collection::WORKFLOWS.property("workflow_id").about("The workflow.").required(),
        Property::map("input").about("Its input.").default(Map::new()),
        Property::map("params")
            .about("Its parameters. The message is added to env, as notification.")
            .default(Map::new()),
    ];
    let about = "Runs a workflow for each message of a queue.";
    subscription("MistralTrigger", about, properties, Kind::Workflow)
}

fn subscription(
    title: &str,
    about: &str,
    own: impl IntoIterator<Item = Property>,
    kind: Kind,
) -> Object {
    let descriptor = Descriptor::new(format!("OS::Zaqar::{title}"), about)
        .properties([
            Property::string("queue_name")
                .about("The queue.")
                .constraint(Constraint::custom(QUEUE))
                .required(),
            at_least("ttl", 60).about("The seconds that it lasts.").default(FOR_EVER).updatable(),
        ])
        .properties(own.into_iter().map(Property::updatable))
        .depends_on(super::own_queue);
    Object::new(SUBSCRIPTIONS, descriptor)
        .child_of("queue_name", Collection::QUEUES)
        .released_by_deletion()
        .hooks(kind)
}

#[derive(PartialEq)]
enum Kind {
    Plain,
    Workflow,
}

impl Kind {
    /// The fields that the properties ask for.
    async fn fields(&self, api: &Api<'_>, given: &Instance) -> Result<Value> {
        let value = |key| given.property(key).value().clone();
        let (subscriber, options) = match self {
            Self::Plain => (value(SUBSCRIBER), value(OPTIONS)),
            Self::Workflow => {
                let mut params = value("params");
                if !params["env"].is_object() && !params["env"].is_null() {
                    return Err(Failure::invalid("params.env must be a map"));
                }
                params["env"]["notification"] = "$zaqar_message$".into();
                let body = json!({"workflow_id": value("workflow_id"), "params": params, "input": value("input")});
                let url = api.cloud.url(MISTRAL, &["executions"]).await?;
                (format!("trust+{url}").into(), json!({"post_data": body.to_string()}))
            }
        };
        let options = if options.is_null() { json!({}) } else { options };
        Ok(json!({SUBSCRIBER: subscriber, "ttl": value("ttl"), OPTIONS: options}))
    }
}

async fn list(api: &Api<'_>) -> Result<Vec<Value>> {
    api.call(Method::GET, &[]).list(SUBSCRIPTIONS.many).await
}

/// The options that a template can have given.
fn own_options(subscription: &Value) -> Value {
    let options = subscription.field(OPTIONS).entries();
    let own = options.filter(|(key, _)| ![MARKER, TRUST].contains(&key.as_str()));
    own.map(|(key, it)| (key, it.clone())).collect()
}

#[async_trait]
impl Hooks for Kind {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        match given.field(SUBSCRIBER).text().and_then(|url| url.split(':').next()) {
            Some(scheme) if !SCHEMES.contains(&scheme) => Err(Failure::invalid(format!(
                "subscriber must begin with one of {}",
                SCHEMES.join(", ")
            ))),
            _ => Ok(()),
        }
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, None)
    }

    /// Zaqar's own create would answer with a subscription that is there.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut fields = self.fields(api, &run.instance).await?;
        fields[OPTIONS][MARKER] = run.marker.as_str().into();
        match list(api).await?.iter().find(|it| it[SUBSCRIBER] == fields[SUBSCRIBER]) {
            Some(it) if it[OPTIONS][MARKER] == run.marker => {
                Ok(it.field("id").str().to_owned().into())
            }
            Some(it) => Err(taken("subscription", it.field("id").str())),
            None => {
                let call = api.call(Method::POST, &[]).identified_by("subscription_id");
                Ok(call.body(fields).object("").await?.id.into())
            }
        }
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        let mut all = list(api).await?;
        all.retain(|it| it[OPTIONS][MARKER] == run.marker);
        Ok(all)
    }

    async fn preview(&self, _: &Api<'_>, run: &Run, held: &Value) -> Result<Finding> {
        if run.property(SUBSCRIBER).str().starts_with("trust+") && held[OPTIONS][TRUST].is_null() {
            return Err(Failure::unsupported(
                "Zaqar makes a trust only for a new subscription; ask for one with --replace",
            ));
        }
        Ok(Finding::Usable)
    }

    async fn change(&self, api: &Api<'_>, run: &Run, held: &Value) -> Result<Value> {
        if !run.instance.properties.keys().any(|key| run.changes(key)) && !run.changes(OPTIONS) {
            return Ok(Value::Null);
        }
        let mut fields = self.fields(api, &run.instance).await?;
        for key in [MARKER, TRUST].into_iter().filter(|key| !held[OPTIONS][key].is_null()) {
            fields[OPTIONS][key] = held[OPTIONS][key].clone();
        }
        // Zaqar takes an unchanged subscriber for another subscription's.
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|key, it| key != SUBSCRIBER || held[SUBSCRIBER] != *it);
        }
        api.put(&physical_id(&run.instance)?, fields).await
    }

    async fn drift(&self, _: &Api<'_>, instance: &Instance, held: &Value) -> Result<Map> {
        let mut actual = match self {
            Self::Plain => json!({SUBSCRIBER: held[SUBSCRIBER], OPTIONS: own_options(held)}),
            Self::Workflow => {
                let body = serde_json::from_str(held.field(OPTIONS).field("post_data").str());
                let body: Map = body.unwrap_or_default();
                let mut params = body.field("params").value().clone();
                params["env"].as_object_mut().map(|env| env.shift_remove("notification"));
                if instance.property("params").value().get("env").is_none() {
                    params.as_object_mut().map(|params| params.shift_remove("env"));
                }
                let field = |key| body.field(key).value();
                json!({"workflow_id": field("workflow_id"), "input": field("input"), "params": params})
            }
        };
        actual["ttl"] = held["ttl"].clone();
        let differs = |(key, it): &(&String, &Value)| {
            let wanted = instance.property(key);
            wanted.value() != *it && (wanted.is_set() || Field::from(*it).is_set())
        };
        let differing = Field::from(&actual).entries().filter(differs);
        Ok(differing.map(|(key, it)| (key.clone(), it.clone())).collect())
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let subscriber = instance.property(SUBSCRIBER).text().unwrap_or("Mistral");
        let queue = instance.property("queue_name").str();
        vec![
            Claim::new(format!("a subscription of {subscriber} to the queue {queue}"))
                .identifying(),
        ]
    }
}

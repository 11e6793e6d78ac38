//! What all alarms share.
//!
//! An alarm's name is made up from its resource, and so serves as its marker. An update sends the
//! whole alarm.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Descriptor, Failure, Field, Fields, Instance, Property, Provider, Result, Run,
};
use settle_template::{Map, Value};
use url::form_urlencoded::Serializer;

use crate::client::{AODH, Collection};
use crate::properties::{amount, description, enabled, formatted, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof, fulfils, without_blanks};
use crate::shape::steps::{MAX_NAME_CHARS, generated_name, physical_id};

const ALARMS: Collection = Collection::new(AODH, &["alarms"], "alarm", "alarms");
pub(super) const COMPOSITE: &str = "composite_rule";
/// For each state, the property with its URLs, the one with its queues, and the state in words.
const ACTIONS: [(&str, &str, &str); 3] = [
    ("alarm_actions", "alarm_queues", "goes off"),
    ("ok_actions", "ok_queues", "is calm again"),
    ("insufficient_data_actions", "insufficient_data_queues", "lacks data"),
];
/// The fields of a rule that are not named as their properties are.
const RULE_FIELDS: [(&str, &str); 2] = [("pool", "pool_id"), ("stack", "stack_id")];

pub(super) struct Alarm {
    /// Aodh's name for its type.
    kind: &'static str,
    /// The properties that make up its rule.
    rule: Vec<String>,
}

impl Alarm {
    pub(super) fn of(kind: &'static str) -> Self {
        Self { kind, rule: Vec::new() }
    }

    pub(super) fn resource_type(
        mut self,
        name: &str,
        about: &str,
        rule: impl IntoIterator<Item = Property>,
    ) -> Arc<dyn Provider> {
        let mut descriptor = Descriptor::new(format!("OS::Aodh::{name}"), about).properties(rule);
        self.rule = descriptor.properties.iter().map(|it| it.name().to_owned()).collect();
        descriptor
            .aliases
            .extend(name.starts_with("Gnocchi").then(|| format!("OS::Ceilometer::{name}")));
        let window = [
            Property::string("name").about("Its name.").required(),
            Property::string("description").about("What it is for."),
            formatted("start", "cron_expression").about("When it begins.").required(),
            amount("duration").about("How many seconds it lasts.").required(),
            formatted("timezone", "timezone").about("The time zone of its beginning."),
        ];
        let actions = ACTIONS.into_iter().flat_map(|(urls, queues, when)| {
            [
                Property::list(urls)
                    .about(format!("The URLs to call when it {when}."))
                    .unordered()
                    .updatable(),
                Property::list_of(queues, Property::string(""))
                    .about("Zaqar's queues to post to then.")
                    .default(json!([]))
                    .unordered()
                    .updatable(),
            ]
        });
        let descriptor = descriptor.properties(actions).properties([
            description(),
            enabled(),
            Property::boolean("repeat_actions")
                .about("Whether it acts at every evaluation, and not only at a change of state.")
                .default(true)
                .updatable(),
            one_of("severity", ["low", "moderate", "critical"])
                .about("How serious it is.")
                .default("low")
                .updatable(),
            Property::list_of_maps("time_constraints", window)
                .about("The times at which it is evaluated. By default, always.")
                .default(json!([])),
        ]);
        Object::new(ALARMS, descriptor).hooks(self).into()
    }

    fn rule_key(&self) -> String {
        format!("{}_rule", self.kind)
    }

    async fn replace(
        &self,
        api: &Api<'_>,
        run: &Run,
        held: &Value,
        mut alarm: Map,
    ) -> Result<Value> {
        alarm.extend(["name", "state"].map(|key| (key.to_owned(), held[key].clone())));
        api.put(&physical_id(&run.instance)?, alarm.into()).await
    }
}

fn rule_field(property: &str) -> &str {
    RULE_FIELDS.iter().find(|it| it.0 == property).map_or(property, |it| it.1)
}

fn queue_url(queue: &str) -> String {
    format!(
        "trust+zaqar://?{}",
        Serializer::new(String::new()).append_pair("queue_name", queue).finish()
    )
}

/// Aodh joins a filter of its own to a project's query.
fn is_same_query(actual: &Value, wanted: &Value) -> bool {
    let [actual, wanted] =
        [actual, wanted].map(|it| serde_json::from_str::<Value>(Field::from(it).str()).ok());
    actual.zip(wanted).is_some_and(|(actual, wanted)| actual["and"][1] == wanted)
}

#[async_trait]
impl Hooks for Alarm {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        for (key, ..) in ACTIONS {
            let is_no_url =
                |it: &Field<'_>| it.is_set() && !it.has_unknown() && !it.str().contains("://");
            if given.field(key).items().iter().any(is_no_url) {
                return Err(Failure::invalid(format!(
                    "{key} takes URLs; for a policy, give get_attr of its URL, and not its name"
                )));
            }
        }
        Ok(())
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::Marker {
            field: "name",
            value: generated_name(run, MAX_NAME_CHARS).into(),
            then: None,
        }
    }

    fn adjust(&self, body: &mut Map, _: &Run, _: Option<&Value>) -> Result<()> {
        for (urls, queues, _) in ACTIONS {
            let queues = body.remove(queues).unwrap_or_default();
            let mut all = body.field(urls).strings();
            all.extend(Field::from(&queues).texts().into_iter().map(queue_url));
            body.insert(urls.to_owned(), json!(all));
        }
        let given = self.rule.iter().filter_map(|key| Some((rule_field(key), body.remove(key)?)));
        let rule = Value::from_iter(given);
        let rule = match rule.get(COMPOSITE) {
            Some(it) => json!({it.field("operator").str(): it["rules"]}),
            None => rule,
        };
        body.extend([("type".to_owned(), self.kind.into()), (self.rule_key(), rule)]);
        Ok(())
    }

    async fn change(&self, api: &Api<'_>, run: &Run, held: &Value) -> Result<Value> {
        self.replace(api, run, held, api.creation(run).await?).await
    }

    async fn suspend(&self, api: &Api<'_>, run: &Run, is_paused: bool) -> Result<()> {
        let (held, mut alarm) = (api.existing(&run.instance).await?, api.creation(run).await?);
        alarm.extend(is_paused.then(|| ("enabled".to_owned(), false.into())));
        self.replace(api, run, &held, alarm).await.map(drop)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let wanted = api.creation(&Run { instance: instance.clone(), ..Run::default() }).await?;
        let (rule, mut drift) = (self.rule_key(), Map::new());
        for key in self.rule.iter().filter(|key| instance.properties.contains_key(*key)) {
            let side = |side: &Value| {
                if key == COMPOSITE { side.clone() } else { side[rule_field(key)].clone() }
            };
            let (actual, wanted) = (side(&it[&rule]), side(&wanted[&rule]));
            if !wanted.is_null() && !fulfils(&actual, &wanted) && !is_same_query(&actual, &wanted) {
                let composite = Field::from(&actual).entries().next().filter(|_| key == COMPOSITE);
                let composite = composite
                    .map(|(operator, rules)| json!({"operator": operator, "rules": rules}));
                drift.insert(key.clone(), composite.unwrap_or(actual));
            }
        }
        for key in ["description", "enabled", "repeat_actions", "severity"] {
            if instance
                .properties
                .get(key)
                .and_then(without_blanks)
                .is_some_and(|given| given != it[key])
            {
                drift.insert(key.to_owned(), it[key].clone());
            }
        }
        for (key, ..) in ACTIONS
            .into_iter()
            .filter(|(key, ..)| it.field(key).texts() != wanted.field(key).texts())
        {
            drift.insert(key.to_owned(), it[key].clone());
        }
        Ok(drift)
    }
}

//! `OS::Octavia::L7Policy` and `OS::Octavia::L7Rule`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use super::BALANCER;
use crate::client::{Collection, OCTAVIA};
use crate::properties::{admin_state_up, description, name, one_of};
use crate::shape::object::{Api, Hooks, Object, Proof};

pub(super) fn policy() -> Object {
    let about = "What a listener does with the requests that meet all of some rules.";
    let descriptor = Descriptor::new("OS::Octavia::L7Policy", about)
        .properties([
            name(),
            description(),
            admin_state_up(),
            Collection::LISTENERS.property("listener").about("Its listener.").required(),
            one_of("action", ["REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL"])
                .about("What it does.")
                .required()
                .updatable(),
            Collection::POOLS
                .property("redirect_pool")
                .about("The pool, for REDIRECT_TO_POOL.")
                .updatable(),
            Property::string("redirect_url").about("The URL, for REDIRECT_TO_URL.").updatable(),
            Property::number("position")
                .about("Its place among the listener's policies. By default, the last.")
                .constraint(Constraint::range(Some(1.0), None))
                .updatable(),
        ])
        .attributes([("rules", "Its rules, each as a map with an id.")]);
    Object::new(Collection::L7_POLICIES, descriptor.part())
        .rename("listener", "listener_id")
        .rename("redirect_pool", "redirect_pool_id")
        .clear("description", "")
        .together(&["action", "redirect_pool", "redirect_url"])
        .live(["rules"])
        .owned_by(&BALANCER)
        .holds("rules", "rule")
        .hooks(Policy)
}

struct Policy;

#[async_trait]
impl Hooks for Policy {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let Some(action) = given.field("action").text() else { return Ok(()) };
        for (key, needed_by) in
            [("redirect_pool", "REDIRECT_TO_POOL"), ("redirect_url", "REDIRECT_TO_URL")]
        {
            if action == needed_by {
                given.at_least_one(&[key])?;
            } else if given.field(key).is_set() {
                return Err(Failure::invalid(format!("{key} is only for the action {needed_by}")));
            }
        }
        Ok(())
    }

    fn adjust(&self, body: &mut Map, run: &Run, _: Option<&Value>) -> Result<()> {
        if let Some(position) = body.get_mut("position") {
            *position = (run.property("position").number() as u64).into();
        }
        Ok(())
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        super::delete_within(api, run).await
    }
}

pub(super) fn rule() -> Object {
    let descriptor = Descriptor::new("OS::Octavia::L7Rule", "One condition of an L7 policy.")
        .properties([
            Collection::L7_POLICIES.property("l7policy").about("Its policy.").required(),
            one_of("type", ["HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"])
                .about("The part of a request that it looks at.")
                .required()
                .updatable(),
            Property::string("key").about("The name of the header or the cookie.").updatable(),
            one_of("compare_type", ["REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"])
                .about("How it compares.")
                .required()
                .updatable(),
            Property::string("value").about("What it compares with.").required().updatable(),
            Property::boolean("invert")
                .about("Whether it holds when the comparison fails.")
                .default(false)
                .updatable(),
            admin_state_up(),
        ]);
    Object::new(Collection::new(OCTAVIA, &["rules"], "rule", "rules"), descriptor)
        .child_of("l7policy", Collection::L7_POLICIES)
        .clear("key", Value::Null)
        .owned_by(&BALANCER)
        .hooks(Rule)
}

struct Rule;

#[async_trait]
impl Hooks for Rule {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        match given.field("type").str() {
            "HEADER" | "COOKIE" => given.at_least_one(&["key"]),
            _ => Ok(()),
        }
    }

    /// It has neither a name nor a description.
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::Marker { field: "tags", value: json!([run.marker]), then: None }
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        super::delete_within(api, run).await
    }
}

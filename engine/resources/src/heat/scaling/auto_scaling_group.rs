//! `OS::Heat::AutoScalingGroup`: copies of one resource, as many as its policies ask for.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Map, Partial, Template, Value};

use super::{Fleet, Reach, check_bounds, first_size, import, readings};
use crate::heat::group::{self, Pace, Readings};
use crate::heat::{known, nested, part};
use crate::lifecycle::{
    Before, Change, Context, Exported, Failure, Instance, Members, Query, ResourceType, Run,
    Sample, Step,
};
use crate::schema::{Property, Schema};

const SIZES: [&str; 3] = ["min_size", "desired_capacity", "max_size"];

/// The keys of `resource` that go into a member's definition. Heat passes over any other.
const KEYS: [&str; 7] = [
    "type",
    "properties",
    "metadata",
    "depends_on",
    "deletion_policy",
    "update_policy",
    "description",
];

pub(in crate::heat) struct AutoScalingGroup(Schema);

impl AutoScalingGroup {
    pub(in crate::heat) fn new() -> Self {
        let bound = |name| {
            Property::integer(name).required().constraint(Constraint::range(Some(0.0), None))
        };
        let properties = [
            Property::map("resource").about("What each member is, as in a template.").required(),
            bound("max_size").about("The most members that it may have."),
            bound("min_size").about("The fewest members that it may have."),
            Property::integer("cooldown").about(
                "The seconds after a create, an update or a scaling in which it does not scale.",
            ),
            Property::integer("desired_capacity").about(
                "The size that a create or an update sets. Without it, an update keeps the size.",
            ),
            Property::map_of("rolling_updates", Pace::rolling_keys())
                .about("How a change to resource reaches the members.")
                .default(json!({ "min_in_service": 0, "max_batch_size": 1, "pause_time": 0 })),
        ];
        let about = "Copies of one resource, whose number scaling policies change.";
        let schema = Schema::new("OS::Heat::AutoScalingGroup", about)
            .properties(properties.map(Property::updatable))
            .attributes([
                ("outputs", "The attribute named next in the path, by member name."),
                ("outputs_list", "The same as a list, oldest member first."),
                ("current_size", "How many members there are that have not failed."),
                ("refs", "What get_resource gives for each member, oldest first."),
                ("refs_map", "The same, by member name."),
            ]);
        Self(schema)
    }
}

#[async_trait]
impl ResourceType for AutoScalingGroup {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    fn holds_stack(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        check_bounds(properties, SIZES)?;
        let Some(resource) = part(properties, "resource") else { return Ok(()) };
        match part(&resource, "type") {
            Some(Partial::Unknown | Partial::Known(Value::String(_))) => {}
            _ => return Err(Failure::new("StackValidationFailed", "resource has no type")),
        }
        group::check_size(first_size(properties, SIZES), resource.known().unwrap_or(&Value::Null))
    }

    fn members(&self, properties: &Partial) -> Option<Members> {
        let resource = part(properties, "resource")?;
        let sample = Sample {
            name: "member".to_owned(),
            type_name: known(&resource, "type")?.as_str()?.to_owned(),
            properties: part(&resource, "properties").unwrap_or(json!({}).into()),
            stands_for: Some(first_size(properties, SIZES)).filter(|&size| size > 0)?,
        };
        Some(Members {
            type_path: &["resource", "type"],
            properties_path: &["resource", "properties"],
            samples: vec![sample],
        })
    }

    fn has_attribute(&self, _name: &str, _nested: Option<&Template>) -> bool {
        true
    }

    fn member_attribute<'a>(&self, name: &'a str) -> Option<&'a str> {
        nested::split_member(name)?.1
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        group::change(&self.0, before, properties)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        fleet(run)?.converge(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let pace = Pace::of(run.instance.properties.get("rolling_updates"));
        Fleet { pace, ..fleet(run)? }.converge(cx, run).await
    }

    async fn adjust(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        fleet(run)?.adjust(cx, run).await
    }

    async fn delete(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        Ok(nested::delete(run))
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<(), Failure> {
        import(instance, exported);
        Ok(())
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let Some(members) = readings(cx, instance).await? else { return Ok(Value::Null) };
        let Some((first, rest)) = path.split_first() else {
            return Ok(json!({
                "current_size": members.names.len(),
                "refs": members.list(Query::Reference).await?,
                "refs_map": members.map(Query::Reference).await?,
            }));
        };
        let name = nested::attribute_name(first);
        match (name.as_str(), nested::split_member(&name)) {
            // Heat reads no path into these three.
            ("current_size", _) => Ok(members.names.len().into()),
            ("refs", _) => members.list(Query::Reference).await,
            ("refs_map", _) => members.map(Query::Reference).await,
            ("outputs", _) => members.map(Readings::following(&name, rest)?).await,
            ("outputs_list", _) => members.list(Readings::following(&name, rest)?).await,
            (_, Some((place, attribute))) => {
                let member = at(&members.names, place).ok_or_else(|| {
                    let message = format!("{:?} has no member number {place:?}", instance.name);
                    Failure::new("NotFound", message)
                })?;
                nested::read_member(cx, members.child, (member, attribute), rest).await
            }
            (_, None) => {
                let message = format!("{:?} has no attribute {name:?}", instance.name);
                Err(Failure::new("InvalidTemplateAttribute", message))
            }
        }
    }
}

fn fleet(run: &Run) -> Result<Fleet, Failure> {
    group::require_properties(run, &SIZES)?;
    group::require_properties(run, &["rolling_updates"])?;
    let get = |key| run.instance.properties.get(key).unwrap_or(&Value::Null);
    let given = |key| Some((key, get("resource").get(key).filter(|it| !it.is_null())?.clone()));
    let resource = get("resource");
    group::require_known(run, KEYS.map(|key| &resource[key]).into_iter().chain([resource]))?;
    Ok(Fleet {
        member: KEYS.into_iter().filter_map(given).collect(),
        min: get("min_size").as_u64().unwrap_or_default(),
        max: get("max_size").as_u64().unwrap_or_default(),
        desired: get("desired_capacity").as_u64(),
        cooldown: get("cooldown").as_f64().unwrap_or_default(),
        pace: None,
        reach: Reach::All,
        keeps_spares: false,
    })
}

/// A negative place counts from the end.
fn at<'a>(names: &'a [String], place: &str) -> Option<&'a str> {
    let place: isize = place.parse().ok()?;
    let place = usize::try_from(place).ok().or(names.len().checked_add_signed(place))?;
    names.get(place).map(String::as_str)
}

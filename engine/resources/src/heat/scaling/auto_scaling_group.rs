//! `OS::Heat::AutoScalingGroup`: copies of one resource, as many as its policies ask for.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Partial, Value};

use super::{Scaling, UpdateScope, check_bounds, first_size, import, member_reader};
use crate::descriptor::{Passes, split_member};
use crate::heat::group::{self, BatchPolicy, MemberReader};
use crate::heat::nested;
use crate::{
    Adoption, Backing, Context, Descriptor, Exported, Extensions, Failure, Fields, Instance,
    Members, Nesting, Property, Provider, Query, Result, Run, Sample, SecretFlow, Signals, Step,
};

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

pub(in crate::heat) struct AutoScalingGroup(Descriptor);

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
            Property::map_of("rolling_updates", BatchPolicy::rolling_keys())
                .about("How a change to resource reaches the members.")
                .default(json!({ "min_in_service": 0, "max_batch_size": 1, "pause_time": 0 })),
        ];
        let about = "Copies of one resource, whose number scaling policies change.";
        let descriptor = Descriptor::new("OS::Heat::AutoScalingGroup", about)
            .backing(Backing::Stack)
            .any_attribute()
            .secrets(SecretFlow::passes(Passes::AsMember("resource")))
            .properties(properties.map(Property::updatable))
            .attributes([
                ("outputs", "The attribute named next in the path, by member name."),
                ("outputs_list", "The same as a list, oldest member first."),
                ("current_size", "How many members there are that have not failed."),
                ("refs", "What get_resource gives for each member, oldest first."),
                ("refs_map", "The same, by member name."),
            ]);
        Self(descriptor)
    }
}

#[async_trait]
impl Provider for AutoScalingGroup {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { nesting: self, signals: self, adoption: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        check_bounds(properties, SIZES)?;
        let Some(resource) = properties.field("resource").partial() else { return Ok(()) };
        match resource.field("type").partial() {
            Some(Partial::Unknown | Partial::Known(Value::String(_))) => {}
            _ => return Err(Failure::invalid("resource has no type")),
        }
        group::check_size(first_size(properties, SIZES), properties.field("resource").value())
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        scaling(run)?.converge(cx, run).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let batching = BatchPolicy::of(run.instance.properties.get("rolling_updates"));
        Scaling { batching, ..scaling(run)? }.converge(cx, run).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some(members) = member_reader(cx, instance).await? else { return Ok(Value::Null) };
        let Some((first, rest)) = path.split_first() else {
            return Ok(json!({
                "current_size": members.names.len(),
                "refs": members.list(Query::Reference).await?,
                "refs_map": members.map(Query::Reference).await?,
            }));
        };
        let name = nested::attribute_name(first);
        match (name.as_str(), split_member(&name)) {
            // Heat reads no path into these three.
            ("current_size", _) => Ok(members.names.len().into()),
            ("refs", _) => members.list(Query::Reference).await,
            ("refs_map", _) => members.map(Query::Reference).await,
            ("outputs", _) => members.map(MemberReader::following(&name, rest)?).await,
            ("outputs_list", _) => members.list(MemberReader::following(&name, rest)?).await,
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

impl Nesting for AutoScalingGroup {
    fn members(&self, properties: &Partial) -> Option<Members> {
        let resource = properties.field("resource").partial()?;
        let sample = Sample {
            name: "member".to_owned(),
            type_name: resource.field("type").known()?.as_str()?.to_owned(),
            properties: resource.field("properties").partial().unwrap_or(json!({}).into()),
            stands_for: Some(first_size(properties, SIZES)).filter(|&size| size > 0)?,
        };
        Some(Members {
            type_path: &["resource", "type"],
            properties_path: &["resource", "properties"],
            samples: vec![sample],
        })
    }

    fn member_attribute<'a>(&self, name: &'a str) -> Option<&'a str> {
        split_member(name)?.1
    }
}

#[async_trait]
impl Signals for AutoScalingGroup {
    async fn adjust(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        scaling(run)?.adjust(cx, run).await
    }
}

impl Adoption for AutoScalingGroup {
    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        import(instance, exported, instance.property("cooldown").number());
        Ok(())
    }
}

fn scaling(run: &Run) -> Result<Scaling> {
    group::require_properties(run, &SIZES)?;
    group::require_properties(run, &["rolling_updates"])?;
    let get = |key| run.property(key).value();
    let given = |key| Some((key, get("resource").get(key).filter(|it| !it.is_null())?.clone()));
    let resource = get("resource");
    group::require_known(run, KEYS.map(|key| &resource[key]).into_iter().chain([resource]))?;
    Ok(Scaling {
        member: KEYS.into_iter().filter_map(given).collect(),
        min: get("min_size").as_u64().unwrap_or_default(),
        max: get("max_size").as_u64().unwrap_or_default(),
        desired: get("desired_capacity").as_u64(),
        cooldown: get("cooldown").as_f64().unwrap_or_default(),
        batching: None,
        scope: UpdateScope::All,
        keeps_spares: false,
    })
}

/// A negative place counts from the end.
fn at<'a>(names: &'a [String], place: &str) -> Option<&'a str> {
    let place: isize = place.parse().ok()?;
    let place = usize::try_from(place).ok().or(names.len().checked_add_signed(place))?;
    names.get(place).map(String::as_str)
}

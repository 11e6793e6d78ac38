//! `OS::Heat::ResourceGroup`: `count` copies of one resource, in a nested stack.
//!
//! The group writes the nested stack's template, with members named `0`, `1` and so on. Their
//! properties were evaluated in the group's own stack, and go in as plain values. The template has
//! no outputs: attributes are read from the members when asked for.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, MAX_DOCUMENT_BYTES, Map, Partial, Template, Value, select};

use super::{known, nested, part};
use crate::blueprint::MAX_RESOURCES;
use crate::lifecycle::{
    Before, Change, Child, ChildTemplate, Context, Failure, Instance, Members, Query, ResourceType,
    Run, Sample, Step,
};
use crate::schema::{Property, Schema, entries};

/// The version that Heat writes. It decides which maps among a member's values read as functions.
const VERSION: &str = "2015-04-30";

pub(super) struct ResourceGroup(Schema);

impl ResourceGroup {
    pub(super) fn new() -> Self {
        let member = [
            Property::string("type").required(),
            Property::map("properties"),
            Property::map("metadata").unsupported(),
        ];
        let properties = [
            Property::integer("count")
                .about("How many members there are.")
                .default(1)
                .constraint(Constraint::range(Some(0.0), None)),
            Property::string("index_var")
                .about("The text that stands for a member's index in its property values.")
                .default("%index%")
                .constraint(Constraint::length(Some(3), None)),
            Property::map_of("resource_def", member).about("What each member is.").required(),
            Property::list_of_maps(
                "removal_policies",
                [Property::list("resource_list").unsupported()],
            )
            .about("Accepted only if it names no member."),
            Property::string("removal_policies_mode").default("append").unsupported(),
        ];
        let schema = Schema::new("OS::Heat::ResourceGroup", "Numbered copies of one resource.")
            .properties(properties.map(Property::updatable))
            .attributes([
                ("refs", "What get_resource gives for each member, in order."),
                ("refs_map", "The same, by member name."),
                ("attributes", "The attribute named next in the path, by member name."),
                ("removed_rsrc_list", "The members that removal policies took out: none."),
            ]);
        Self(schema)
    }
}

#[async_trait]
impl ResourceType for ResourceGroup {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn acts_outside(&self) -> bool {
        false
    }

    fn holds_stack(&self) -> bool {
        true
    }

    /// Refuses a template that would be too large, before it is written.
    fn validate(&self, properties: &Partial) -> Result<(), Failure> {
        let Some(count) = known(properties, "count").and_then(Value::as_u64) else { return Ok(()) };
        let too_long = |definition: Definition| {
            let last = count.saturating_sub(1).to_string();
            definition.entry(&last).len() as u64 * count > MAX_DOCUMENT_BYTES as u64
        };
        let message = if count > MAX_RESOURCES {
            format!("count is above the limit of {MAX_RESOURCES} resources")
        } else if Definition::of(properties).is_some_and(too_long) {
            let limit = MAX_DOCUMENT_BYTES >> 20;
            format!("count copies of resource_def are above the limit of {limit} MiB")
        } else {
            return Ok(());
        };
        Err(Failure::new("RequestLimitExceeded", message))
    }

    /// The first member, and the last if its index makes it another. A count that is not known
    /// yet is taken for one.
    fn members(&self, properties: &Partial) -> Option<Members> {
        let count = known(properties, "count").and_then(Value::as_u64).unwrap_or(1);
        let last = count.checked_sub(1)?;
        let definition = Definition::of(properties)?;
        let sample = |index: u64, stands_for| {
            let name = index.to_string();
            Sample { properties: definition.properties_of(&name), name, stands_for }
        };
        let mut samples = vec![sample(0, count), sample(last, 1)];
        if samples[0].properties == samples[1].properties {
            samples.pop();
        } else {
            samples[0].stands_for = last;
        }
        Some(Members { property: "resource_def", type_name: definition.type_name, samples })
    }

    fn has_attribute(&self, _name: &str, _nested: Option<&Template>) -> bool {
        true
    }

    fn member_attribute<'a>(&self, name: &'a str) -> Option<&'a str> {
        match nested::split_member(name) {
            Some((_, attribute)) => attribute,
            None => self.0.attributes.iter().all(|own| own.name != name).then_some(name),
        }
    }

    fn change(&self, _before: Before<'_>, _properties: &Map) -> Result<Change, Failure> {
        Ok(Change::InPlace)
    }

    async fn create(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        nested::converge(run, || {
            let template = ChildTemplate::Generated(write_template(&run.instance)?);
            Ok(Child { template, parameters: Map::new() })
        })
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        self.create(cx, run).await
    }

    async fn delete(&self, _cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        Ok(nested::delete(run))
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
        let name = path.first().map(nested::attribute_name);
        let rest = path.get(1..).unwrap_or_default();
        if let Some(member) = name.as_deref().and_then(nested::split_member) {
            return nested::read_member(cx, child, member, rest).await;
        }
        let names: Vec<_> = member_names(instance).collect();
        let ask = async |query| cx.members(child, &names, &query).await;
        let by_name = |values: Vec<Value>| Value::from_iter(names.iter().cloned().zip(values));
        Ok(match name.as_deref() {
            None => {
                let refs = ask(Query::Reference).await?;
                json!({ "refs": refs, "refs_map": by_name(refs), "removed_rsrc_list": [] })
            }
            Some("refs") => select(&ask(Query::Reference).await?.into(), rest),
            // Heat reads no path into these two.
            Some("refs_map") => by_name(ask(Query::Reference).await?),
            Some("removed_rsrc_list") => json!([]),
            Some("attributes") if rest.is_empty() => {
                let message = "\"attributes\" must be followed by an attribute of the members";
                return Err(Failure::new("InvalidTemplateAttribute", message));
            }
            Some("attributes") => by_name(ask(Query::Attribute(rest.to_vec())).await?),
            Some(_) => ask(Query::Attribute(path.to_vec())).await?.into(),
        })
    }
}

fn member_names(group: &Instance) -> impl Iterator<Item = String> + use<> {
    let count = group.properties.get("count").and_then(Value::as_u64).unwrap_or_default();
    (0..count).map(|index| index.to_string())
}

/// JSON, with one member to a line.
fn write_template(group: &Instance) -> Result<String, Failure> {
    let definition = Definition::of(&Partial::Known(group.properties.clone().into()))
        .ok_or_else(|| Failure::new("StackValidationFailed", "resource_def has no type"))?;
    let members: Vec<_> = member_names(group).map(|name| definition.entry(&name)).collect();
    let members = members.join(",");
    Ok(format!("{{\"heat_template_version\":\"{VERSION}\",\"resources\":{{{members}\n}}}}\n"))
}

/// What the members share.
struct Definition {
    type_name: String,
    properties: Partial,
    index_var: String,
}

impl Definition {
    /// None while too little is known to say what a member is.
    fn of(group: &Partial) -> Option<Self> {
        let index_var = known(group, "index_var")?.as_str()?.to_owned();
        let definition = part(group, "resource_def")?;
        let type_name = known(&definition, "type")?.as_str()?.to_owned();
        let properties = match part(&definition, "properties").unwrap_or(Value::Null.into()) {
            Partial::Unknown => Partial::Unknown,
            given => {
                // A null is left out, so that the member's own default applies.
                let mut given = entries(given).ok()?;
                given.retain(|_, value| value.known() != Some(&Value::Null));
                Partial::map(given)
            }
        };
        Some(Self { type_name, properties, index_var })
    }

    fn properties_of(&self, member: &str) -> Partial {
        let mut properties = self.properties.clone();
        self.number(&mut properties, member);
        properties
    }

    /// A member's line in the template. Properties with holes are left out.
    fn entry(&self, member: &str) -> String {
        let mut definition = json!({ "type": self.type_name });
        if let Partial::Known(Value::Object(properties)) = self.properties_of(member)
            && !properties.is_empty()
        {
            definition["properties"] = properties.into();
        }
        format!("\n\"{member}\":{definition}")
    }

    fn number(&self, value: &mut Partial, index: &str) {
        match value {
            Partial::Known(value) => self.number_known(value, index),
            Partial::List(items) => items.iter_mut().for_each(|item| self.number(item, index)),
            Partial::Map(map) => map.values_mut().for_each(|item| self.number(item, index)),
            Partial::Unknown => {}
        }
    }

    /// Puts the index into every string, but not into keys.
    fn number_known(&self, value: &mut Value, index: &str) {
        match value {
            Value::String(text) => *text = text.replace(&self.index_var, index),
            Value::Array(items) => items.iter_mut().for_each(|item| self.number_known(item, index)),
            Value::Object(map) => map.values_mut().for_each(|item| self.number_known(item, index)),
            _ => {}
        }
    }
}

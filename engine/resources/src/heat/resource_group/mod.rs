//! `OS::Heat::ResourceGroup`: `count` copies of one resource, named `0`, `1` and so on.

mod definition;
mod removed;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Limits, Map, Partial, Value};

use super::group::{self, BatchPolicy, CurrentMembers, Definitions, MemberReader, RollingUpdate};
use super::nested;
use crate::descriptor::Passes;
use crate::{
    Adoption, Backing, Context, Descriptor, Exported, Extensions, Failure, Fields, Instance,
    Members, Nesting, Property, Provider, Query, Result, Run, Sample, SecretFlow, Step,
};
use definition::Definition;
use removed::Removed;

/// In the data of a group that is being adopted, whose members are settled already.
const ADOPTED: &str = "adopted";

/// In the data of a group whose create goes in batches, until it has all its members. An update that
/// follows a failed create keeps to those batches.
const CREATING: &str = "creating";

pub(super) struct ResourceGroup(Descriptor);

impl ResourceGroup {
    pub(super) fn new() -> Self {
        let member = [
            Property::string("type").required(),
            Property::map("properties"),
            Property::map("metadata"),
        ];
        let policy = [Property::list("resource_list")
            .about("Members, each by its name or by what get_resource gives for it.")
            .default(json!([]))];
        let updatable = [
            Property::integer("count")
                .about("How many members there are.")
                .default(1)
                .constraint(Constraint::range(Some(0.0), None)),
            Property::map_of("resource_def", member).about("What each member is.").required(),
            Property::list_of_maps("removal_policies", policy)
                .about(
                    "Members to delete. Their names are retired, and new ones make up the count.",
                )
                .default(json!([])),
            Property::string("removal_policies_mode")
                .about("Whether the policies add to the retired names, or take their place.")
                .default("append")
                .constraint(Constraint::allowed_values(["append", "update"])),
        ];
        let descriptor =
            Descriptor::new("OS::Heat::ResourceGroup", "Numbered copies of one resource.")
                .backing(Backing::Stack)
                .any_attribute()
                .secrets(SecretFlow::passes(Passes::AsMember("resource_def")))
                .properties(updatable.map(Property::updatable))
                .properties([Property::string("index_var")
                    .about("The text that stands for a member's index in its property values.")
                    .default("%index%")
                    .constraint(Constraint::length(Some(3), None))])
                .update_policy([
                    Property::map_of("rolling_update", BatchPolicy::rolling_keys()),
                    Property::map_of("batch_create", BatchPolicy::batch_keys()),
                ])
                .attributes([
                    ("refs", "What get_resource gives for each member, in order."),
                    ("refs_map", "The same, by member name."),
                    ("attributes", "The attribute named next in the path, by member name."),
                    ("removed_rsrc_list", "The names that removal policies have retired."),
                ]);
        Self(descriptor)
    }
}

#[async_trait]
impl Provider for ResourceGroup {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { nesting: self, adoption: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let Some(count) = properties.field("count").count() else { return Ok(()) };
        let last = Definition::of(properties).map(|it| it.entry(&count.to_string()));
        group::check_size(count, &last.unwrap_or_default())
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.data.contains_key(ADOPTED) {
            run.progress["policies"] = "applied".into();
            if run.child_complete {
                run.instance.data.shift_remove(ADOPTED);
            }
            return converge(cx, run, None, false).await;
        }
        let batching = BatchPolicy::of(run.instance.update_policy.get("batch_create"));
        run.instance.data.extend(batching.map(|_| (CREATING.to_owned(), true.into())));
        converge(cx, run, batching, true).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let policy = |key| BatchPolicy::of(run.instance.update_policy.get(key));
        let creating = policy("batch_create").filter(|_| run.instance.data.contains_key(CREATING));
        let changes = run.changes("resource_def");
        let batching = match policy("rolling_update") {
            Some(rolling) if changes || creating.is_none() => Some(rolling),
            _ => creating,
        };
        converge(cx, run, batching, changes || creating.is_some()).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some(child) = &instance.physical_id else { return Ok(Value::Null) };
        let removed = Removed::of(instance);
        let count = count(instance);
        let members = || MemberReader { cx, child, names: removed.free().take(count).collect() };
        match path.first().map(nested::attribute_name).as_deref() {
            None => Ok(json!({
                "refs": members().list(Query::Reference).await?,
                "refs_map": members().map(Query::Reference).await?,
                "removed_rsrc_list": removed.into_list(),
            })),
            // Heat reads no path into these two.
            Some("refs_map") => members().map(Query::Reference).await,
            Some("removed_rsrc_list") => Ok(removed.into_list()),
            Some(_) => {
                MemberReader::attribute(cx, child, removed.free_numbers().take(count), path).await
            }
        }
    }
}

impl Nesting for ResourceGroup {
    /// The first member, and the last if its index makes it another. A count that is not known
    /// yet is taken for one.
    fn members(&self, properties: &Partial) -> Option<Members> {
        let count = properties.field("count").count().unwrap_or(1);
        let last = count.min(Limits::get().resources).checked_sub(1)?;
        let definition = Definition::of(properties)?;
        let removed = Removed::listed(properties.field("removal_policies").known());
        let sample = |at: u64, stands_for| {
            let name = removed.free().nth(at as usize)?;
            let (type_name, properties) = (&definition.type_name, definition.properties_of(&name));
            Some(Sample { name, type_name: type_name.clone(), properties, stands_for })
        };
        let mut samples = vec![sample(0, count)?, sample(last, 1)?];
        if samples[0].properties == samples[1].properties {
            samples.pop();
        } else {
            samples[0].stands_for = last;
        }
        Some(Members {
            type_path: &["resource_def", "type"],
            properties_path: &["resource_def", "properties"],
            samples,
        })
    }

    fn member_attribute<'a>(&self, name: &'a str) -> Option<&'a str> {
        group::member_attribute(&self.0, name)
    }
}

impl Adoption for ResourceGroup {
    fn export(&self, instance: &Instance) -> Map {
        Removed::of(instance).export()
    }

    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        Removed::import(instance, exported).store(instance);
        instance.data.extend(exported.record.is_none().then(|| (ADOPTED.to_owned(), true.into())));
        Ok(())
    }
}

fn count(group: &Instance) -> usize {
    group.property("count").count().unwrap_or_default() as usize
}

async fn converge(
    cx: &dyn Context,
    run: &mut Run,
    batching: Option<BatchPolicy>,
    batches_growth: bool,
) -> Result<Step> {
    let shape = ["count", "index_var", "removal_policies", "removal_policies_mode"];
    group::require_properties(run, &shape)?;
    let given = run.property("resource_def").value();
    group::require_known(run, [given, &given["type"], &given["properties"], &given["metadata"]])?;
    // Only once: a reference means nothing after its member has gone.
    if run.progress["policies"].is_null() {
        Removed::after_policies(cx, &run.instance).await?.store(&mut run.instance);
        run.progress["policies"] = "applied".into();
    }
    let definition = Definition::of(&Partial::Known(Map::clone(&run.instance.properties).into()))
        .ok_or_else(|| Failure::invalid("resource_def has no type"))?;
    let (removed, count) = (Removed::of(&run.instance), count(&run.instance));
    let member = |name: String| {
        let entry = definition.entry(&name);
        (name, entry)
    };
    let goal = || removed.free().take(count).map(member).collect::<Definitions>();
    if let Some(batching) = batching {
        let current =
            CurrentMembers::compare(cx, &run.instance).await?.without(|it| removed.contains(it));
        let rolling = RollingUpdate { current: &current, goal: &goal(), batching, batches_growth };
        let spares = removed.free().skip(count).map(member);
        if let Some(step) = rolling.step(cx, run, spares)? {
            return Ok(step);
        }
    }
    if run.child_complete {
        run.instance.data.shift_remove(CREATING);
    }
    nested::converge(run, || Ok(goal().into_child()))
}

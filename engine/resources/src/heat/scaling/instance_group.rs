//! `OS::Heat::InstanceGroup` and `AWS::AutoScaling::AutoScalingGroup`: members that are made from a
//! launch configuration. The first has a fixed size, and the second follows policies.
//!
//! Without a rolling update, a new configuration is for new members only.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Constraint, Partial, Value, python};

use super::launch_configuration::{self, INSTANCE, pair};
use super::model::{self, MODEL};
use super::{Scaling, UpdateScope, check_bounds, first_size, import, member_reader};
use crate::descriptor::Passes;
use crate::heat::group::{self, BatchPolicy};
use crate::heat::sole_attribute;
use crate::{
    Adoption, Backing, Context, Descriptor, Exported, Extensions, Failure, Field, Fields, Instance,
    Members, Nesting, Property, Provider, Query, Result, Run, Sample, SecretFlow, Signals, Step,
    is_unknown,
};

const CONFIGURATION: &str = "LaunchConfigurationName";
const BALANCERS: &str = "LoadBalancerNames";

/// In the group's data: the definition that its latest create or update found.
const MEMBER: &str = "member";

pub(in crate::heat) struct InstanceGroup {
    descriptor: Descriptor,
    /// The properties that hold its least, its desired and its greatest size.
    sizes: [&'static str; 3],
    /// The key of its update policy.
    policy: &'static str,
    scales: bool,
}

impl InstanceGroup {
    pub(in crate::heat) fn fixed() -> Self {
        let descriptor =
            Descriptor::new("OS::Heat::InstanceGroup", "A fixed number of like instances.")
                .properties([Property::integer("Size").about("How many.").required().updatable()]);
        Self::new(descriptor, ["Size"; 3], "RollingUpdate", false)
    }

    pub(in crate::heat) fn auto_scaling() -> Self {
        let sizes = [
            Property::integer("MinSize").about("The fewest instances.").required(),
            Property::integer("MaxSize").about("The most instances.").required(),
            Property::integer("DesiredCapacity").about("The size that a create or an update sets."),
            Property::integer("Cooldown")
                .about("The seconds after a change in which it does not scale."),
        ];
        let about = "Like instances, whose number scaling policies change.";
        let descriptor = Descriptor::new("AWS::AutoScaling::AutoScalingGroup", about)
            .properties(sizes.map(Property::updatable))
            .properties([
                Property::list_of("VPCZoneIdentifier", Property::string(""))
                    .about("The one subnet that the instances are in.")
                    .constraint(Constraint::length(None, Some(1))),
                model::property(),
                Property::integer("HealthCheckGracePeriod").unsupported(),
                Property::string("HealthCheckType").unsupported(),
            ]);
        Self::new(
            descriptor,
            ["MinSize", "DesiredCapacity", "MaxSize"],
            "AutoScalingRollingUpdate",
            true,
        )
    }

    fn new(
        descriptor: Descriptor,
        sizes: [&'static str; 3],
        policy: &'static str,
        scales: bool,
    ) -> Self {
        let keys = [
            Property::integer("MinInstancesInService").default(0),
            Property::integer("MaxBatchSize").default(1),
            Property::string("PauseTime").default("PT0S"),
        ];
        let configuration = Property::string(CONFIGURATION)
            .about("A reference to the members' launch configuration.")
            .updatable();
        let descriptor = descriptor
            .backing(Backing::Stack)
            .secrets(SecretFlow::passes(Passes::ToInstances))
            .properties([
                if scales { configuration } else { configuration.required() },
                Property::list("AvailabilityZones")
                    .about("A change replaces the group. As in Heat, it does not place instances.")
                    .required(),
                Property::list_of_maps("Tags", pair()).about("Tags for every instance."),
                Property::list(BALANCERS)
                    .about("References to load balancers for its instances. A change updates all of those.")
                    .updatable(),
            ])
            .update_policy([Property::map_of(policy, keys)])
            .attributes([("InstanceList", "The instances' addresses, with commas between.")]);
        Self { descriptor, sizes, policy, scales }
    }

    /// Reads the configuration, and keeps what it says for the scalings to come.
    async fn configure(&self, cx: &dyn Context, run: &mut Run) -> Result<()> {
        let (previews, group) = (run.batches.is_some(), &mut run.instance);
        let properties = group.properties.clone();
        let get = |key| properties.field(key).value();
        if let Some(unknown) = [CONFIGURATION, MODEL].map(get).into_iter().find(|it| is_unknown(it))
        {
            let member = json!({ "type": INSTANCE, "properties": unknown });
            group.data.insert(MEMBER.to_owned(), member);
            return Ok(());
        }
        let mut member = match properties.field(CONFIGURATION).text() {
            Some(id) => launch_configuration::member(cx, id, previews).await?,
            None => {
                json!({ "type": INSTANCE, "properties": model::take_from_model(cx, group).await? })
            }
        };
        let mut tags = get("Tags").as_array().cloned().unwrap_or_default();
        let tag = |key| json!({ "Key": key, "Value": group.name });
        if !tags.iter().any(|tag| tag["Key"].as_str().is_some_and(|it| it.starts_with("metering.")))
        {
            tags.push(tag("metering.groupname"));
        }
        tags.extend(self.scales.then(|| tag("metering.AutoScalingGroupName")));
        member["properties"]["Tags"] = tags.into();
        if properties.field(BALANCERS).is_set() {
            member["properties"][BALANCERS] = get(BALANCERS).clone();
        }
        if let Some(subnet) = get("VPCZoneIdentifier").get(0) {
            member["properties"]["SubnetId"] = subnet.clone();
        }
        group.data.insert(MEMBER.to_owned(), member);
        Ok(())
    }

    fn scaling(&self, group: &Instance) -> Scaling {
        let [min, desired, max] = self.sizes.map(|key| group.properties.get(key)?.as_u64());
        Scaling {
            member: group.data.get(MEMBER).cloned().unwrap_or_default(),
            min: min.unwrap_or_default(),
            max: max.unwrap_or_default(),
            desired,
            cooldown: group.property("Cooldown").number(),
            batching: None,
            scope: UpdateScope::None,
            keeps_spares: false,
        }
    }

    /// One step of a create, or of an update with this batch policy.
    async fn converge(
        &self,
        cx: &dyn Context,
        run: &mut Run,
        batching: Option<BatchPolicy>,
    ) -> Result<Step> {
        group::require_properties(run, &self.sizes)?;
        group::require_properties(run, &["Tags", "VPCZoneIdentifier"])?;
        self.configure(cx, run).await?;
        let renews = batching.is_some() && run.changes(CONFIGURATION);
        let scope = match batching {
            _ if renews || run.changes(BALANCERS) => UpdateScope::All,
            Some(_) => UpdateScope::SameProperties,
            None => UpdateScope::None,
        };
        // Heat's clients count on the oldest instances making way for the spares.
        let scaling =
            Scaling { batching, scope, keeps_spares: renews, ..self.scaling(&run.instance) };
        let step = scaling.converge(cx, run).await?;
        // A preview can tell the batches, but not what an unknown configuration makes of a member.
        if let Step::Converge(child) = &step {
            group::require_known(run, [&child.template.generated().into()])?;
        }
        Ok(step)
    }

    fn batching(&self, group: &Instance) -> Result<Option<BatchPolicy>> {
        let Some(policy) = group.update_policy.get(self.policy) else { return Ok(None) };
        let pause = policy["PauseTime"].as_str().and_then(duration).ok_or_else(|| {
            Failure::new("ValueError", "PauseTime must have the form PT1H2M3S, or a part of it")
        })?;
        let count = |key| policy[key].as_u64().unwrap_or_default() as usize;
        let (batch, in_service) = (count("MaxBatchSize").max(1), count("MinInstancesInService"));
        Ok(Some(BatchPolicy { batch, in_service, pause }))
    }
}

#[async_trait]
impl Provider for InstanceGroup {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { nesting: self, signals: self, adoption: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        Field::from(properties).not_both(CONFIGURATION, MODEL)?;
        Field::from(properties).at_least_one(&[CONFIGURATION, MODEL])?;
        check_bounds(properties, self.sizes)
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.batching(&run.instance)?;
        self.converge(cx, run, None).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        self.converge(cx, run, self.batching(&run.instance)?).await
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let Some(members) = member_reader(cx, instance).await? else { return Ok(Value::Null) };
        let addresses = members.list(Query::Attribute(vec!["PublicIp".into()])).await?;
        let text = |ip: &Value| if ip.is_null() { "0.0.0.0".into() } else { python::to_text(ip) };
        let list = Vec::from_iter(addresses.as_array().into_iter().flatten().map(text)).join(",");
        let list = (!list.is_empty()).then(|| list.into());
        Ok(sole_attribute("InstanceList", list.as_ref(), path))
    }
}

impl Nesting for InstanceGroup {
    fn members(&self, properties: &Partial) -> Option<Members> {
        let sample = Sample {
            name: MEMBER.to_owned(),
            type_name: INSTANCE.to_owned(),
            properties: Partial::Unknown,
            stands_for: Some(first_size(properties, self.sizes)).filter(|&size| size > 0)?,
        };
        let path = &[CONFIGURATION];
        Some(Members { type_path: path, properties_path: path, samples: vec![sample] })
    }
}

#[async_trait]
impl Signals for InstanceGroup {
    async fn adjust(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if !self.scales {
            let message = format!("{} has a fixed size.", run.instance.name);
            return Err(Failure::new("ResourceActionNotSupported", message));
        }
        // One from Heat has not read its configuration yet.
        if !run.instance.data.contains_key(MEMBER) {
            self.configure(cx, run).await?;
        }
        self.scaling(&run.instance).adjust(cx, run).await
    }
}

impl Adoption for InstanceGroup {
    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        import(instance, exported, instance.property("Cooldown").number());
        Ok(())
    }
}

/// Reads the hours, minutes and seconds of an ISO 8601 duration.
fn duration(text: &str) -> Option<Duration> {
    jiff::fmt::temporal::SpanParser::new().parse_unsigned_duration(text).ok()
}

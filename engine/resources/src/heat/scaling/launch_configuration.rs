//! `AWS::AutoScaling::LaunchConfiguration`: holds the definition of an instance group's members.

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Partial, Value};

use super::model::{self, MODEL};
use crate::descriptor::Passes;
use crate::heat::use_name_as_id;
use crate::{
    Adoption, Context, Descriptor, Exported, Extensions, Failure, Fields, Instance, Property,
    Provider, Query, Result, Run, SecretFlow, Step,
};

/// The type of the members. An environment may map it.
pub(super) const INSTANCE: &str = "AWS::EC2::Instance";

/// The attribute that groups read. Templates cannot name it.
const MEMBER: &str = "member";

pub(in crate::heat) struct LaunchConfiguration(Descriptor);

impl LaunchConfiguration {
    pub(in crate::heat) fn new() -> Self {
        let about = "The properties and metadata of the instances in a group.";
        Self(
            Descriptor::new("AWS::AutoScaling::LaunchConfiguration", about)
                .secrets(SecretFlow::passes(Passes::ToInstanceGroups))
                .properties([
                    Property::string("ImageId").about("The image to boot."),
                    Property::string("InstanceType").about("The flavor."),
                    Property::string("KeyName").about("The key pair."),
                    Property::string("UserData").about("The user data."),
                    Property::list("SecurityGroups").about("The names of security groups."),
                    Property::list("BlockDeviceMappings").about("The volumes to attach."),
                    Property::list_of_maps("NovaSchedulerHints", pair())
                        .about("Hints to the scheduler."),
                    model::property(),
                    Property::string("KernelId").unsupported(),
                    Property::string("RamDiskId").unsupported(),
                ]),
        )
    }
}

/// The keys of a tag or a hint.
pub(super) fn pair() -> [Property; 2] {
    ["Key", "Value"].map(|key| Property::string(key).required())
}

/// A member's definition, from the configuration with this id in the same stack.
pub(super) async fn member(cx: &dyn Context, id: &str, previews: bool) -> Result<Value> {
    let stack = &cx.stack().id;
    let (named, others): (Vec<_>, Vec<_>) = cx
        .list_resources(stack)
        .await?
        .into_iter()
        .partition(|it| it.physical_id.as_deref() == Some(id));
    // An update may go back to a configuration that a failed one has replaced.
    if previews && named.is_empty() && others.iter().any(|it| !it.settled) {
        return Err(Failure::new(Run::NOT_KNOWN, "The launch configuration is not known yet"));
    }
    let named = named.into_iter().map(|it| it.name);
    let query = Query::Attribute(vec![MEMBER.into()]);
    let answers = cx.members(stack, &Vec::from_iter(named), &query).await?;
    answers.into_iter().find(|answer| answer["type"] == INSTANCE).ok_or_else(|| {
        let message = "LaunchConfigurationName must refer to a launch configuration in this stack";
        Failure::new("ValueError", message)
    })
}

#[async_trait]
impl Provider for LaunchConfiguration {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { adoption: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let lacks = |key: &&str| properties.field(key).partial().is_none();
        match ["ImageId", "InstanceType"].into_iter().find(lacks) {
            Some(key) if properties.field(MODEL).is_unset() => {
                Err(Failure::invalid(format!("{key} is required")))
            }
            _ => Ok(()),
        }
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        model::take_from_model(cx, &mut run.instance).await?;
        use_name_as_id(run);
        Ok(Step::Done)
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        Ok(match path {
            [] => Map::new().into(),
            [name] if name == MEMBER => {
                let mut properties = model::like_model(cx, instance).await?;
                properties.extend(Map::clone(&instance.properties));
                properties.shift_remove(MODEL);
                json!({ "type": INSTANCE, "properties": properties, "metadata": instance.metadata })
            }
            _ => Value::Null,
        })
    }
}

impl Adoption for LaunchConfiguration {
    /// Heat exports no id for it.
    fn import(&self, instance: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let name = exported.record.map(|it| it.physical_name.to_owned());
        instance.physical_id.get_or_insert_with(|| name.unwrap_or_else(|| instance.id.clone()));
        Ok(())
    }
}

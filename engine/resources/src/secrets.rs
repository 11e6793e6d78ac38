//! Where the secrets of each type come from, and where those that it is given go.
//!
//! A type that is not listed makes no secret, and its attributes may repeat its properties. That is
//! true of nearly every object in a cloud.

use settle_template::{Map, Marks, Value};

use crate::Query;

/// What a type does with secrets.
#[derive(Clone, Copy, Debug, Default)]
pub struct SecretFlow {
    /// The paths in its attributes to the secrets that it makes.
    made: &'static [&'static [&'static str]],
    /// Whether `get_resource` gives one.
    by_reference: bool,
    /// The key in its data under which it keeps one.
    kept: Option<&'static str>,
    /// A property that is a secret whatever it is made from.
    password: Option<&'static str>,
    passes: Passes,
}

/// Where a type puts what it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Passes {
    /// Into an object outside, which may repeat it anywhere.
    #[default]
    ToObject,
    /// Into none of its attributes.
    Nowhere,
    /// From the property `value` into this attribute.
    ToAttribute(&'static str),
    ToConfig,
    /// To a script, which may print it.
    ToGuest,
    /// From the property that is a member's definition.
    AsMember(&'static str),
    /// From the property that holds the members' properties.
    AsMemberProperties(&'static str),
    /// From its own properties to those of a deployment for each server.
    ToDeployments,
    /// To the instance groups that name it.
    ToInstanceGroups,
    /// From its launch configuration to its members.
    ToInstances,
}

const POLL_URL: &[&str] = &["os_collect_config", "request", "metadata_url"];

impl SecretFlow {
    /// That of the type with this schema name.
    pub fn of(implementation: &str) -> Self {
        let passes = |passes| Self { passes, ..Self::default() };
        let makes = |made| Self { made, ..Self::default() };
        let only_makes = |made| Self { made, ..passes(Passes::Nowhere) };
        match implementation {
            "OS::Heat::RandomString" => {
                Self { by_reference: true, kept: Some("value"), ..only_makes(&[&["value"]]) }
            }
            "OS::Nova::KeyPair" => Self { kept: Some("private_key"), ..makes(&[&["private_key"]]) },
            "OS::Nova::Server" => Self {
                password: Some("admin_pass"),
                ..makes(&[
                    &["console_urls"],
                    POLL_URL,
                    &["show", "OS-EXT-SRV-ATTR:user_data"],
                    &["show", "adminPass"],
                ])
            },
            "OS::Heat::DeployedServer" => makes(&[POLL_URL]),
            "OS::Heat::ScalingPolicy" => only_makes(&[&["alarm_url"], &["signal_url"]]),
            "OS::Heat::WaitConditionHandle" => {
                only_makes(&[&["token"], &["endpoint"], &["curl_cli"], &["signal"]])
            }
            "AWS::AutoScaling::ScalingPolicy"
            | "AWS::CloudFormation::WaitConditionHandle"
            | "OS::Heat::UpdateWaitConditionHandle" => {
                Self { by_reference: true, ..only_makes(&[&["AlarmUrl"]]) }
            }
            // Nothing tells what a guest, or another region, has made these of.
            "OS::Heat::WaitCondition" | "AWS::CloudFormation::WaitCondition" => {
                only_makes(&[&["data"], &["Data"]])
            }
            "OS::Heat::Stack" => {
                makes(&[&["outputs"], &["show", "outputs"], &["show", "parameters"]])
            }
            "OS::Heat::Value" => passes(Passes::ToAttribute("value")),
            "OS::Heat::TestResource" => passes(Passes::ToAttribute("output")),
            "OS::Heat::SoftwareConfig"
            | "OS::Heat::StructuredConfig"
            | "OS::Heat::SoftwareComponent"
            | "OS::Heat::CloudConfig"
            | "OS::Heat::MultipartMime" => passes(Passes::ToConfig),
            "OS::Heat::SoftwareDeployment" | "OS::Heat::StructuredDeployment" => {
                passes(Passes::ToGuest)
            }
            "OS::Heat::SoftwareDeploymentGroup" | "OS::Heat::StructuredDeploymentGroup" => {
                passes(Passes::ToDeployments)
            }
            "OS::Heat::ResourceGroup" => passes(Passes::AsMember("resource_def")),
            "OS::Heat::AutoScalingGroup" => passes(Passes::AsMember("resource")),
            "OS::Heat::ResourceChain" => passes(Passes::AsMemberProperties("resource_properties")),
            "AWS::AutoScaling::LaunchConfiguration" => passes(Passes::ToInstanceGroups),
            "OS::Heat::InstanceGroup" | "AWS::AutoScaling::AutoScalingGroup" => {
                passes(Passes::ToInstances)
            }
            _ => Self::default(),
        }
    }

    /// The secrets that it has made, in its answer to a query.
    pub fn made(&self, query: &Query) -> Marks {
        let Query::Attribute(path) = query else { return Marks::whole_if(self.by_reference) };
        let all = self.made.iter().fold(Marks::None, |all, at| all.and(&Marks::Whole.under(at)));
        all.select(path).clone()
    }

    /// The secret that it keeps in a resource's data.
    pub fn kept<'a>(&self, data: &'a Map) -> Option<&'a str> {
        data.get(self.kept?)?.as_str()
    }

    /// Those of these properties that are secret whatever they are made from.
    pub fn passwords(&self, properties: &Map) -> Marks {
        Marks::of(
            self.password.filter(|it| properties.contains_key(*it)).map(|it| (it, Marks::Whole)),
        )
    }

    /// The marks of all its attributes, from those of its properties and from whether a config that
    /// it [names](Self::configs) holds a secret.
    pub fn attributes(&self, properties: &Marks, in_configs: bool) -> Marks {
        let marked = |names: &[&str]| names.iter().any(|name| properties.part(name).any());
        match self.passes {
            Passes::ToObject => {
                // The cloud may spell a value, or order a list, in its own way.
                let namesakes = match properties {
                    Marks::Parts(parts) => Marks::of(parts.keys().map(|name| (name, Marks::Whole))),
                    all => all.clone(),
                };
                namesakes.clone().under(&["show"]).and(&namesakes)
            }
            Passes::ToAttribute(name) => properties.part("value").clone().under(&[name]),
            Passes::ToConfig => {
                let is_written = in_configs || marked(&["cloud_config", "parts", "configs"]);
                let config = Marks::whole_if(is_written).and(properties.part("config"));
                let rest = ["group", "inputs", "outputs", "options"]
                    .map(|name| (name, Marks::whole_if(in_configs || marked(&[name]))));
                let show = Marks::of(rest).and(&config.clone().under(&["config"]));
                Marks::of([("config", config), ("show", show)])
            }
            Passes::ToGuest => Marks::whole_if(in_configs || marked(&["input_values"])),
            _ => Marks::None,
        }
    }

    /// The same for its answer to one query.
    pub fn passed(&self, query: &Query, properties: &Marks, in_configs: bool) -> Marks {
        match query {
            Query::Attribute(path) if path.first().is_none_or(|it| it != "deploy_status_code") => {
                self.attributes(properties, in_configs).select(path).clone()
            }
            _ => Marks::None,
        }
    }

    /// Whether its attributes come from outside, where no mark follows a secret.
    pub fn quotes(&self) -> bool {
        matches!(self.passes, Passes::ToObject | Passes::ToGuest)
    }

    /// Whether it is a software config.
    pub fn is_config(&self) -> bool {
        self.passes == Passes::ToConfig
    }

    /// Whether it is a deployment, which keeps the config and the outputs of its last run.
    pub fn is_deployment(&self) -> bool {
        self.passes == Passes::ToGuest
    }

    /// The texts among its properties that may be the ids of configs whose contents it takes over.
    pub fn configs<'a>(&self, properties: &'a Map) -> Vec<&'a str> {
        let named = match (self.passes, properties.get("parts")) {
            (Passes::ToGuest, _) => Vec::from_iter(properties.get("config")),
            (Passes::ToConfig, Some(Value::Array(parts))) => {
                parts.iter().map(|part| &part["config"]).collect()
            }
            _ => Vec::new(),
        };
        named.into_iter().filter_map(Value::as_str).collect()
    }

    /// Whether it is the definition of the members of the groups that refer to it.
    pub fn defines_members(&self) -> bool {
        self.passes == Passes::ToInstanceGroups
    }

    /// For a group, the marks of each member's definition. `referred` are those of the resource
    /// that [defines](Self::defines_members) its members, if it refers to one.
    pub fn members(&self, properties: &Marks, referred: Option<&Marks>) -> Marks {
        let from = |name, to| properties.part(name).spread().under(&["properties", to]);
        match self.passes {
            Passes::AsMember(name) => properties.part(name).clone(),
            Passes::AsMemberProperties(name) => {
                properties.part(name).clone().under(&["properties"])
            }
            Passes::ToDeployments => {
                properties.clone().under(&["properties"]).and(&from("servers", "server"))
            }
            Passes::ToInstances => (referred.cloned().unwrap_or(Marks::Whole))
                .and(&from("Tags", "Tags"))
                .and(&from("VPCZoneIdentifier", "SubnetId")),
            _ => Marks::None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Catalog;

    #[test]
    fn every_attribute_that_sounds_like_a_secret_is_declared_as_one() {
        let catalog = Catalog::standard();
        let mut declared = 0;
        for schema in catalog.schemas() {
            for name in schema.attributes.iter().map(|attribute| attribute.name) {
                let words = ["url", "private", "token", "password", "secret", "collect"];
                if words.iter().any(|word| name.to_lowercase().contains(word)) {
                    let made =
                        SecretFlow::of(schema.name).made(&Query::Attribute(vec![json!(name)]));
                    assert!(made.any(), "{name} of {}", schema.name);
                    declared += 1;
                }
            }
        }
        assert!(declared >= 8, "{declared}");
    }

    #[test]
    fn every_group_hands_its_marks_to_its_members() {
        let catalog = Catalog::standard();
        let holds_stack = |name| catalog.get(name).is_some_and(|kind| kind.holds_stack());
        let groups =
            Vec::from_iter(catalog.schemas().map(|it| it.name).filter(|it| holds_stack(it)));
        assert!(groups.len() >= 7, "{groups:?}");
        for name in groups {
            assert!(SecretFlow::of(name).members(&Marks::Whole, None).any(), "{name}");
        }
    }
}

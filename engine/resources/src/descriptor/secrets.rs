//! Where the secrets of each type come from, and where those that it is given go.
//!
//! Unless its descriptor says otherwise, a type makes no secret, and its attributes may repeat its
//! properties. That is true of nearly every object in a cloud.

use settle_template::{Map, Marks, Value};

/// What a type does with secrets.
#[derive(Clone, Debug, Default)]
pub struct SecretFlow {
    /// The paths in its attributes to the secrets that it makes.
    made: Vec<String>,
    /// Whether `get_resource` gives one.
    by_reference: bool,
    /// The key in its data under which it keeps one.
    kept: Option<String>,
    /// The properties that are secrets whatever they are made from.
    passwords: Vec<String>,
    /// Whether all its attributes and all its data count as secrets.
    is_total: bool,
    passes: Passes,
}

/// Where a type puts what it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Passes {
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
    /// From the property that holds the parameters of its nested stack.
    AsParameters(&'static str),
    /// From its own properties to those of a deployment for each server.
    ToDeployments,
    /// To the instance groups that name it.
    ToInstanceGroups,
    /// From its launch configuration to its members.
    ToInstances,
}

/// What to ask of a resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// Its `get_resource` value.
    Reference,
    /// Its `get_attr` value along this path.
    Attribute(Vec<Value>),
}

impl SecretFlow {
    /// That of a type which makes secrets. Each is a path into its attributes, with dots between.
    pub fn makes<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        Self { made: paths.into_iter().map(String::from).collect(), ..Self::default() }
    }

    /// That of a type about which nothing is known.
    pub(crate) fn total() -> Self {
        Self { is_total: true, by_reference: true, ..Self::default() }
    }

    /// Whether this data of a resource has a secret.
    pub fn is_in(&self, data: &Map) -> bool {
        self.is_total || self.kept(data).is_some()
    }

    /// It keeps one under this key of its data.
    pub fn keeps(self, key: &str) -> Self {
        Self { kept: Some(key.into()), ..self }
    }

    /// This property is a secret whatever it is made from. `LIST.KEY` is that key of each item.
    pub fn password(mut self, property: &str) -> Self {
        self.passwords.push(property.into());
        self
    }

    /// Its attributes repeat none of its properties.
    pub(crate) fn alone(self) -> Self {
        Self { passes: Passes::Nowhere, ..self }
    }

    /// `get_resource` gives a secret.
    pub fn by_reference(self, by_reference: bool) -> Self {
        Self { by_reference, ..self }
    }

    pub(crate) fn passes(passes: Passes) -> Self {
        Self { passes, ..Self::default() }
    }

    /// The secrets that it has made, in its answer to a query.
    pub fn made(&self, query: &Query) -> Marks {
        let Query::Attribute(path) = query else { return Marks::whole_if(self.by_reference) };
        let marked = |at: &String| Marks::Whole.under(&Vec::from_iter(at.split('.')));
        let all =
            self.made.iter().fold(Marks::whole_if(self.is_total), |all, at| all.and(&marked(at)));
        all.select(path).clone()
    }

    /// The key of the secret that it keeps in a resource's data.
    pub fn kept_under(&self) -> Option<&str> {
        self.kept.as_deref()
    }

    /// That secret.
    pub fn kept<'a>(&self, data: &'a Map) -> Option<&'a str> {
        data.get(self.kept_under()?)?.as_str()
    }

    /// The keys under which a template writes its [passwords](Self::password).
    pub fn password_keys(&self) -> impl Iterator<Item = &str> {
        self.passwords.iter().filter_map(|path| path.rsplit('.').next())
    }

    /// Those of these properties that are secret whatever they are made from.
    pub fn passwords(&self, properties: &Map) -> Marks {
        let marks = |path: &String| {
            let (name, key) =
                path.split_once('.').map_or((&**path, None), |(name, key)| (name, Some(key)));
            let marks = match (properties.get(name), key) {
                (Some(Value::Array(items)), Some(key)) => {
                    Marks::of(items.iter().map(|_| Marks::Whole.under(&[key])).enumerate())
                }
                (given, _) => Marks::whole_if(given.is_some()),
            };
            marks.under(&[name])
        };
        self.passwords.iter().fold(Marks::None, |all, path| all.and(&marks(path)))
    }

    /// The marks of all its attributes, from those of its properties and from whether a config that
    /// it [names](Self::configs) holds a secret.
    pub fn attributes(&self, properties: &Marks, in_configs: bool) -> Marks {
        let marked = |names: &[&str]| names.iter().any(|name| properties.part(name).any());
        match self.passes {
            Passes::ToObject => {
                // The cloud may spell a value, or order a list, in its own way.
                let same_name = match properties {
                    Marks::Parts(parts) => Marks::of(parts.keys().map(|name| (name, Marks::Whole))),
                    all => all.clone(),
                };
                same_name.clone().under(&["show"]).and(&same_name)
            }
            Passes::ToAttribute(name) => properties.part(name).clone().under(&[name]),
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

    /// For a type that holds a stack, the marks of that stack's parameters.
    pub fn parameters<'a>(&self, properties: &'a Marks) -> &'a Marks {
        if let Passes::AsParameters(name) = self.passes {
            properties.part(name)
        } else {
            properties
        }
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

//! One plug-in: its program, its configuration's schema, and the start of its processes.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use settle_resources::{Descriptor, Failure, Invalid, Property, Result};
use settle_template::{Map, Partial, Value};

use crate::address::{Hosts, is_address};
use crate::folder::Program;
use crate::pool::Pool;
use crate::process::Process;
use crate::protocol::messages::{Empty, Found, Named, Schemas, ValidateConfiguration, Verdict};
use crate::protocol::{Method, check};
use crate::schema::Block;

/// What the names of all types begin with.
pub(crate) const RESOURCE: &str = "Tofu::";
pub(crate) const DATA_SOURCE: &str = "Tofu::Data::";
pub(crate) const CONFIGURATION: &str = "Tofu::Provider::";
pub(crate) const PROVIDER: &str = Descriptor::PROVIDER;
/// The property in which a configuration gives the values by which it has reached the same objects before.
pub(crate) const FORMERLY: &str = "formerly";
/// The release of OpenTofu as which Settle presents itself. Some plug-ins check for a least one.
const CLIENT_VERSION: &str = "1.8.0";

/// A configured process, or why there is none.
pub(crate) type Started = Result<Process>;

pub(crate) struct Plugin {
    pub(crate) program: Program,
    pub(crate) configuration: Block,
    pub(crate) is_schema_optional: bool,
    pub(crate) pool: Arc<Pool<Started>>,
    pub(crate) hosts: Hosts,
}

/// What `get_resource` gives for a configuration, as JSON text. So each resource has a copy, and
/// can be read and deleted without the template. This form is stored.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Configuration {
    pub(crate) provider: String,
    /// The physical id of its resource.
    pub(crate) id: Option<String>,
    pub(crate) properties: Map,
}

/// One type of resource or of data source.
pub(crate) struct Kind {
    pub(crate) plugin: Arc<Plugin>,
    /// As the plug-in calls it.
    pub(crate) name: String,
    pub(crate) block: Block,
    /// The version of its schema.
    pub(crate) version: i64,
}

impl Plugin {
    pub(crate) fn name(&self) -> &str {
        &self.program.name
    }

    /// Whether its objects are on a server, as far as its configuration tells.
    pub(crate) fn has_server(&self) -> bool {
        self.configuration.attributes.iter().any(|it| it.is_required || is_address(&it.name))
    }

    /// A failure that is no answer of the plug-in's. `what` follows its name.
    pub(crate) fn fault(&self, what: &str) -> Failure {
        Failure::new(Self::FAULT, format!("the provider {} {what}", self.name()))
    }

    pub(crate) const FAULT: &str = "ProviderFault";

    pub(crate) async fn start(&self, configuration: Option<&[u8]>) -> Started {
        let fault = |what: String| self.fault(&what);
        let process = Process::start(&self.program.path).await.map_err(fault)?;
        if !self.is_schema_optional {
            process.call::<_, Empty>(Method::SCHEMAS, Empty {}).await.map_err(fault)?;
        }
        let Some(config) = configuration else { return Ok(process) };
        let refused = |it: Failure| {
            let message =
                format!("the provider {} cannot be configured: {}", self.name(), it.message);
            Failure { message, ..it }
        };
        let request = ValidateConfiguration { config: config.to_vec().into() };
        let answer: Found =
            process.call(Method::VALIDATE_CONFIGURATION, request).await.map_err(fault)?;
        check(&answer.diagnostics).map_err(refused)?;
        let request = Named {
            name: CLIENT_VERSION.into(),
            value: config.to_vec().into(),
            private: Vec::new(),
        };
        let answer: Verdict = process.call(Method::CONFIGURE, request).await.map_err(fault)?;
        check(&answer.diagnostics).map_err(refused)?;
        Ok(process)
    }

    /// The configuration that a resource's properties name. `None` if a preview does not know it.
    pub(crate) fn configuration_in(&self, properties: &Map) -> Result<Option<Configuration>> {
        let name = self.name();
        let named = match properties.get(PROVIDER) {
            None => Some(Configuration { provider: name.into(), ..Configuration::default() }),
            Some(text) if settle_resources::is_unknown(text) => return Ok(None),
            Some(text) => text.as_str().and_then(|it| serde_json::from_str(it).ok()),
        };
        named.filter(|it| it.provider == name).map(Some).ok_or_else(|| {
            Failure::invalid(format!("{PROVIDER} must be get_resource of a {CONFIGURATION}{name}"))
        })
    }

    /// The same where all is known, as it is in a step and in what is stored.
    pub(crate) fn known_configuration_in(&self, properties: &Map) -> Result<Configuration> {
        let unknown = || Failure::invalid(format!("its {PROVIDER} is not known"));
        self.configuration_in(properties)?.ok_or_else(unknown)
    }

    /// The configuration as the plug-in takes it. Its secrets are added to those that are `found`.
    pub(crate) fn encode(
        &self,
        it: &Configuration,
        found: &mut BTreeSet<String>,
    ) -> Result<Vec<u8>> {
        let config = self.configuration.config(&it.properties).map_err(placed)?;
        self.configuration.secrets(&config, found);
        Ok(self.configuration.kind.encode(&config))
    }
}

/// Asks a new process for the schemas of a program. The error follows its name in a sentence.
pub(crate) async fn schemas(
    program: &Program,
) -> Result<(Schemas, crate::protocol::Protocol), String> {
    let process = Process::start(&program.path).await?;
    let schemas: Schemas = process.call(Method::SCHEMAS, Empty {}).await?;
    check(&schemas.diagnostics).map_err(|it| format!("has no schemas: {}", it.message))?;
    Ok((schemas, process.client.protocol))
}

impl Kind {
    /// Its descriptor, whose name begins with `prefix`.
    pub(crate) fn describe(&self, prefix: &str) -> Descriptor {
        let configuration = format!("{CONFIGURATION}{}", self.plugin.name());
        let provider = Property::string(PROVIDER).of_plugin();
        let provider = provider.about(format!("get_resource of a {configuration}."));

        let mut own = self.block.describe(format!("{prefix}{}", self.name), |_, it| it);
        // What is on a server is told by its configuration, even if that has only defaults.
        own.properties.push(if self.plugin.has_server() { provider.required() } else { provider });
        let has_secret_id = self.block.attribute("id").is_some_and(|it| it.is_sensitive);
        own.secrets = own.secrets.password(PROVIDER).by_reference(has_secret_id);
        if self.block.has_secrets() {
            own.secrets = own.secrets.keeps(crate::state::STATE);
        }
        Descriptor { plugin: Some(configuration), carries_marker: false, ..own }
    }

    /// Converts properties by a descriptor, and checks the types that it cannot express.
    pub(crate) fn convert(
        &self,
        own: &Descriptor,
        properties: Partial,
    ) -> Result<Partial, Invalid> {
        convert(&self.block, own, properties, |it| self.plugin.configuration_in(it).map(drop))
    }

    pub(crate) fn config(&self, properties: &Map) -> Result<Value> {
        self.block.config(properties).map_err(placed)
    }
}

pub(crate) fn convert(
    block: &Block,
    own: &Descriptor,
    properties: Partial,
    check: impl Fn(&Map) -> Result<()>,
) -> Result<Partial, Invalid> {
    let converted = own.convert(properties)?;
    if let Value::Object(properties) = settle_resources::filled(converted.clone()) {
        block.config(&properties)?;
        check(&properties)?;
    }
    Ok(converted)
}

fn placed(Invalid { path, failure }: Invalid) -> Failure {
    Failure { message: format!("{}: {}", path.join("."), failure.message), ..failure }
}

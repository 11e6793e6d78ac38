//! The plug-ins that a process may use, as a part of its catalog.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use settle_resources::{Plugins, Provider};

use crate::address::Hosts;
use crate::configuration::ConfigurationType;
use crate::data_source::DataSource;
use crate::folder::{self, Program};
use crate::missing::Missing;
use crate::plugin::{self, CONFIGURATION, DATA_SOURCE, Kind, Plugin, RESOURCE, Started};
use crate::pool::Pool;
use crate::protocol::messages::NamedSchema;
use crate::resource::ResourceType;
use crate::schema::Block;

const LONGEST_LOAD: Duration = Duration::from_secs(30);

type Types = BTreeMap<String, Arc<dyn Provider>>;

/// The providers in a folder. Each is run for its schemas when one of its types is first asked for.
pub struct Providers {
    folder: Option<PathBuf>,
    /// The only ones that may be used, in a server.
    allowed: Option<Vec<String>>,
    found: OnceLock<Result<BTreeMap<String, Entry>, String>>,
    pool: Arc<Pool<Started>>,
}

struct Entry {
    program: Result<Program, String>,
    types: OnceLock<Result<Types, String>>,
}

impl Providers {
    /// All that are in the folder.
    pub fn all(folder: Option<&Path>) -> Self {
        Self {
            folder: folder.map(Path::to_owned),
            allowed: None,
            found: OnceLock::new(),
            pool: Pool::new(),
        }
    }

    /// Only those with these names. They are loaded at once, so that no request waits for that.
    pub fn only(folder: Option<&Path>, names: &[String]) -> Result<Self, String> {
        let own = Self { allowed: Some(names.to_vec()), ..Self::all(folder) };
        names.iter().try_for_each(|name| own.types_of(name).map(drop))?;
        Ok(own)
    }

    fn entries(&self) -> Result<&BTreeMap<String, Entry>, String> {
        let scan = || {
            let Some(folder) = &self.folder else { return Ok(BTreeMap::new()) };
            let found = folder::scan(folder);
            let found = found.map_err(|error| format!("--provider-dir cannot be read: {error}"))?;
            let entry = |(name, program)| (name, Entry { program, types: OnceLock::new() });
            Ok(found.into_iter().map(entry).collect())
        };
        self.found.get_or_init(scan).as_ref().map_err(Clone::clone)
    }

    /// The names of those that it may use.
    fn names(&self) -> Vec<&str> {
        match &self.allowed {
            Some(allowed) => allowed.iter().map(String::as_str).collect(),
            None => self.entries().into_iter().flatten().map(|it| it.0.as_str()).collect(),
        }
    }

    fn types_of(&self, name: &str) -> Result<&Types, String> {
        let guess = || settle_template::suggestion(name, self.names());
        if self.allowed.as_ref().is_some_and(|it| !it.iter().any(|it| it == name)) {
            return Err(format!("this server or worker has no --allow-provider {name}{}", guess()));
        }
        let entry = self.entries()?.get(name).ok_or_else(|| match self.folder {
            None => format!("it needs the provider {name}; name its folder with --provider-dir"),
            Some(_) if self.allowed.is_some() => format!("--provider-dir has no provider {name}"),
            Some(_) => format!("--provider-dir has no provider {name}{}", guess()),
        })?;
        let program =
            entry.program.as_ref().map_err(|why| format!("the provider {name}: {why}"))?;
        let load = || self.load(program).map_err(|what| format!("the provider {name} {what}"));
        entry.types.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// It is asked from code that cannot await, so it has a thread and a runtime of its own.
    fn load(&self, program: &Program) -> Result<Types, String> {
        let ask = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.map_err(|error| format!("cannot be started: {error}"))?;
            let answer = runtime.block_on(async {
                tokio::time::timeout(LONGEST_LOAD, plugin::schemas(program)).await
            });
            answer.map_err(|_| format!("has not told its schemas within {LONGEST_LOAD:?}"))?
        };
        let asked = std::thread::scope(|scope| scope.spawn(ask).join());
        let (schemas, protocol) = asked.map_err(|_| "cannot be asked for its schemas")??;

        let read = |block| Block::read(block, protocol).ok_or("has a schema that makes no sense");
        let plugin = Arc::new(Plugin {
            program: program.clone(),
            configuration: read(schemas.configuration.block)?,
            is_schema_optional: schemas.capabilities.is_schema_optional,
            pool: self.pool.clone(),
            hosts: Hosts::new(),
        });
        let kind = |NamedSchema { name, schema }| -> Result<Kind, String> {
            Ok(Kind {
                plugin: plugin.clone(),
                name,
                block: read(schema.block)?,
                version: schema.version,
            })
        };
        let is_own = |it: &NamedSchema| plugin_of(&it.name) == program.name;
        let mut all: Vec<Arc<dyn Provider>> =
            vec![Arc::new(ConfigurationType::new(plugin.clone()))];
        for schema in schemas.resources.into_iter().filter(is_own) {
            let kind = kind(schema)?;
            all.push(Arc::new(ResourceType::new(Kind {
                block: kind.block.without_settable_id(),
                ..kind
            })));
        }
        for schema in schemas.data_sources.into_iter().filter(is_own) {
            all.push(Arc::new(DataSource::new(kind(schema)?)));
        }
        Ok(all.into_iter().map(|it| (it.descriptor().name.clone(), it)).collect())
    }

    /// The types of the plug-in that a type's name leads to. `None` if it leads to none.
    fn types_beside(&self, name: &str) -> Option<Result<&Types, String>> {
        let own =
            [CONFIGURATION, DATA_SOURCE, RESOURCE].iter().find_map(|it| name.strip_prefix(it))?;
        Some(self.types_of(plugin_of(own)))
    }
}

/// As in OpenTofu, a type's name begins with its plug-in's.
fn plugin_of(name: &str) -> &str {
    name.split_once('_').map_or(name, |it| it.0)
}

impl Plugins for Providers {
    fn get(&self, name: &str) -> Option<&Arc<dyn Provider>> {
        self.types_beside(name)?.ok()?.get(name)
    }

    fn all(&self) -> Vec<&Arc<dyn Provider>> {
        let types = |name| self.types_of(name).inspect_err(|why| tracing::error!("{why}")).ok();
        self.names().into_iter().filter_map(types).flat_map(Types::values).collect()
    }

    fn refusal(&self, name: &str) -> Option<String> {
        let own = name.rsplit("::").next()?;
        let Some(types) = self.types_beside(name) else {
            let is_meant = own.contains('_') && self.names().contains(&plugin_of(own));
            return is_meant.then(|| format!("a provider's type is written {RESOURCE}{own}"));
        };
        match types {
            Ok(types) if types.contains_key(name) => None,
            Ok(types) if types.contains_key(&format!("{DATA_SOURCE}{own}")) => {
                Some(format!("its provider has only the data source {DATA_SOURCE}{own}"))
            }
            Ok(types) => {
                let guess = settle_template::suggestion(name, types.keys().map(String::as_str));
                Some(format!("its provider has no such type{guess}"))
            }
            Err(why) => Some(why),
        }
    }

    fn stand_in(&self, name: &str) -> Option<Arc<dyn Provider>> {
        let why = self.refusal(name).filter(|_| name.starts_with(RESOURCE))?;
        Some(Arc::new(Missing::new(name, &why)))
    }
}

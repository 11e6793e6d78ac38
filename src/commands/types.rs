//! `settle types` and `settle schema`: what a template's author looks up. They need no database.

use clap::Args;
use settle_proto::v1;
use settle_resources::Catalog;
use settle_template::suggestion;
use tonic::{Code, Status};

use crate::{
    client::{Client, Stub},
    error::Error,
    options::Global,
    ui::{Terminal, reference},
};

/// List the resource types, or describe one
#[derive(Args)]
pub(crate) struct Types {
    /// A type's name, or a part of it
    #[arg(value_name = "TYPE")]
    name: Option<String>,
}

/// Print a JSON Schema of templates, for completion and checks in an editor
#[derive(Args)]
pub(crate) struct Schema;

/// Where the types are known.
enum Reference {
    Here(Catalog),
    Server(Box<Client>),
}

impl Reference {
    async fn open(global: &Global, terminal: &Terminal) -> Result<Self, Error> {
        Ok(match global.server {
            Some(_) => Self::Server(Client::open(global, terminal).await?.into()),
            None => Self::Here(global.catalog().clone()),
        })
    }

    async fn list(&self) -> Result<Vec<v1::ResourceType>, Status> {
        match self {
            Self::Here(catalog) => settle_api::list_types(catalog),
            Self::Server(client) => {
                let request = v1::ListResourceTypesRequest::default();
                Ok(client.call(request, Stub::list_resource_types).await?.resource_types)
            }
        }
    }

    async fn describe(&self, name: &str) -> Result<v1::GetResourceTypeResponse, Status> {
        match self {
            Self::Here(catalog) => settle_api::describe_type(
                catalog,
                catalog.get(name).map_or(name, |it| &it.descriptor().name),
            ),
            Self::Server(client) => {
                let request =
                    v1::GetResourceTypeRequest { name: name.into(), ..Default::default() };
                client.call(request, Stub::get_resource_type).await
            }
        }
    }
}

impl Types {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let (types, name) =
            (Reference::open(global, terminal).await?, self.name.unwrap_or_default());
        if !name.is_empty() {
            match types.describe(&name).await {
                Ok(kind) if global.json => return terminal.print_json(&reference::json(&kind)),
                Ok(kind) => return terminal.print(&reference::page(&kind)),
                Err(status) if status.code() == Code::NotFound => {}
                Err(status) => return Err(status.into()),
            }
        }
        let is_meant =
            |it: &v1::ResourceType| it.name.to_lowercase().contains(&name.to_lowercase());
        let (meant, others): (Vec<_>, Vec<_>) = types.list().await?.into_iter().partition(is_meant);
        if meant.is_empty() {
            let hint = suggestion(&name, others.iter().map(|it| it.name.as_str()));
            return Err(Error::Input(format!("no type has {name:?} in its name{hint}")));
        }
        if !global.json {
            return terminal.print(&reference::list(&meant));
        }
        let mut all = Vec::new();
        for kind in meant {
            all.push(reference::json(&types.describe(&kind.name).await?));
        }
        terminal.print_json(&all.into())
    }
}

impl Schema {
    pub(super) async fn run(self, global: &Global, terminal: &Terminal) -> Result<(), Error> {
        let schema = match Reference::open(global, terminal).await? {
            Reference::Here(catalog) => settle_converge::template_schema(&catalog),
            Reference::Server(client) => {
                let answer =
                    client.call(v1::GetTemplateSchemaRequest {}, Stub::get_template_schema).await?;
                serde_json::from_str(&answer.schema_json)
                    .map_err(|_| Error::Unreachable("the server's schema is not JSON".into()))?
            }
        };
        terminal.print_json(&schema)
    }
}

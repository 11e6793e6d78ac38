//! The calls that are about the service, and about no stack.

use settle_converge::{Site, TemplateFormat, TypeInfo, template_functions};
use settle_proto::v1;
use settle_resources::{Attribute, Catalog, PropertyInfo};
use tonic::Status;

use super::encode;
use crate::request::{Admin, Context, Error};

pub(super) async fn resource_type(
    context: Context,
    message: v1::GetResourceTypeRequest,
) -> Result<v1::GetResourceTypeResponse, Error> {
    let format = match message.template_format.try_into() {
        Ok(v1::TemplateFormat::Unspecified) => None,
        Ok(v1::TemplateFormat::Hot) => Some(TemplateFormat::Hot),
        Ok(v1::TemplateFormat::Cfn) => Some(TemplateFormat::Cfn),
        Err(_) => return Err(Error::malformed("template_format is unknown")),
    };
    let found = context.resource_type(&message.name)?;
    let template = format.map(|format| context.type_template(&message.name, format));
    Ok(v1::GetResourceTypeResponse {
        template_json: encode::json(template.transpose()?),
        ..described(found)
    })
}

/// Answers `GetResourceType` as a service with no site's types would.
pub fn describe_type(catalog: &Catalog, name: &str) -> Result<v1::GetResourceTypeResponse, Status> {
    Ok(described(
        settle_converge::resource_type(catalog, &Site::default(), name).map_err(Error::from)?,
    ))
}

/// The same for `ListResourceTypes`.
pub fn list_types(catalog: &Catalog) -> Result<Vec<v1::ResourceType>, Status> {
    let all =
        settle_converge::resource_types(catalog, &Site::default(), None).map_err(Error::from)?;
    Ok(all.iter().map(summary).collect())
}

fn described(found: TypeInfo) -> v1::GetResourceTypeResponse {
    let attribute = |Attribute { name, description }| v1::AttributeSchema { name, description };
    v1::GetResourceTypeResponse {
        resource_type: Some(summary(&found)),
        attributes: found.attributes.into_iter().map(attribute).collect(),
        properties: found.properties.into_iter().map(property).collect(),
        update_policy: found.update_policy.into_iter().map(property).collect(),
        template_json: String::new(),
    }
}

pub(super) async fn resource_types(
    context: Context,
    message: v1::ListResourceTypesRequest,
) -> Result<v1::ListResourceTypesResponse, Error> {
    let resource_types =
        context.resource_types(message.name_pattern).await?.iter().map(summary).collect();
    Ok(v1::ListResourceTypesResponse { resource_types })
}

pub(super) async fn template_schema(
    context: Context,
    _: v1::GetTemplateSchemaRequest,
) -> Result<v1::GetTemplateSchemaResponse, Error> {
    Ok(v1::GetTemplateSchemaResponse { schema_json: context.template_schema().await?.to_string() })
}

pub(super) async fn template_versions(
    _: Context,
    _: v1::ListTemplateVersionsRequest,
) -> Result<v1::ListTemplateVersionsResponse, Error> {
    let mut versions = Vec::new();
    for version in settle_converge::template_versions() {
        let functions = |all| template_functions(version.date(), all);
        let in_values = functions(false)?;
        let functions = functions(true)?.into_iter().map(|function| v1::TemplateFunction {
            conditions_only: !in_values.contains(&function),
            name: function.name.to_owned(),
            description: function.description,
        });
        versions.push(v1::TemplateVersion {
            version: version.date().to_owned(),
            aliases: version.name().into_iter().map(Into::into).collect(),
            functions: functions.collect(),
        });
    }
    Ok(v1::ListTemplateVersionsResponse { versions })
}

pub(super) async fn workers(
    context: Context<Admin>,
    _: v1::ListWorkersRequest,
) -> Result<v1::ListWorkersResponse, Error> {
    let services = context.services().await?;
    let workers = services.into_iter().map(|service| v1::Worker {
        id: service.id.to_string(),
        address: service.address.unwrap_or_default(),
        start_time: Some(encode::time(service.started_at)),
    });
    Ok(v1::ListWorkersResponse { workers: workers.collect() })
}

pub(super) async fn build_info(
    _: Context,
    _: v1::GetBuildInfoRequest,
) -> Result<v1::GetBuildInfoResponse, Error> {
    Ok(v1::GetBuildInfoResponse { version: settle_converge::build_info().version.to_owned() })
}

fn summary(kind: &TypeInfo) -> v1::ResourceType {
    v1::ResourceType { name: kind.name.to_owned(), description: kind.description.to_owned() }
}

fn property(info: PropertyInfo) -> v1::PropertySchema {
    v1::PropertySchema {
        facts: info.facts(),
        name: info.name,
        r#type: info.kind.name().to_owned(),
        description: info.description,
        required: info.required,
        updatable: info.updatable,
        immutable: info.immutable,
        constraints_json: encode::constraints(&info.constraints),
        default_json: encode::json(info.default),
        children: info.children.into_iter().map(property).collect(),
    }
}

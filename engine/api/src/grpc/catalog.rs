//! The calls that are about the service, and about no stack.

use settle_converge::{TemplateFormat, TypeInfo, resource_type_template, template_functions};
use settle_proto::v1;
use settle_resources::PropertyInfo;
use tonic::Status;

use super::{call, decode, encode, gate::Scope, status::from_engine};

pub(super) async fn resource_type(
    scope: Scope,
    message: v1::GetResourceTypeRequest,
) -> Result<v1::GetResourceTypeResponse, Status> {
    let (catalog, name) = (scope.engine.catalog(), decode::text(&message.name, "name")?);
    let format = match message.template_format.try_into() {
        Ok(v1::TemplateFormat::Unspecified) => None,
        Ok(v1::TemplateFormat::Hot) => Some(TemplateFormat::Hot),
        Ok(v1::TemplateFormat::Cfn) => Some(TemplateFormat::Cfn),
        Err(_) => return Err(decode::invalid("template_format is unknown")),
    };
    let found = settle_converge::resource_type(catalog, name).map_err(from_engine)?;
    let template = format.map(|format| resource_type_template(catalog, name, format));
    let attributes = found.attributes.iter().map(|attribute| v1::AttributeSchema {
        name: attribute.name.to_owned(),
        description: attribute.description.to_owned(),
    });
    Ok(v1::GetResourceTypeResponse {
        resource_type: Some(summary(&found)),
        attributes: attributes.collect(),
        properties: found.properties.into_iter().map(property).collect(),
        template_json: encode::json(template.transpose().map_err(from_engine)?),
    })
}

pub(super) async fn resource_types(
    scope: Scope,
    message: v1::ListResourceTypesRequest,
) -> Result<v1::ListResourceTypesResponse, Status> {
    let caller = scope.caller.clone();
    let find = move || {
        let pattern = Some(message.name_pattern.as_str());
        settle_converge::resource_types(scope.engine.catalog(), pattern).map_err(from_engine)
    };
    let found = call::blocking(find).await?;
    let resource_types = found.iter().filter(|kind| caller.may_use(kind)).map(summary).collect();
    Ok(v1::ListResourceTypesResponse { resource_types })
}

pub(super) async fn template_versions(
    _: Scope,
    _: v1::ListTemplateVersionsRequest,
) -> Result<v1::ListTemplateVersionsResponse, Status> {
    let mut versions = Vec::new();
    for version in settle_converge::template_versions() {
        let functions = |all| template_functions(version.date(), all).map_err(from_engine);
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
    scope: Scope,
    _: v1::ListWorkersRequest,
) -> Result<v1::ListWorkersResponse, Status> {
    let services = scope.engine.services().await.map_err(from_engine)?;
    let workers = services.into_iter().map(|service| v1::Worker {
        id: service.id.to_string(),
        address: service.address.unwrap_or_default(),
        start_time: Some(encode::time(service.started_at)),
    });
    Ok(v1::ListWorkersResponse { workers: workers.collect() })
}

pub(super) async fn build_info(
    _: Scope,
    _: v1::GetBuildInfoRequest,
) -> Result<v1::GetBuildInfoResponse, Status> {
    Ok(v1::GetBuildInfoResponse { version: settle_converge::build_info().version.to_owned() })
}

fn summary(kind: &TypeInfo) -> v1::ResourceType {
    v1::ResourceType { name: kind.name.to_owned(), description: kind.description.to_owned() }
}

fn property(info: PropertyInfo) -> v1::PropertySchema {
    v1::PropertySchema {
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

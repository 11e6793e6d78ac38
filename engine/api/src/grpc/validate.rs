//! Checking a definition. It needs no database, so it can be done with no service around it.

use settle_converge::{Interface, ParameterInfo, Spec};
use settle_proto::v1;
use settle_resources::Catalog;
use tonic::Status;

use super::{call, decode, encode, gate::Scope, status::from_engine};

pub(super) async fn template(
    scope: Scope,
    message: v1::ValidateTemplateRequest,
) -> Result<v1::ValidateTemplateResponse, Status> {
    let spec = decode::spec(decode::fetch(&scope.settings.fetch, message.definition).await?)?;
    call::blocking(move || validate(scope.engine.catalog(), &spec, message.show_nested)).await
}

/// Answers `ValidateTemplate` as a service that may fetch nothing would.
pub fn validate_template(
    catalog: &Catalog,
    message: v1::ValidateTemplateRequest,
) -> Result<v1::ValidateTemplateResponse, Status> {
    validate(catalog, &complete(message.definition)?, message.show_nested)
}

/// Refuses a definition as `CreateStack` and `UpdateStack` would, if they may fetch nothing.
pub fn check_definition(catalog: &Catalog, definition: v1::Definition) -> Result<(), Status> {
    complete(Some(definition))?.check(catalog).map_err(from_engine)
}

fn complete(definition: Option<v1::Definition>) -> Result<Spec, Status> {
    match decode::parts(definition)? {
        (parts, None) => decode::spec(parts),
        (_, Some(_)) => Err(decode::invalid("template_url is not among the files")),
    }
}

fn validate(
    catalog: &Catalog,
    spec: &Spec,
    nested: bool,
) -> Result<v1::ValidateTemplateResponse, Status> {
    let valid = settle_converge::validate(catalog, spec, nested).map_err(from_engine)?;
    let interface = interface(valid.interface);
    Ok(v1::ValidateTemplateResponse {
        description: interface.description.clone(),
        parameters: interface.parameters.iter().map(|it| it.name.clone()).collect(),
        resources: valid.resources.iter().map(|it| it.name.clone()).collect(),
        graph: Vec::from_iter(valid.resources.into_iter().map(|it| v1::DeclaredResource {
            name: it.name,
            r#type: it.type_name,
            depends_on: it.depends_on,
        })),
        outputs: valid.outputs,
        interface: Some(interface),
        environment_json: valid.environment.to_string(),
    })
}

fn interface(
    Interface { description, parameters, groups, nested }: Interface,
) -> v1::TemplateInterface {
    let groups = groups.into_iter().map(|group| v1::ParameterGroup {
        label: group.label.unwrap_or_default(),
        description: group.description.unwrap_or_default(),
        parameters: group.parameters,
    });
    let nested = nested.into_iter().map(|child| v1::NestedInterface {
        name: child.name,
        r#type: child.type_name,
        interface: Some(interface(child.interface)),
    });
    v1::TemplateInterface {
        description: description.unwrap_or_default(),
        parameters: parameters.into_iter().map(parameter).collect(),
        groups: groups.collect(),
        nested: nested.collect(),
    }
}

fn parameter(parameter: ParameterInfo) -> v1::ParameterSchema {
    v1::ParameterSchema {
        name: parameter.name,
        r#type: parameter.kind.name().to_owned(),
        label: parameter.label.unwrap_or_default(),
        description: parameter.description.unwrap_or_default(),
        hidden: parameter.hidden,
        immutable: parameter.immutable,
        constraints_json: encode::constraints(&parameter.constraints),
        tags: parameter.tags,
        default_json: encode::json(parameter.default),
        value_json: encode::json(parameter.value),
    }
}

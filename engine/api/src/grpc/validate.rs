//! Validating a definition. It needs no database, so the command line can do it with no service.

use settle_converge::{Interface, ParameterInfo, Validated};
use settle_proto::v1;
use settle_resources::Catalog;
use tonic::Status;

use super::{decode, encode};
use crate::request::{Context, Error};

pub(super) async fn template(
    context: Context,
    message: v1::ValidateTemplateRequest,
) -> Result<v1::ValidateTemplateResponse, Error> {
    let definition = decode::definition(message.definition)?;
    Ok(response(context.validate(definition, message.show_nested).await?))
}

/// Answers `ValidateTemplate` as a service that may fetch nothing would.
pub fn validate_template(
    catalog: &Catalog,
    message: v1::ValidateTemplateRequest,
) -> Result<v1::ValidateTemplateResponse, Status> {
    let spec = decode::definition(message.definition)?.offline()?;
    let valid = settle_converge::validate(catalog, &spec, message.show_nested);
    Ok(response(valid.map_err(Error::from)?))
}

/// Refuses a definition as `CreateStack` and `UpdateStack` would, if they may fetch nothing.
pub fn check_definition(catalog: &Catalog, definition: v1::Definition) -> Result<(), Status> {
    Ok(decode::definition(Some(definition))?.offline()?.check(catalog).map_err(Error::from)?)
}

/// The warnings that a preview would have about a definition.
pub fn definition_warnings(catalog: &Catalog, definition: v1::Definition) -> Vec<v1::Warning> {
    let spec = decode::definition(Some(definition)).and_then(|it| it.offline());
    encode::warnings(spec.map(|it| it.warnings(catalog)).unwrap_or_default())
}

fn response(valid: Validated) -> v1::ValidateTemplateResponse {
    let interface = interface(valid.interface);
    v1::ValidateTemplateResponse {
        description: interface.description.clone(),
        parameters: interface.parameters.iter().map(|it| it.name.clone()).collect(),
        resources: valid.resources.iter().map(|it| it.name.clone()).collect(),
        graph: Vec::from_iter(valid.resources.into_iter().map(|it| v1::DeclaredResource {
            name: it.name,
            r#type: it.type_name,
            depends_on: it.depends_on,
        })),
        outputs: valid.outputs,
        warnings: encode::warnings(valid.warnings),
        interface: Some(interface),
        environment_json: valid.environment.to_string(),
    }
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

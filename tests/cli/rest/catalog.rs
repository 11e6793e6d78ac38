//! Validation, and what the service says of itself.

use serde_json::json;

use super::client::{Rest, column};
use crate::templates::{CHAIN, UNKNOWN_TYPE};

#[tokio::test]
async fn validation_describes_the_parameters() {
    let rest = Rest::start("").await;
    let template = "
        heat_template_version: 2021-04-16
        parameter_groups: [{label: Sizes, parameters: [size]}]
        parameters:
          size: {type: number, constraints: [{range: {min: 1}, description: Some.}]}
        resources:
          child: {type: chain.yaml}
    ";
    let body = json!({"template": template, "files": {"chain.yaml": CHAIN}});
    let valid = rest.call("POST", "validate?show_nested=True", body).await.is(200).body;
    let size = json!({
        "Type": "Number", "Label": "size", "Description": "", "NoEcho": "false",
        "MinValue": 1, "ConstraintDescription": "Some.",
    });
    assert_eq!(valid["Parameters"], json!({"size": size}));
    assert_eq!(valid["ParameterGroups"], json!([{"label": "Sizes", "parameters": ["size"]}]));
    assert_eq!(valid["NestedParameters"]["child"]["Parameters"]["secret"]["Default"], "******");

    let invalid = rest.call("POST", "validate", json!({"template": UNKNOWN_TYPE})).await;
    invalid.fails(400, "StackValidationFailed", "OS::Heat::Nonesuch");
}

#[tokio::test]
async fn the_service_describes_its_types_its_language_and_itself() {
    let rest = Rest::start("").await;
    let types = rest.read("resource_types?name=OS::Heat::Val").await;
    assert_eq!(types, json!({"resource_types": ["OS::Heat::Value"]}));
    let schema = rest.read("resource_types/OS%3A%3AHeat%3A%3AValue").await;
    assert_eq!(schema["properties"]["value"]["required"], true);
    assert!(schema["attributes"]["value"]["description"].is_string());
    rest.get("resource_types/My::Type").await.fails(404, "EntityNotFound", "My::Type");
    let template = rest.read("resource_types/OS::Heat::Value/template?template_type=hot").await;
    rest.call("POST", "validate", json!({"template": template})).await.is(200);

    let versions = rest.read("template_versions").await;
    let newest = column(&versions["template_versions"], "version").pop().unwrap();
    for (query, has_equals) in [("", false), ("with_condition_func=true", true)] {
        let functions = rest.read(&format!("template_versions/{newest}/functions?{query}")).await;
        let names = column(&functions["template_functions"], "functions");
        assert_eq!((names.contains(&"get_attr"), names.contains(&"equals")), (true, has_equals));
    }
    assert_eq!(rest.read("build_info").await["engine"]["revision"], env!("CARGO_PKG_VERSION"));
    assert_eq!(column(&rest.read("services").await["services"], "status"), ["up"]);
}

//! Validation, and what the service says of itself.

use serde_json::json;
use settle_proto::v1;
use settle_template::Template;
use tonic::Code;

use super::{call, json, tree};
use crate::{
    sandbox::{Sandbox, until},
    templates::CHAIN,
};

#[tokio::test]
async fn validation_describes_every_parameter_and_shows_no_hidden_value() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let valid = call!(
        client.validate_template(ValidateTemplateRequest { definition: tree(), show_nested: true })
    );
    let valid = valid.unwrap();
    assert!(!format!("{valid:?}").contains("s3"), "{valid:?}");

    let root = valid.interface.unwrap();
    let size = &root.parameters[0];
    assert_eq!([&size.r#type, &size.default_json, &size.value_json], ["number", "2", ""]);
    assert_eq!(json(&size.constraints_json[0]), json!({"range": {"min": 1, "max": 9}}));
    assert_eq!(root.groups[0].parameters, ["size"]);
    let member = &root.nested[0].interface.as_ref().unwrap().nested[0];
    assert_eq!([&root.nested[0].name, &member.name, &member.r#type], ["group", "0", "leaf.yaml"]);
    let leaf = &member.interface.as_ref().unwrap().parameters;
    assert_eq!([&leaf[0].value_json, &leaf[1].default_json], ["\"******\""; 2]);
}

#[tokio::test]
async fn a_template_url_is_a_key_into_the_files_unless_fetching_is_allowed() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    sandbox.write("t.yaml", CHAIN);
    let on_disk = format!("file://{}", sandbox.path("t.yaml").display());
    for (template_url, expected) in
        [("file:///sent.yaml".to_owned(), Ok(2)), (on_disk, Err(Code::InvalidArgument))]
    {
        let files = [("file:///sent.yaml".into(), CHAIN.into())].into();
        let given = v1::Definition { template_url, files, ..Default::default() };
        let valid = call!(client.validate_template(ValidateTemplateRequest { definition: given }));
        assert_eq!(valid.map(|valid| valid.resources.len()), expected);
    }
}

#[tokio::test]
async fn every_resource_type_is_described_and_has_a_template() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let mut list = async |pattern: &str| {
        let found =
            call!(client.list_resource_types(ListResourceTypesRequest { name_pattern: pattern }))?;
        Ok(found.resource_types.into_iter().map(|kind| kind.name).collect::<Vec<_>>())
    };
    assert_eq!(
        list("OS::(Nova::Server$|Heat::V)").await.unwrap(),
        ["OS::Heat::Value", "OS::Nova::Server"]
    );
    assert_eq!(list("(").await, Err(Code::InvalidArgument));

    for name in list("").await.unwrap() {
        let format = v1::TemplateFormat::Hot;
        let kind =
            call!(client.get_resource_type(GetResourceTypeRequest {
                name: &name,
                template_format: format
            }));
        let kind = kind.unwrap();
        assert!(kind.attributes.iter().any(|attribute| attribute.name == "show"));
        // It sets every property, also those that exclude each other, so not all would validate.
        let template = Template::parse(&name, &kind.template_json).unwrap();
        assert!(template.parameters.keys().eq(kind.properties.iter().map(|it| &it.name)), "{name}");
        assert_eq!(template.resources[0].type_name, name);
    }

    let group =
        call!(client.get_resource_type(GetResourceTypeRequest { name: "OS::Heat::ResourceGroup" }));
    let count = group.unwrap().properties.into_iter().find(|it| it.name == "count").unwrap();
    assert_eq!((&*count.r#type, &*count.default_json, count.updatable), ("integer", "1", true));
    let internal = call!(client.get_resource_type(GetResourceTypeRequest { name: "template" }));
    assert_eq!(internal, Err(Code::NotFound));
}

#[tokio::test]
async fn the_service_names_its_language_its_workers_and_its_release() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let versions =
        call!(client.list_template_versions(ListTemplateVersionsRequest {})).unwrap().versions;
    let (first, last) = (&versions[0], versions.last().unwrap());
    assert_eq!([&last.version, &last.aliases[0]], ["2021-04-16", "wallaby"]);
    for (version, name, conditions_only) in [
        (first, "Fn::Join", Some(false)),
        (first, "equals", None),
        (last, "Fn::Join", None),
        (last, "equals", Some(true)),
        (last, "yaql", Some(false)),
    ] {
        let found = version.functions.iter().find(|function| function.name == name);
        assert_eq!(found.map(|function| function.conditions_only), conditions_only, "{name}");
    }

    until(async || call!(client.list_workers(ListWorkersRequest {})).unwrap().workers.len() == 1)
        .await;
    let build = call!(client.get_build_info(GetBuildInfoRequest {})).unwrap();
    assert_eq!(build.version, env!("CARGO_PKG_VERSION"));
}

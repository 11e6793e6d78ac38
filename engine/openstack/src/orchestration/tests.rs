use serde_json::json;
use settle_resources::testing::{FakeContext, run, source};
use settle_resources::{Blueprint, Step};
use settle_template::Map;

use crate::catalog;
use crate::mock::{Answer, Mock, error, kind};

const TYPE: &str = "OS::Heat::Stack";
const STACK: &str = "/v1/p1/stacks/stack-thing-abc/x";

fn shown(status: &str) -> Answer {
    let outputs = json!([{"output_key": "a", "output_value": 1}]);
    let stack = json!({"id": "x", "stack_status": status, "stack_status_reason": "why", "outputs": outputs});
    Answer::Json(200, json!({"stack": stack}))
}

fn context(mock: &Mock, environment: &str) -> FakeContext {
    let files = [("env.yaml", environment), ("part.yaml", "")];
    FakeContext { source: Some(source("", &files)), ..mock.context() }
}

#[tokio::test]
async fn it_inherits_files_and_defaults_and_ends_as_its_stack_does() {
    let (mock, remote) = (Mock::start().await, kind(TYPE));
    let states = ["CREATE_IN_PROGRESS", "CREATE_FAILED", "CREATE_COMPLETE"].map(shown);
    mock.ok("POST /v1/p1/stacks", json!({"stack": {"id": "x"}}))
        .on(&format!("GET {STACK}"), states);
    let cx = context(&mock, "{parameters: {own: 1}, parameter_defaults: {shared: 2}}");
    let mut run = run(&*remote, json!({"template": "text", "parameters": {"p": 3}}));
    for _ in 0..2 {
        assert!(matches!(remote.create(&cx, &mut run).await, Ok(Step::Wait { .. })));
    }
    let failure = remote.create(&cx, &mut run).await.unwrap_err();
    assert_eq!(failure.message, "Went to status CREATE_FAILED due to \"why\"");
    assert_eq!(remote.create(&cx, &mut run).await, Ok(Step::Done));
    assert_eq!(remote.read_attributes(&cx, &run).await.unwrap()["outputs"], json!({"a": 1}));

    let [sent] = &mock.bodies("POST /v1/p1/stacks")[..] else { panic!("not one create") };
    assert_eq!(sent["environment"]["parameters"], json!({}));
    assert_eq!(
        sent["environment"]["parameter_defaults"],
        json!({"shared": 2, "OS::remote_depth": 1})
    );
    assert!(sent["files"]["part.yaml"].is_string());
}

#[tokio::test]
async fn a_chain_of_remote_stacks_has_an_end() {
    let (mock, remote) = (Mock::start().await, kind(TYPE));
    let cx = context(&mock, "parameter_defaults: {'OS::remote_depth': 10}");
    let failure =
        remote.create(&cx, &mut run(&*remote, json!({"template": "t"}))).await.unwrap_err();
    assert_eq!((&*failure.kind, mock.calls().len()), ("RequestLimitExceeded", 0));
}

#[tokio::test]
async fn the_region_and_the_template_are_checked_beforehand() {
    let mock = Mock::start().await;
    let cloud = mock.on("POST /v1/p1/validate", [error(400, "No version")]).cloud();
    for (region, words) in [("Two", "in Two region not found"), ("One", "template: No version")] {
        let properties = format!("{{template: t, context: {{region_name: {region}}}}}");
        let template = format!("resources: {{r: {{type: {TYPE}, properties: {properties}}}}}");
        let blueprint = Blueprint::compile(&catalog(), source(&template, &[]), &Map::new(), None);
        let failure =
            crate::tests::check(&cloud, &blueprint.unwrap().validate().unwrap()).await.unwrap_err();
        assert!(failure.message.contains(words), "{failure}");
    }
}

//! Secrets are followed by their marks: into what a reader sees, into plans and into messages.

use serde_json::{Value, json};
use settle_converge::{Engine, EventFilter, Policy, ResourceFilter, ResourcePreview, Spec};
use settle_schema::{Changes, Key, Resource};

use crate::rig::{Rig, hot, request, under, until, with};

const M: &str = "******";
const HIDDEN: &str = "tr0ub4dor";
/// The MD5 of the hidden parameter `pin`, which is `7`.
const DIGEST: &str = "8f14e45fceea167a5a36dedd4bea2543";

const TOP: &str = r#"
parameters:
  key: {type: string, hidden: true, default: tr0ub4dor}
  pin: {type: string, hidden: true, default: "7"}
  flag: {type: boolean, hidden: true, default: true}
  count: {type: number, default: 41}
  shared: {type: string, hidden: true}
  note: {type: string, default: first}
conditions:
  flagged: {get_param: flag}
resources:
  pw: {type: OS::Heat::RandomString}
  pair:
    type: OS::Heat::Value
    properties: {value: {open: {get_param: note}, shut: [a, {get_attr: [pw, value]}]}}
    metadata: {open: {get_param: note}, shut: {digest: [md5, {get_param: pin}]}}
  thing:
    type: Thing
    properties: {value: {list_join: ["-", [{get_resource: pw}, {get_param: note}]]}}
  script:
    type: OS::Heat::SoftwareConfig
    properties: {config: {str_replace: {template: "pin=P", params: {P: {digest: [md5, {get_param: pin}]}}}}}
  harmless: {type: OS::Heat::SoftwareConfig, properties: {config: "echo hello"}}
  archive: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: script}}]}}
  child:
    type: child.yaml
    properties: {given: {get_attr: [pair, value]}}
    metadata: {handed: {get_resource: pw}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Heat::Value
        properties: {value: {at: "%index%", note: {get_param: note}, pin: {digest: [md5, {get_param: pin}]}}}
        metadata: {pw: {get_resource: pw}}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [OS::Heat::Value], resource_properties: {value: {get_resource: pw}}}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: OS::Heat::Value, properties: {value: {get_resource: pw}}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {adjustment_type: change_in_capacity, scaling_adjustment: 1, auto_scaling_group_id: {get_resource: pool}}
  handle: {type: OS::Heat::WaitConditionHandle}
outputs:
  scalars: {value: [{get_param: pin}, {get_param: flag}, {get_param: count}, "7", true, {get_param: note}]}
  split: {value: {str_split: ["0", {get_param: key}]}}
  query: {value: {yaql: {expression: "$.data.toUpper()", data: {get_param: key}}}}
  chosen: {value: {if: [flagged, "on", "off"]}}
  merged: {value: {map_merge: [{a: {get_param: key}, b: {get_param: key}}, {b: 1}]}}
  joined: {value: {list_concat: [[a], [b, {get_param: key}]]}}
  pair: {value: {get_attr: [pair, value]}}
  part: {value: {get_attr: [pair, value, shut, 0]}}
  thing: {value: {get_attr: [thing, value]}}
  configs: {value: [{get_attr: [script, config]}, {get_attr: [archive, config]}, {get_attr: [harmless, config]}]}
  child: {value: {get_attr: [child]}}
  within: {value: {get_attr: [child, resource.own, value]}}
  group: {value: {get_attr: [group, attributes, value]}}
  chain: {value: {get_attr: [chain, attributes, value]}}
  pool: {value: {get_attr: [pool, outputs_list, value]}}
  urls: {value: [{get_attr: [grow, alarm_url]}, {get_attr: [handle, token]}]}
"#;

const CHILD: &str = "
parameters: {given: {type: json}, shared: {type: string}}
resources: {own: {type: OS::Heat::RandomString}}
outputs:
  back: {value: {get_param: given}}
  shared: {value: {get_param: shared}}
  facade: {value: {resource_facade: metadata}}
";

fn spec(note: &str) -> Spec {
    let environment = "{encrypted_param_names: [count], parameter_defaults: {shared: by-default}}";
    let mut spec = under(with(hot(TOP), "child.yaml", hot(CHILD)), environment);
    spec.parameters.insert("note".into(), note.into());
    spec
}

async fn outputs(engine: &Engine, rig: &Rig) -> Value {
    let outputs = engine.outputs(&rig.stack().await).await.unwrap();
    outputs.into_iter().map(|output| (output.key, output.value)).collect()
}

fn outputs_for_a_reader(pool: &[&str]) -> Value {
    let pair = json!({"open": "first", "shut": ["a", M]});
    let member = |at| json!({"at": at, "note": "first", "pin": M});
    json!({
        "scalars": [M, M, M, "7", true, "first"],
        "split": M,
        "query": M,
        "chosen": M,
        "merged": {"a": M, "b": 1},
        "joined": ["a", "b", M],
        "pair": pair,
        "part": "a",
        "thing": M,
        "configs": [M, M, "echo hello"],
        "child": {"back": pair, "shared": M, "facade": {"handed": M}},
        "within": M,
        "group": {"0": member("0"), "1": member("1")},
        "chain": {"0": M},
        "pool": pool,
        "urls": [M, M],
    })
}

/// The secrets of the stack that `spec` makes, as a member reads them.
async fn secrets(rig: &Rig) -> Vec<String> {
    let all = outputs(&rig.engine, rig).await;
    let read = ["/pair/shut/1", "/within", "/urls/0", "/urls/1"];
    let read = read.map(|at| all.pointer(at).unwrap().as_str().unwrap().to_owned());
    assert!(read.iter().all(|secret| secret.len() >= 32), "{read:?}");
    read.into_iter().chain([HIDDEN, DIGEST, "by-default"].map(String::from)).collect()
}

/// All that an engine tells of every stack of the tree.
async fn everything(engine: &Engine, rig: &Rig) -> String {
    let ids = Vec::from_iter(rig.audit().stacks.keys().map(ToString::to_string));
    let mut all = String::new();
    for id in ids {
        let stack = engine.stack("p", &id).await.unwrap();
        let outputs = engine.outputs(&stack).await.unwrap();
        let told = (
            stack.reason(),
            engine.describe(&stack).await.unwrap(),
            Vec::from_iter(outputs.into_iter().map(|output| (output.value, output.error))),
            engine.export(&stack).await.unwrap(),
            engine.events(&stack, &EventFilter::default()).await.unwrap(),
            engine.explain(&stack).await.unwrap(),
            engine.drift(&stack).await.unwrap(),
        );
        all += &format!("{told:?}");
        for view in engine.resources(&stack, &ResourceFilter::default()).await.unwrap().items {
            let show = ["show".to_owned()];
            all += &format!(
                "{:?}",
                engine.resource(&stack, &view.resource.name, &show).await.unwrap()
            );
        }
    }
    for (_, config) in engine.software_configs(Some("p"), Default::default()).await.unwrap() {
        all +=
            &json!(engine.software_config("p", &config.id.to_string()).await.unwrap()).to_string();
    }
    all
}

#[track_caller]
fn assert_without(shown: &str, secrets: &[String]) {
    for secret in secrets {
        if let Some((before, _)) = shown.split_once(secret) {
            panic!("{secret} follows {}", &before[before.len().saturating_sub(300)..]);
        }
    }
}

/// Leaves the tree's records as a release without marks wrote them.
async fn forget_marks(rig: &Rig) {
    let stacks = Vec::from_iter(rig.audit().stacks.keys().copied());
    let keys = stacks.into_iter().flat_map(|id| [Key::Stack(id), Key::ResourcesOfStack(id)]);
    let store = rig.database.open().await;
    let mut transaction = store.begin(rig.id).await.unwrap();
    let rows = transaction.read(&Vec::from_iter(keys)).await.unwrap();
    let mut changes = Changes::default();
    (changes.stacks.updated, changes.resources.updated) = (rows.stacks, rows.resources);
    for stack in &mut changes.stacks.updated {
        stack.definition.sensitive = None;
        stack.outputs.iter_mut().flatten().for_each(|output| output.sensitive = None);
    }
    changes.resources.updated.iter_mut().for_each(|resource| resource.options.sensitive = None);
    transaction.commit(&changes).await.unwrap();
}

#[tokio::test]
async fn a_reader_sees_all_but_the_secrets_wherever_they_have_flowed() {
    let mut rig = Rig::new().await;
    rig.create(&spec("first")).await;
    let (reader, secrets) = (rig.engine.for_reader(), secrets(&rig).await);
    assert_eq!(outputs(&reader, &rig).await, outputs_for_a_reader(&[M]));
    assert_without(&everything(&reader, &rig).await, &secrets);
    let for_a_member = everything(&rig.engine, &rig).await;
    assert!(secrets.iter().all(|secret| for_a_member.contains(secret)));

    // Outputs are evaluated anew once a group has scaled.
    rig.signal("grow", Value::Null).await.unwrap();
    rig.settle().await;
    assert_eq!(outputs(&reader, &rig).await, outputs_for_a_reader(&[M, M]));
    assert_without(&everything(&reader, &rig).await, &secrets);
}

#[tokio::test]
async fn records_that_are_older_than_marks_leak_nothing() {
    let mut rig = Rig::new().await;
    rig.create(&spec("first")).await;
    forget_marks(&rig).await;
    let (reader, secrets) = (rig.engine.for_reader(), secrets(&rig).await);
    assert_eq!(outputs(&reader, &rig).await, outputs_for_a_reader(&[M]));
    assert_without(&everything(&reader, &rig).await, &secrets);
    for next in [spec("second"), hot("")] {
        let plan = told(&rig, &next).await;
        assert_without(&plan, &secrets);
        assert!(plan.contains("first"), "{plan}");
    }
}

/// All that a plan shows.
#[tokio::test]
async fn secrets_are_followed_through_a_template_that_a_property_names() {
    let spec = |own: &str| {
        let top = hot(&format!(
            "parameters: {{pw: {{type: string, hidden: true, default: {HIDDEN}}}}}
resources:
  random: {{type: OS::Heat::RandomString}}
  n:
    type: AWS::CloudFormation::Stack
    properties:
      TemplateURL: child
      Parameters: {{a: {{digest: [md5, {{get_param: pw}}]}}, b: {{get_attr: [random, value]}}, own: {own}, plain: seen}}
outputs: {{all: {{value: [{{get_attr: [n, Outputs.a]}}, {{get_attr: [n, Outputs.b]}}, {{get_attr: [n, Outputs.plain]}}]}}}}"
        ));
        let child = hot("parameters: {a: {type: string}, b: {type: string}, plain: {type: string}, own: {type: string, hidden: true}}
outputs: {a: {value: {get_param: a}}, b: {value: {get_param: b}}, plain: {value: {get_param: plain}}}");
        with(top, "child", child)
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("first-own")).await;
    assert_eq!(outputs(&rig.engine.for_reader(), &rig).await["all"], json!([M, M, "seen"]));
    assert_without(
        &told(&rig, &spec("second-own")).await,
        &["first-own", "second-own"].map(String::from),
    );
}

async fn told(rig: &Rig, spec: &Spec) -> String {
    let plan = rig.engine.preview_update(&request(), "s", spec, &Policy::default()).await;
    format!("{:?}", plan.unwrap())
}

async fn previewed(rig: &Rig, spec: &Spec, name: &str) -> ResourcePreview {
    let plan = rig.engine.preview_update(&request(), "s", spec, &Policy::default()).await;
    plan.unwrap().resources.into_iter().find(|it| it.name == name).unwrap()
}

#[tokio::test]
async fn a_plan_shows_what_changes_beside_a_secret_and_never_the_secret() {
    let mut rig = Rig::new().await;
    rig.create(&spec("first")).await;
    let secrets = secrets(&rig).await;
    for next in [spec("first"), spec("second"), hot("")] {
        assert_without(&told(&rig, &next).await, &secrets);
    }
    let pair = previewed(&rig, &spec("second"), "pair").await;
    let sides = |it: &settle_converge::Difference| json!([it.old, it.new]);
    let value = |note| json!({"open": note, "shut": ["a", M]});
    assert_eq!(sides(&pair.differences[0]), json!([value("first"), value("second")]));
    let metadata = |note| json!({"open": note, "shut": M});
    assert_eq!(sides(&pair.key_differences[0]), json!([metadata("first"), metadata("second")]));
}

/// A thing whose value is made from a hidden parameter, or else is this text.
fn keyed(plain: Option<&str>) -> Spec {
    let value = plain.unwrap_or("{digest: [md5, {get_param: pin}]}");
    hot(&format!(
        "parameters: {{pin: {{type: string, hidden: true, default: '7'}}}}
resources: {{a: {{type: Thing, properties: {{value: {value}}}}}}}"
    ))
}

#[tokio::test]
async fn a_value_that_a_failed_update_has_left_behind_stays_masked() {
    let mut rig = Rig::new().await;
    rig.create(&keyed(None)).await;
    rig.cloud.fail("update a", &format!("{DIGEST} is in use"));
    rig.start_update(&keyed(Some("plain")), Policy::default()).await;
    assert!(rig.ends("UPDATE_FAILED").await.ends_with("resources.a: ****** is in use"));
    let shown =
        told(&rig, &keyed(Some("other"))).await + &everything(&rig.engine.for_reader(), &rig).await;
    assert_without(&shown, &[DIGEST.to_owned()]);
}

#[tokio::test]
async fn drift_is_masked_on_both_sides() {
    let mut rig = Rig::new().await;
    rig.create(&keyed(None)).await;
    rig.cloud.state().objects.values_mut().for_each(|object| object.value = "set-by-hand".into());
    let report = rig.engine.drift(&rig.stack().await).await.unwrap();
    assert_eq!(report.drifts.len(), 1);
    assert_without(&format!("{report:?}"), &[DIGEST, "set-by-hand"].map(String::from));
}

#[tokio::test]
async fn a_message_loses_a_short_hidden_value_and_a_generated_one() {
    let mut rig = Rig::new().await;
    let top = hot("parameters: {pin: {type: string, hidden: true, default: '7'}}
resources:
  pw: {type: OS::Heat::RandomString}
  c: {type: c.yaml, properties: {script: {list_join: [' ', [login, {get_resource: pw}]]}}}
outputs: {pw: {value: {get_resource: pw}}}");
    let child = hot("parameters: {script: {type: string}}
resources: {a: {type: Thing, properties: {value: {get_param: script}}}}");
    rig.create(&with(top, "c.yaml", child)).await;
    let password = rig.output("pw").await;
    rig.cloud.fail("delete a", &format!("pin 7 of 77 and {password} are in use"));
    rig.start_delete().await;
    let reason = rig.ends("DELETE_FAILED").await;
    assert!(reason.ends_with(r#"pin ****** of 77 and "******" are in use"#), "{reason}");
}

#[tokio::test]
async fn a_reader_gets_no_secret_that_a_guest_quotes() {
    let mut rig = Rig::new().await;
    rig.create(&spec("first")).await;
    let secrets = secrets(&rig).await;
    let quoted = secrets[..3].join(" ");
    rig.signal("handle", json!({"reason": format!("tried {quoted}"), "data": quoted}))
        .await
        .unwrap();
    // Nothing could tell this spelling of a secret from harmless words.
    let shouted = secrets[0].to_uppercase();
    rig.signal("handle", json!({"reason": shouted})).await.unwrap();
    let shown = everything(&rig.engine.for_reader(), &rig).await;
    assert_without(&shown, &[secrets.clone(), vec![shouted]].concat());

    let stored = rig.engine.events(&rig.stack().await, &EventFilter::default()).await.unwrap();
    let stored = format!("{stored:?}");
    assert!(stored.contains("tried ******"), "{stored}");
    assert_without(&stored, &secrets[..1]);
}

#[tokio::test]
async fn a_reader_gets_no_failure_that_a_guest_has_worded() {
    let mut rig = Rig::new().await;
    let spec = hot(
        "resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 60}}",
    );
    rig.start_create(&spec, Policy::DEFAULT).await;
    let waits = |it: &Resource| it.name == "wait" && it.state.is_in_progress();
    until("the wait", || rig.audit().resources.values().any(waits)).await;
    rig.signal("handle", json!({"status": "FAILURE", "reason": DIGEST})).await.unwrap();
    assert!(rig.ends("CREATE_FAILED").await.contains(DIGEST));
    let shown = everything(&rig.engine.for_reader(), &rig).await;
    assert!(shown.contains("WaitConditionFailure: resources.wait: ******"), "{shown}");
    assert_without(&shown, &[DIGEST.to_owned()]);
}

#[tokio::test]
async fn a_reader_gets_no_message_or_id_from_a_history_without_marks() {
    let mut rig = Rig::new().await;
    rig.cloud.fail("create a", "unknowable is in use");
    rig.start_create(&keyed(Some("plain")), Policy::DEFAULT).await;
    rig.ends("CREATE_FAILED").await;
    let (reader, id) = (rig.engine.for_reader(), rig.cloud.id_of("a"));
    assert!(everything(&reader, &rig).await.contains("unknowable"));

    forget_marks(&rig).await;
    assert_without(&everything(&reader, &rig).await, &["unknowable".to_owned()]);
    rig.update(&hot("")).await;
    let shown = everything(&reader, &rig).await;
    assert!(shown.contains("ResourceInError: resources.a: ******"), "{shown}");
    assert_without(&shown, &["unknowable".to_owned(), id]);
}

#[tokio::test]
async fn a_deployment_that_is_not_run_again_keeps_the_marks_of_its_last_run() {
    let deploying = |config: &str| {
        hot(&format!(
            "parameters: {{pin: {{type: string, hidden: true, default: '7'}}}}
resources:
  machine: {{type: OS::Heat::DeployedServer}}
  script: {{type: OS::Heat::SoftwareConfig, properties: {{config: {config}}}}}
  run:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {{get_resource: machine}}
      config: {{get_resource: script}}
      actions: [CREATE]
      signal_transport: NO_SIGNAL"
        ))
    };
    let mut rig = Rig::new().await;
    rig.create(&deploying("{digest: [md5, {get_param: pin}]}")).await;
    rig.update(&deploying("plain")).await;
    assert!(everything(&rig.engine, &rig).await.contains(DIGEST));
    assert_without(&everything(&rig.engine.for_reader(), &rig).await, &[DIGEST.to_owned()]);
}

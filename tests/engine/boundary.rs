//! The two failures that must be impossible: an error that nobody hears of, and a FAILED that
//! cannot be written.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use settle_converge::Policy;
use settle_schema::{Changes, StackId, SyncPoint, Task, testing::StoreFault};
use settle_worker::Stage;

use crate::{
    cloud::Mishap,
    logs,
    rig::{ROLLBACK, Rig, hot, things, with},
};

const FIXED: &str = "The reason could not be stored. The worker's log has it.";

#[derive(Clone, Copy, Debug)]
enum Fault {
    Error,
    Panic,
}

impl Fault {
    fn strike(self) -> Result<(), String> {
        match self {
            Self::Error => Err("injected".to_owned()),
            Self::Panic => panic!("injected"),
        }
    }

    fn message(self) -> &'static str {
        match self {
            Self::Error => "injected",
            Self::Panic => "panicked: injected",
        }
    }
}

fn is_victim(point: &SyncPoint) -> bool {
    matches!(&point.task, Task::Converge { name } if name == "victim")
}

/// Checks that an error was logged with this text, and with the ids that lead to its stack.
fn assert_logged(stack: StackId, request: &str, resource: Option<&str>, text: &str) {
    let lines = logs::of(stack);
    let line =
        lines.iter().find(|line| line["level"] == "ERROR" && line["fields"]["error"] == text);
    let span = &line.unwrap_or_else(|| panic!("{text} is not in {lines:#?}"))["span"];
    assert_eq!((span["request"].as_str(), span["resource"].as_str()), (Some(request), resource));
}

/// Checks that a failed stack can be updated and deleted, once the fault is gone.
async fn recovers(rig: Rig) {
    rig.on_stage(|_, _| Ok(()));
    rig.update(&things(&["base", "victim value: mended, uses: [@base]"])).await;
    assert_eq!(rig.cloud.contents(), ["base=", "victim=mended"]);
    rig.delete().await;
}

async fn fails_its_resource_at(stage: Stage, fault: Fault) {
    let mut rig = Rig::new().await;
    rig.on_stage(move |at, point| {
        // An intent is reported too. The report to dependents comes after it.
        let reached = at == stage && (at != Stage::Report || point.begun.is_some());
        if reached && is_victim(point) { fault.strike() } else { Ok(()) }
    });
    let spec = things(&["base", "victim uses: [@base]", "after uses: [@victim]"]);
    let request = rig.start_create(&spec, Policy::default()).await.stack.traversal.request;

    let cause = format!("InternalError: resources.victim: {}", fault.message());
    assert_eq!(rig.ends("CREATE_FAILED").await, format!("Resource CREATE failed: {cause}"));
    let victim = rig.resource("victim").await;
    assert_eq!((victim.state.to_string(), victim.reason()), ("CREATE_FAILED".to_owned(), cause));
    assert_eq!(rig.resource("after").await.state.to_string(), "INIT_COMPLETE");
    assert_logged(rig.id, &request, Some("victim"), fault.message());
    recovers(rig).await;
}

async fn fails_its_stack_at_completion(fault: Fault) {
    for nested in [false, true] {
        let mut rig = Rig::new().await;
        rig.on_stage(move |at, _| if at == Stage::CompleteStack { fault.strike() } else { Ok(()) });
        let flat = things(&["base"]);
        let (spec, blame) = match nested {
            false => (flat, "Stack CREATE failed: InternalError"),
            true => (
                with(hot("resources: {child: {type: child.yaml}}"), "child.yaml", flat),
                "Resource CREATE failed: InternalError: resources.child",
            ),
        };
        let request = rig.start_create(&spec, Policy::default()).await.stack.traversal.request;
        assert_eq!(rig.ends("CREATE_FAILED").await, format!("{blame}: {}", fault.message()));
        assert_logged(rig.resource("base").await.stack, &request, None, fault.message());
        recovers(rig).await;
    }
}

async fn fails_although_the_failure_cannot_be_written(fault: Fault, refusals: usize) {
    let mut rig = Rig::new().await;
    let writes = Arc::new(AtomicUsize::new(0));
    rig.on_stage(move |at, _| match at {
        Stage::WriteFailure if writes.fetch_add(1, Ordering::Relaxed) < refusals => fault.strike(),
        _ => Ok(()),
    });
    rig.cloud.fail("create victim", "the first cause");
    let spec = things(&["victim"]);
    let request = rig.start_create(&spec, Policy::default()).await.stack.traversal.request;
    let reason = rig.ends("CREATE_FAILED").await;
    assert_eq!(
        reason,
        format!("Resource CREATE failed: ResourceInError: resources.victim: {FIXED}")
    );
    assert_logged(rig.id, &request, Some("victim"), fault.message());
    assert_logged(rig.id, &request, Some("victim"), "the first cause");
    rig.cloud.mend("create victim");
    recovers(rig).await;
}

macro_rules! with_each_fault {
    ($($name:ident: |$fault:ident| $body:expr;)*) => {$(
        mod $name {
            use super::*;

            #[tokio::test]
            async fn an_error_fails_the_stack() {
                let $fault = Fault::Error;
                $body.await;
            }

            #[tokio::test]
            async fn a_panic_fails_the_stack() {
                let $fault = Fault::Panic;
                $body.await;
            }
        }
    )*};
}

with_each_fault! {
    at_load: |fault| fails_its_resource_at(Stage::Load, fault);
    at_evaluate: |fault| fails_its_resource_at(Stage::Evaluate, fault);
    at_act: |fault| fails_its_resource_at(Stage::Act, fault);
    at_read_attributes: |fault| fails_its_resource_at(Stage::ReadAttributes, fault);
    at_report: |fault| fails_its_resource_at(Stage::Report, fault);
    at_complete_stack: |fault| fails_its_stack_at_completion(fault);
    at_write_failure: |fault| fails_although_the_failure_cannot_be_written(fault, 1);
    at_write_failure_again_and_again: |fault| fails_although_the_failure_cannot_be_written(fault, 5);
}

#[tokio::test]
async fn errors_in_updates_deletes_and_rollbacks_fail_those() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["victim"])).await;
    rig.on_stage(|at, _| if at == Stage::Load { Fault::Panic.strike() } else { Ok(()) });
    rig.start_update(&things(&["victim value: 2"]), ROLLBACK).await;
    let reason = rig.ends("ROLLBACK_FAILED").await;
    assert_eq!(reason, "Stack ROLLBACK failed: InternalError: panicked: injected");
    assert_eq!(rig.resource("victim").await.state.to_string(), "UPDATE_FAILED");
    rig.start_delete().await;
    let reason = rig.ends("DELETE_FAILED").await;
    assert_eq!(
        reason,
        "Resource DELETE failed: InternalError: resources.victim: panicked: injected"
    );
    rig.on_stage(|_, _| Ok(()));
    rig.delete().await;
}

#[tokio::test]
async fn an_id_learned_just_before_a_panic_is_kept() {
    let mut rig = Rig::new().await;
    rig.cloud.spoil("create a", Mishap::PanicAfter);
    rig.start_create(&things(&["a"]), Policy::default()).await;
    assert!(rig.ends("CREATE_FAILED").await.contains("the type has a bug"));
    assert_eq!(rig.resource("a").await.object.physical_id, Some(rig.cloud.id_of("a")));
    rig.delete().await;
}

#[tokio::test]
async fn any_reason_is_stored_whole_through_a_nested_stack() {
    let megabyte = 1 << 20;
    let reasons = [
        "x".repeat(megabyte),
        "💥".repeat(megabyte / 4),
        "\0".repeat(megabyte),
        "a\0b💥'\"\\%".into(),
    ];
    for message in reasons {
        let mut rig = Rig::new().await;
        rig.cloud.fail("create a", &message);
        let spec =
            with(hot("resources: {child: {type: child.yaml}}"), "child.yaml", things(&["a"]));
        rig.start_create(&spec, Policy::default()).await;
        let blame = "Resource CREATE failed: ResourceInError: resources.child.resources.a: ";
        assert!(rig.ends("CREATE_FAILED").await == format!("{blame}{message}"));
        assert!(rig.resource("a").await.state.failure().unwrap().message == message);
        assert_eq!(rig.events().await.last().unwrap(), "s CREATE_FAILED");
        rig.delete().await;
    }
}

#[tokio::test]
async fn a_reason_larger_than_any_record_keeps_its_two_ends() {
    let mut rig = Rig::new().await;
    rig.cloud.fail("create a", &format!("start{}end", "é".repeat(10 << 20)));
    rig.start_create(&things(&["a"]), Policy::default()).await;
    let reason = rig.ends("CREATE_FAILED").await;
    assert!(reason.contains("resources.a: starté") && reason.ends_with("éend"));
    assert!(reason.len() < 3 << 20);
}

#[tokio::test]
async fn a_reason_that_the_database_refuses_is_replaced() {
    let mut rig = Rig::new().await;
    let holds_emoji = |changes: &Changes| changes.events.iter().any(|e| e.reason.contains('💥'));
    rig.on_commit(move |changes| holds_emoji(changes).then_some(StoreFault::Refuse));
    rig.cloud.fail("create a", "💥");
    rig.start_create(&things(&["a"]), Policy::default()).await;
    assert!(rig.ends("CREATE_FAILED").await.ends_with(FIXED));
    assert_eq!(rig.resource("a").await.object.physical_id, Some(rig.cloud.id_of("a")));
    rig.delete().await;
}

#[tokio::test]
async fn one_bad_result_does_not_fail_those_that_share_its_commit() {
    let mut rig = Rig::new().await;
    let names: Vec<_> = (0..20).map(|n| format!("r{n}")).collect();
    names.iter().for_each(|name| rig.cloud.hold(&format!("create {name}")));
    rig.start_create(
        &things(&names.iter().map(String::as_str).collect::<Vec<_>>()),
        Policy::default(),
    )
    .await;
    for name in &names {
        rig.reaches(&format!("create {name}")).await;
    }
    rig.on_commit(|changes| {
        let completes = |r: &settle_schema::Resource| r.name == "r7" && !r.attributes.is_empty();
        changes.resources.updated.iter().any(completes).then_some(StoreFault::Refuse)
    });
    rig.cloud.state().held.clear();
    assert!(rig.ends("CREATE_FAILED").await.contains("InternalError: resources.r7: "));
    let failed = rig.audit().resources.values().filter(|r| r.state.failure().is_some()).count();
    assert_eq!(failed, 1);
}

#[tokio::test]
async fn a_value_too_large_to_store_fails_its_resource_and_leaves_room_for_that() {
    let mut rig = Rig::new().await;
    let mut spec = hot("parameters: {p: {type: string}}\nresources: {v: {type: OS::Heat::Value, \
        properties: {value: {list_join: ['', [{get_param: p}, {get_param: p}, {get_param: p}, {get_param: p}]]}}}}");
    spec.parameters.insert("p".into(), "x".repeat(3 << 20).into());
    rig.start_create(&spec, Policy::default()).await;
    let reason = rig.ends("CREATE_FAILED").await;
    assert!(
        reason.ends_with(
            "resources.v: The resource's properties would take more than the limit of 12 MiB"
        ),
        "{reason}"
    );
    rig.delete().await;
}

#[tokio::test]
async fn a_hidden_value_that_a_cloud_repeats_is_masked_in_reasons_and_logs() {
    let mut rig = Rig::new().await;
    let top = hot("parameters: {key: {type: string, hidden: true, default: tr0ub4dor}}\n\
        resources: {child: {type: child.yaml, properties: {plain: {get_param: key}}}}");
    let child = hot("parameters: {plain: {type: string}}\nresources: {a: {type: Thing}}");
    rig.cloud.fail("create a", "tr0ub4dor is too weak");
    rig.start_create(&with(top, "child.yaml", child), Policy::default()).await;
    assert!(rig.ends("CREATE_FAILED").await.ends_with("resources.a: ****** is too weak"));

    let child = rig.resource("a").await.stack;
    let logged = serde_json::to_string(&logs::of(child)).unwrap();
    assert!(logged.contains("is too weak") && !logged.contains("tr0ub4dor"));
    let child = rig.engine.stack("p", &child.to_string()).await.unwrap();
    let shown = rig.engine.describe(&child).await.unwrap().parameters;
    assert!(shown.contains(&("plain".to_owned(), "******".to_owned())));
}

#[tokio::test]
async fn a_hidden_value_stays_masked_while_its_resource_is_cleaned_up() {
    let mut rig = Rig::new().await;
    let spec = |key: &str| {
        hot(&format!(
            "parameters: {{key: {{type: string, hidden: true, default: {key}}}}}
resources: {{a: {{type: Thing, properties: {{model: {{get_param: key}}}}}}}}"
        ))
    };
    rig.create(&spec("first-key")).await;
    rig.cloud.fail("delete a", "first-key is in use");
    rig.start_update(&spec("second-key"), Policy::default()).await;
    assert!(rig.ends("UPDATE_FAILED").await.ends_with("resources.a: ****** is in use"));
}

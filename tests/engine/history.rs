//! Revisions, reverts and saved plans.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use serde_json::{Value, json};
use settle_converge::{Error, Policy, Request, RevisionView, Spec, Visit, Wish};
use settle_schema::testing::StoreFault;

use crate::{
    imports::by_hand,
    moves::Layout,
    rig::{ROLLBACK, Rig, hot, request, things, until},
};

async fn revision(rig: &Rig, number: u64) -> RevisionView {
    let stack = rig.stack().await;
    rig.engine.revision(&rig.engine.history(&stack).await.unwrap(), number).await.unwrap()
}

/// Each revision as its number, its result and the parts that have changed.
async fn listed(rig: &Rig) -> Vec<String> {
    let (stack, mut lines) = (rig.stack().await, Vec::new());
    for number in rig.engine.revision_numbers(&stack).unwrap() {
        let view = revision(rig, number).await;
        let names = Vec::from_iter(view.differences.iter().flatten().map(|it| it.name.as_str()));
        let result = if view.is_superseded { "superseded".into() } else { view.state.to_string() };
        lines.push(format!("{number} {result} {}", names.join(",")));
    }
    lines
}

fn revert(revision: u64) -> Policy {
    Policy { revision: Some(revision), ..Policy::DEFAULT }
}

#[tokio::test]
async fn each_new_definition_is_a_revision_with_its_result() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    rig.visit(Visit::Check, "CHECK_COMPLETE").await;
    rig.update(&things(&["a"])).await;
    rig.start_update(&things(&["a", "b fail: true"]), ROLLBACK).await;
    rig.ends("ROLLBACK_COMPLETE").await;
    rig.cloud.hold("create c");
    rig.start_update(&things(&["a", "c"]), Policy::DEFAULT).await;
    rig.reaches("create c").await;
    let idle = Policy { if_idle: true, ..revert(1) };
    assert!(matches!(
        rig.engine.update(&request(), "s", &Spec::default(), idle, true).await,
        Err(Error::Busy(_))
    ));
    rig.start_update(&Spec::default(), revert(1)).await;
    rig.cloud.release("create c");
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.cloud.contents(), ["a="]);
    assert_eq!(
        listed(&rig).await,
        [
            "1 CREATE_COMPLETE heat_template_version,resources.a",
            "2 ROLLBACK_COMPLETE resources.b",
            "3 superseded resources.c,resources.b",
            "4 UPDATE_COMPLETE resources.c",
        ]
    );
    let second = revision(&rig, 2).await.revision;
    assert!(second.rollback_cause.unwrap().contains("as asked"));
}

#[tokio::test]
async fn only_the_latest_are_kept() {
    let (mut rig, nth) =
        (Rig::new().await, |n: u64| hot(&format!("outputs: {{n: {{value: {n}}}}}")));
    rig.create(&nth(1)).await;
    for number in 2..=52 {
        rig.update(&nth(number)).await;
    }
    settle_converge::UnusedContents::default().drop_all(&rig.engine, Duration::ZERO).await.unwrap();
    // A template and a definition for each but the latest, and one environment and one index of files.
    assert_eq!(rig.engine.store().digests(rig.id).await.unwrap().len(), 50 + 49 + 2);
    let refusal = rig.engine.update(&request(), "s", &Spec::default(), revert(2), false).await;
    assert!(refusal.unwrap_err().to_string().ends_with("It keeps 3 to 52."));
    rig.restart().await.unwrap().shutdown().await;
    rig.start_update(&Spec::default(), revert(3)).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(rig.output("n").await, 3);
}

#[tokio::test]
async fn a_value_that_any_revision_hides_is_shown_in_none() {
    let spec = |hidden: bool, value: &str| {
        let mut spec = hot(&format!(
            "parameters: {{word: {{type: string, hidden: {hidden}, default: {value}-default}}}}"
        ));
        spec.parameters.insert("word".into(), value.into());
        spec.files.insert("key".into(), format!("{value}-file"));
        spec
    };
    let mut rig = Rig::new().await;
    rig.create(&spec(false, "first")).await;
    rig.update(&spec(true, "second")).await;
    let differences = revision(&rig, 2).await.differences.unwrap();
    let shown = format!("{differences:?}");
    assert!(
        differences.len() == 4 && !shown.contains("first") && !shown.contains("second"),
        "{shown}"
    );
}

#[tokio::test]
async fn a_parameter_stays_masked_in_the_revisions_before_it_was_hidden() {
    let spec = |hidden| {
        hot(&format!("parameters: {{word: {{type: string, hidden: {hidden}, default: hunter2}}}}"))
    };
    let mut rig = Rig::new().await;
    rig.create(&spec(false)).await;
    for later in [spec(true), hot("")] {
        rig.update(&later).await;
        assert!(!format!("{:?}", revision(&rig, 1).await).contains("hunter2"));
    }
}

#[tokio::test]
async fn a_revert_is_not_held_up_by_a_move_whose_old_name_was_used_again() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    let moved = rig.cloud.id_of("a");
    rig.update(&hot("resources: {b: {type: Thing}}\nmoved: {a: b}")).await;
    rig.update(&things(&["b", "a"])).await;
    let ids = |rig: &Rig| Vec::from_iter(rig.cloud.state().objects.keys().cloned());
    for (number, reason) in [(1, Some("another object takes its name")), (2, None)] {
        let (request, policy, spec) = (request(), revert(number), Spec::default());
        let plan = rig.engine.preview_update(&request, "s", &spec, &policy).await.unwrap();
        assert_eq!(plan.resources[1].reason, reason);
    }
    rig.start_update(&Spec::default(), revert(2)).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!(ids(&rig), [moved]);
}

pub(crate) async fn save(rig: &Rig, spec: &Spec, policy: Policy) -> Vec<u8> {
    rig.engine.save_plan(&request(), Wish::Update("s", spec.clone()), policy).await.unwrap().1
}

pub(crate) async fn apply(rig: &Rig, request: &Request, sealed: &[u8]) -> Result<(), Error> {
    rig.engine.apply(request, rig.engine.open_plan(sealed.to_vec())?).await.map(drop)
}

#[tokio::test]
async fn a_saved_plan_is_applied_once_and_only_to_what_it_has_seen() {
    let mut rig = Rig::new().await;
    let wish = Wish::Create("s", things(&["a value: hunter2"]));
    let (_, creation) = rig.engine.save_plan(&request(), wish, Policy::DEFAULT).await.unwrap();
    assert!(!String::from_utf8_lossy(&creation).contains("hunter2"));
    rig.create(&things(&["a"])).await;
    assert!(matches!(apply(&rig, &request(), &creation).await, Err(Error::Busy(_))));

    let (spec, repair) = (things(&["a model: p"]), Policy { observe: true, ..Policy::DEFAULT });
    let before_mark = save(&rig, &spec, Policy::DEFAULT).await;
    rig.engine.mark_unhealthy(&request(), &rig.stack().await, "a", Some("it is")).await.unwrap();
    rig.engine.mark_unhealthy(&request(), &rig.stack().await, "a", None).await.unwrap();
    let before_drift = save(&rig, &things(&["a"]), repair).await;
    rig.cloud.state().objects.values_mut().for_each(|it| it.value = "by hand".into());
    for stale in [before_mark, before_drift] {
        assert!(matches!(apply(&rig, &request(), &stale).await, Err(Error::Busy(_))));
    }

    let (mut sealed, once) = (save(&rig, &spec, Policy::DEFAULT).await, request());
    let elsewhere = Request { project: "q".into(), ..request() };
    assert!(matches!(apply(&rig, &elsewhere, &sealed).await, Err(Error::Invalid(_))));
    rig.cloud.take_calls();
    for _ in 0..2 {
        apply(&rig, &once, &sealed).await.unwrap();
        rig.ends("UPDATE_COMPLETE").await;
    }
    assert_eq!(rig.cloud.take_calls(), ["create a", "delete a"]);
    assert!(matches!(apply(&rig, &request(), &sealed).await, Err(Error::Busy(_))));
    *sealed.last_mut().unwrap() ^= 1;
    assert!(matches!(apply(&rig, &request(), &sealed).await, Err(Error::Invalid(_))));
}

/// The process dies at each commit in turn, before it or before it has heard of it.
#[tokio::test]
async fn a_saved_plan_that_moves_imports_and_protects_survives_a_kill_at_every_commit() {
    let run = async |nth: usize, fault: StoreFault| {
        let mut rig = Rig::with(|settings| settings.lease = Duration::from_secs(1)).await;
        let (old, new) = (Layout("data", "a/spare"), Layout("a/b/disk", "g/0"));
        rig.create(&old.spec(None, Value::Null)).await;
        let import = json!({"type": "Thing", "protect": true, "import_id": by_hand(&rig, "old"), "properties": {"value": "new"}});
        let objects = Vec::from_iter(rig.cloud.state().objects.keys().cloned());
        let (sealed, once) = (
            save(&rig, &new.spec(Some(old), json!({"x": import})), Policy::DEFAULT).await,
            request(),
        );

        let commits = Arc::new(AtomicUsize::new(0));
        let counted = commits.clone();
        rig.on_commit(move |_| match counted.fetch_add(1, SeqCst) {
            at if at < nth => None,
            at => Some(if at == nth { fault } else { StoreFault::Outage }),
        });
        let is_hit = || commits.load(SeqCst) > nth;
        let is_done = || {
            rig.audit()
                .stacks
                .get(&rig.id)
                .is_some_and(|it| it.state.to_string() == "UPDATE_COMPLETE")
        };
        let command = async {
            _ = apply(&rig, &once, &sealed).await;
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = command => {}
            () = until("the kill, or the end", || is_hit() || is_done()) => {}
        }
        let was_killed = is_hit();
        rig.worker = None;
        rig.on_commit(|_| None);
        rig.restart().await;
        apply(&rig, &once, &sealed).await.unwrap();
        rig.ends("UPDATE_COMPLETE").await;
        assert_eq!(Vec::from_iter(rig.cloud.state().objects.keys().cloned()), objects, "{nth}");
        assert!(rig.cloud.contents().contains(&"x=new".to_owned()), "{nth}");
        assert_eq!(
            (rig.stack().await.protection.resources, listed(&rig).await.len()),
            (1, 2),
            "{nth}"
        );
        was_killed
    };
    let mut nth = 0;
    while tokio::join!(run(nth, StoreFault::Outage), run(nth, StoreFault::LoseReply))
        != (false, false)
    {
        nth += 1;
    }
    assert!(nth >= 5, "{nth}");
}

//! Seeded runs of overlapping operations on random graphs, with failures and lost replies.
//!
//! The seed fixes the operations and the commit after which each arrives. The runtime still decides
//! how concurrent steps interleave, and no interleaving may break a rule.

use std::time::Duration;

use rand::{
    Rng, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use settle_converge::{Error, Policy, Spec, Visit};
use settle_schema::testing::StoreFault;

use crate::rig::{Rig, hot, request, things, until, with};

/// Some of these names in a random order, each using some of those before it.
fn graph(rng: &mut StdRng, mut names: [&str; 4], failures: f64) -> (Spec, Vec<String>) {
    names.shuffle(rng);
    let names = &names[..rng.random_range(1..=4)];
    let (mut lines, mut contents) = (Vec::new(), Vec::new());
    for (at, name) in names.iter().enumerate() {
        let earlier = names[..at].iter().map(|name| format!("@{name}"));
        let uses: Vec<_> = earlier.filter(|_| rng.random_bool(0.6)).collect();
        let (value, model) = (rng.random_range(0..2), rng.random_range(0..2));
        let fail = rng.random_bool(failures);
        let mut line = format!(
            "{name} value: {value}, model: {model}, fail: {fail}, uses: [{}]",
            uses.join(", ")
        );
        if let Some(base) = uses.first().filter(|_| rng.random_bool(0.3)) {
            line += &format!(", built_on: {base}");
        }
        lines.push(line);
        contents.push(format!("{name}={value}"));
    }
    (things(&lines.iter().map(String::as_str).collect::<Vec<_>>()), contents)
}

/// A random template, and what the cloud holds once a stack has converged on it.
pub(crate) fn template(rng: &mut StdRng, failures: f64) -> (Spec, Vec<String>) {
    let (mut spec, mut contents) = graph(rng, ["a", "b", "c", "d"], failures);
    if rng.random_bool(0.7) {
        let (leaf, inner) = graph(rng, ["w", "x", "y", "z"], failures);
        let middle = with(hot("resources: {leaf: {type: leaf.yaml}}"), "leaf.yaml", leaf);
        spec.template.text += "  middle: {type: middle.yaml}\n";
        spec = with(spec, "middle.yaml", middle);
        contents.extend(inner);
    }
    contents.sort();
    (spec, contents)
}

/// Lets a few commits pass.
async fn dawdle(rig: &Rig, rng: &mut StdRng) {
    let target = rig.audit().commits + rng.random_range(0..14);
    until("some commits", || {
        let audit = rig.audit();
        audit.commits >= target || audit.stacks[&rig.id].is_settled()
    })
    .await;
}

async fn run(rig: &mut Rig, seed: u64) {
    eprintln!("seed {seed}");
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut faults = StdRng::seed_from_u64(seed);
    rig.on_commit(move |_| faults.random_bool(0.02).then_some(StoreFault::LoseReply));
    let policy = |rng: &mut StdRng| Policy { rollback: Some(rng.random()), ..Policy::DEFAULT };

    rig.start_create(&template(rng, 0.1).0, policy(rng)).await;
    for _ in 0..5 {
        dawdle(rig, rng).await;
        if rng.random_bool(0.8) {
            rig.start_update(&template(rng, 0.1).0, policy(rng)).await;
        } else {
            let cancel = match rng.random_range(0..3) {
                0 => rig.engine.stop_traversal(&request(), "s").await,
                way => rig.engine.cancel(&request(), "s", way == 1).await,
            };
            assert!(matches!(cancel, Ok(_) | Err(Error::Precondition(_))), "{cancel:?}");
        }
    }
    dawdle(rig, rng).await;
    if rng.random() {
        let (spec, contents) = template(rng, 0.0);
        rig.update(&spec).await;
        assert_eq!(rig.cloud.contents(), contents);
    }
    rig.delete().await;
}

/// Every other operation, each of which may be refused, cut short or taken over from.
async fn run_others(rig: &mut Rig, seed: u64) {
    eprintln!("seed {seed}");
    let rng = &mut StdRng::seed_from_u64(seed);
    rig.create(&template(rng, 0.0).0).await;
    for _ in 0..8 {
        if rng.random_bool(0.6) {
            rig.settle().await;
        }
        let (engine, request) = (&rig.engine, &request());
        let snapshots = rig.stack().await.snapshots;
        let snapshot = snapshots.choose(rng).map(ToString::to_string).unwrap_or_default();
        let observe = Policy { observe: true, ..Policy::DEFAULT };
        let result = match rng.random_range(0..10) {
            0 => engine.visit(request, "s", Visit::Suspend).await.map(drop),
            1 => engine.visit(request, "s", Visit::Resume).await.map(drop),
            2 => engine.visit(request, "s", Visit::Check).await.map(drop),
            3..6 => engine.snapshot(request, "s", None).await.map(drop),
            6 => engine.restore(request, "s", &snapshot).await.map(drop),
            7 => engine.delete_snapshot(request, "s", &snapshot).await,
            8 => engine.cancel(request, "s", false).await.map(drop),
            _ => engine.update(request, "s", &template(rng, 0.1).0, observe, false).await.map(drop),
        };
        let refused =
            matches!(result, Err(Error::Busy(_) | Error::Precondition(_) | Error::NotFound(_)));
        assert!(result.is_ok() || refused, "{result:?}");
        dawdle(rig, rng).await;
    }
    rig.delete().await;
}

/// `SETTLE_TEST_SEEDS` sets how many, for a longer search.
async fn search(usual: u64, run: impl AsyncFn(&mut Rig, u64)) {
    let seeds = std::env::var("SETTLE_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap());
    for first in (0..seeds).step_by(20) {
        let mut rig = Rig::with(|settings| settings.lease = Duration::from_secs(1)).await;
        for seed in first..seeds.min(first + 20) {
            run(&mut rig, seed).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn overlapping_operations_converge_in_order_and_leak_nothing() {
    search(20, run).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn visits_and_snapshots_among_them_settle_and_leak_nothing() {
    search(8, run_others).await;
}

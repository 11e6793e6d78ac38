//! The real engine and the real workers, on one thread and a clock that waits for nobody.
//!
//! The database, the cloud and the network are simulated. One seed decides a whole history: its
//! templates, its requests, every delay and every fault. See `docs/reliability.md`.

#![allow(clippy::unwrap_used)]

mod cloud;
mod database;
mod history;
mod judge;
mod losses;
mod process;
mod tables;
mod templates;
mod thing;
mod world;

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use world::Outcome;

/// What must happen somewhere in a search, or its passing would say little.
const EXPECTED: [&str; 23] = [
    "CREATE_COMPLETE",
    "UPDATE_FAILED",
    "ROLLBACK_COMPLETE",
    "DELETE_FAILED",
    "kills",
    "pauses",
    "outages",
    "takeovers",
    "lost replies to commits",
    "locks taken from the paused",
    "refused reasons",
    "injected errors",
    "signals",
    "timeouts",
    "duplicates",
    "stale calls",
    "calls stopped at the gate",
    "releases",
    "reclaims",
    "slots given up",
    "steps aside",
    "refusals for want of consent",
    "checks that find a status",
];

/// `SETTLE_TEST_SEEDS` is a count, or a range such as `17..18`. A single seed prints its trace.
fn seeds() -> std::ops::Range<u64> {
    let given = std::env::var("SETTLE_TEST_SEEDS").unwrap_or("200".into());
    let (start, end) = given.split_once("..").unwrap_or(("0", &given));
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_history_keeps_the_guarantees() {
    let seeds = seeds();
    let (next, alone) = (AtomicU64::new(seeds.start), seeds.end - seeds.start == 1);
    let search = || {
        let (mut counts, mut failures) = (Vec::new(), Vec::new());
        while failures.len() < 5 {
            let seed = next.fetch_add(1, Relaxed);
            if seed >= seeds.end {
                break;
            }
            let Outcome { counts: own, violation, trace } = history::run(seed, alone);
            trace.iter().for_each(|line| println!("{line}"));
            failures.extend(
                violation.map(|what| format!("SETTLE_TEST_SEEDS={seed}..{}: {what}", seed + 1)),
            );
            counts.extend(own);
        }
        (counts, failures)
    };
    let (mut totals, mut failures) = (BTreeMap::<String, u64>::new(), Vec::new());
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for searcher in Vec::from_iter((0..cores).map(|_| scope.spawn(search))) {
            let (counts, failed) = searcher.join().unwrap();
            counts.into_iter().for_each(|(what, count)| *totals.entry(what).or_default() += count);
            failures.extend(failed);
        }
    });
    assert!(failures.is_empty(), "broken guarantees:\n{}", failures.join("\n"));
    println!("{} histories passed, with {totals:#?}", seeds.end - seeds.start);
    if seeds.end - seeds.start >= 200 {
        assert_eq!(
            Vec::from_iter(EXPECTED.iter().filter(|what| !totals.contains_key(**what))),
            [&""; 0]
        );
    }
}

#[test]
fn a_seed_replays_its_history_exactly() {
    for seed in 0..10 {
        let [first, again] = [(); 2].map(|()| history::run(seed, true).trace);
        assert!(first.len() > 10);
        let differs = first.iter().zip(&again).find(|(first, again)| first != again);
        assert_eq!((differs, first.len()), (None, again.len()), "seed {seed}");
    }
}

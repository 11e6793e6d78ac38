//! All that lies outside the processes: chance, time, the database's tables and the cloud.

use std::{cell::Cell, collections::BTreeMap, fmt, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use settle_schema::{Timestamp, testing::simulate_host};
use tokio::time::Instant;
use uuid::Uuid;

use crate::{cloud::Cloud, judge::Judge, losses::Losses, tables::Tables};

const START: Timestamp = Timestamp(1_800_000_000_000);

pub(crate) type Shared = Arc<Mutex<World>>;

pub(crate) struct World {
    pub(crate) rng: StdRng,
    pub(crate) weather: Weather,
    pub(crate) tables: Tables,
    pub(crate) cloud: Cloud,
    pub(crate) judge: Judge,
    pub(crate) losses: Losses,
    pub(crate) outcome: Outcome,
    /// Until when the database is away.
    pub(crate) outage: Timestamp,
    began: Instant,
    skipped: Duration,
    tracing: bool,
}

#[derive(Default)]
pub(crate) struct Outcome {
    /// How often each thing of note has happened.
    pub(crate) counts: BTreeMap<String, u64>,
    /// The first broken guarantee.
    pub(crate) violation: Option<String>,
    pub(crate) trace: Vec<String>,
}

/// The chance of each fault, at each place where it can strike.
#[derive(Debug, Default)]
pub(crate) struct Weather {
    pub(crate) kill: f64,
    pub(crate) pause: f64,
    pub(crate) outage: f64,
    pub(crate) commit_reply_lost: f64,
    pub(crate) message_astray: f64,
    pub(crate) call_astray: f64,
    pub(crate) cloud_error: f64,
    pub(crate) bug: f64,
    /// How many more kills and pauses there may be. Ten in a row would fail a stack by design.
    pub(crate) blows: u32,
}

impl World {
    pub(crate) fn new(seed: u64, tracing: bool) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        // Each history leaves some faults out, so that the rest meet in more ways.
        let mut up_to = |most: f64| most * [0.0, 0.25, 1.0].choose(&mut rng).unwrap();
        let weather = Weather {
            kill: up_to(0.02),
            pause: up_to(0.02),
            outage: up_to(0.002),
            commit_reply_lost: up_to(0.1),
            message_astray: up_to(0.8),
            call_astray: up_to(0.2),
            cloud_error: up_to(0.05),
            bug: up_to(0.02),
            blows: 8,
        };
        IDS.set((START.0, 0, seed));
        simulate_host(next_id);
        Self {
            rng,
            weather,
            tables: Tables::default(),
            cloud: Cloud::default(),
            judge: Judge::default(),
            losses: Losses::default(),
            outcome: Outcome::default(),
            outage: START,
            began: Instant::now(),
            skipped: Duration::ZERO,
            tracing,
        }
    }

    /// The time on the database's clock.
    pub(crate) fn now(&self) -> Timestamp {
        START + (self.began.elapsed() + self.skipped)
    }

    /// Lets time pass in which nothing but heartbeats would happen.
    pub(crate) fn skip(&mut self, span: Duration) {
        self.skipped += span;
        self.tables.workers.values_mut().for_each(|(_, expiry)| *expiry = *expiry + span);
    }

    pub(crate) fn strikes(&mut self, chance: fn(&Weather) -> f64) -> bool {
        self.rng.random_bool(chance(&self.weather))
    }

    /// Up to this many milliseconds, and mostly far fewer.
    pub(crate) fn span(&mut self, most: u64) -> Duration {
        let scale = self.rng.random_range(0..4);
        Duration::from_millis(self.rng.random_range(0..=most >> (2 * scale)))
    }

    pub(crate) fn note(&mut self, line: fmt::Arguments<'_>) {
        if self.tracing && self.outcome.violation.is_none() {
            self.outcome.trace.push(format!("{:>7} {line}", self.now().0 - START.0));
        }
    }

    pub(crate) fn count(&mut self, what: &str) {
        *self.outcome.counts.entry(what.to_owned()).or_default() += 1;
    }

    pub(crate) fn violate(&mut self, what: String) {
        self.note(format_args!("BROKEN: {what}"));
        self.outcome.violation.get_or_insert(what);
    }
}

thread_local! {
    /// The clock of the process that runs, a count of ids, and the seed.
    static IDS: Cell<(i64, u64, u64)> = const { Cell::new((0, 0, 0)) };
}

/// Has ids bear this time, which is that of one process's own clock.
pub(crate) fn date_ids(millis: i64) {
    let (_, count, seed) = IDS.get();
    IDS.set((millis, count, seed));
}

fn next_id() -> Uuid {
    let (millis, count, seed) = IDS.get();
    IDS.set((millis, count + 1, seed));
    let chance =
        (seed ^ count.rotate_left(32)).wrapping_add(count).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    Uuid::from_u64_pair(millis.cast_unsigned() << 16, count << 32 | chance >> 32)
}

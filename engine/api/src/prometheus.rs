//! `/metrics`: this process's counters, and what the database says of the whole deployment.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use metrics::gauge;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use settle_schema::{Error, StateCount, Store, memory::Budget};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

/// Anyone may scrape, so the database is asked at most this often.
const REFRESH: Duration = Duration::from_secs(2);

/// Samples wait in memory until they are folded into their buckets, scraped or not.
const UPKEEP: Duration = Duration::from_secs(5);

const BUCKETS: &[f64] = &[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0];

/// Registered at zero, so that an alert sees their first increase.
const COUNTERS: [(&str, &str); 3] = [
    ("settle_takeovers_total", "Claims that were taken over from a dead worker."),
    (
        "settle_escaped_errors_total",
        "Unexpected errors and panics that failed a resource or stack.",
    ),
    ("settle_refused_requests_total", "Requests that were refused as overload."),
];

const GAUGES: [(&str, &str); 4] = [
    ("settle_database_up", "Whether the database answered."),
    ("settle_stacks", "Root stacks that are not deleted."),
    ("settle_oldest_due_seconds", "The longest that work has waited for a worker."),
    ("settle_workers", "Workers whose lease holds."),
];
const HISTOGRAMS: [(&str, &str); 4] = [
    ("settle_request_seconds", "How long a request took, until its answer began."),
    ("settle_step_seconds", "How long a step of a resource took."),
    ("settle_commit_seconds", "How long a transaction took, with the wait for its lock."),
    ("settle_cloud_call_seconds", "How long a call to the cloud took."),
];

static RECORDER: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let builder = PrometheusBuilder::new().set_buckets(BUCKETS).expect("there are buckets");
    let handle = builder.install_recorder().expect("nothing else installs a recorder");
    for (name, help) in COUNTERS {
        metrics::describe_counter!(name, help);
        metrics::counter!(name).increment(0);
    }
    for (name, help) in HISTOGRAMS {
        metrics::describe_histogram!(name, help);
    }
    metrics::describe_gauge!("settle_memory_bytes", "The memory that steps and requests hold.");
    metrics::describe_gauge!("settle_memory_waiters", "Those that wait for more.");
    handle
});

/// Counts a request that has been answered. `route` is a pattern, or a gRPC method's name.
pub(crate) fn record_request(
    method: &'static str,
    route: &'static str,
    code: String,
    began: std::time::Instant,
) {
    metrics::histogram!("settle_request_seconds", "method" => method, "route" => route, "code" => code)
        .record(began.elapsed());
}

#[derive(Clone)]
pub(crate) struct Exporter {
    store: Store,
    memory: Budget,
    /// The deployment's gauges as text, and when they were read.
    cache: Arc<Mutex<Option<(Instant, String)>>>,
}

impl Exporter {
    /// Has the process record its metrics from now on.
    pub(crate) fn new(store: Store, memory: Budget, shutdown: CancellationToken) -> Self {
        LazyLock::force(&RECORDER);
        tokio::spawn(shutdown.run_until_cancelled_owned(async {
            loop {
                sleep(UPKEEP).await;
                RECORDER.run_upkeep();
            }
        }));
        Self { store, memory, cache: Arc::default() }
    }

    pub(crate) async fn scrape(self) -> Response {
        let (bytes, waiters) = self.memory.load();
        gauge!("settle_memory_bytes").set(bytes as f64);
        gauge!("settle_memory_waiters").set(waiters as f64);
        let mut cache = self.cache.lock().await;
        let (_, gauges) = match cache.take_if(|(read_at, _)| read_at.elapsed() < REFRESH) {
            Some(fresh) => cache.insert(fresh),
            None => {
                let read = timeout(REFRESH, deployment(&self.store)).await;
                cache.insert((Instant::now(), render(read.ok().and_then(Result::ok))))
            }
        };
        let kind = "text/plain; version=0.0.4; charset=utf-8";
        ([(CONTENT_TYPE, kind)], RECORDER.render() + gauges).into_response()
    }
}

/// The stacks by state, how long the oldest due work has waited, and the number of workers.
type Deployment = (Vec<StateCount>, Duration, usize);

async fn deployment(store: &Store) -> Result<Deployment, Error> {
    let oldest_due = store.backlog(None, 1).await?.due.pop().map(|due| due.overdue);
    Ok((store.count_by_state().await?, oldest_due.unwrap_or_default(), store.peers().await?.len()))
}

/// Uses a new recorder each time, so that a state which no stack is in any more has no stale line.
fn render(deployment: Option<Deployment>) -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        GAUGES.into_iter().for_each(|(name, help)| metrics::describe_gauge!(name, help));
        gauge!("settle_database_up").set(f64::from(deployment.is_some()));
        let Some((stacks, oldest_due, workers)) = deployment else { return };
        for StateCount { action, status, count } in stacks {
            let labels = [("action", action), ("status", status)];
            gauge!("settle_stacks", &labels).set(count as f64);
        }
        gauge!("settle_oldest_due_seconds").set(oldest_due);
        gauge!("settle_workers").set(workers as f64);
    });
    recorder.handle().render()
}

//! `/metrics`: this process's counters, and what the database says of the whole deployment.

use std::{
    fmt::Write,
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use settle_schema::{Error, StateCount, Store};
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

/// Those that an alert must see at zero.
const COUNTERS: [(&str, &str); 3] = [
    ("settle_takeovers_total", "Claims that were taken over from a dead worker."),
    (
        "settle_escaped_errors_total",
        "Unexpected errors and panics that failed a resource or stack.",
    ),
    ("settle_refused_requests_total", "Requests that were refused as overload."),
];

const HISTOGRAMS: [(&str, &str); 3] = [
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
    handle
});

#[derive(Clone)]
pub(crate) struct Scrape {
    store: Store,
    shared: Arc<Mutex<Option<(Instant, String)>>>,
}

impl Scrape {
    /// Has the process record its metrics from now on.
    pub(crate) fn new(store: Store, closing: CancellationToken) -> Self {
        LazyLock::force(&RECORDER);
        tokio::spawn(closing.run_until_cancelled_owned(async {
            loop {
                sleep(UPKEEP).await;
                RECORDER.run_upkeep();
            }
        }));
        Self { store, shared: Arc::default() }
    }

    pub(crate) async fn answer(self) -> Response {
        let mut shared = self.shared.lock().await;
        let text = match shared.take_if(|(read_at, _)| read_at.elapsed() < REFRESH) {
            Some(fresh) => shared.insert(fresh),
            None => {
                let read =
                    timeout(REFRESH, deployment(&self.store)).await.ok().and_then(Result::ok);
                let up = [(String::new(), f64::from(read.is_some()))];
                let up = gauge("settle_database_up", "Whether the database answered.", up);
                shared.insert((Instant::now(), up + &read.unwrap_or_default()))
            }
        };
        let kind = "text/plain; version=0.0.4; charset=utf-8";
        ([(CONTENT_TYPE, kind)], RECORDER.render() + &text.1).into_response()
    }
}

/// Written out afresh, so that a state which no stack is in has no stale line.
async fn deployment(store: &Store) -> Result<String, Error> {
    let labelled = |StateCount { action, status, count }| {
        (format!("{{action=\"{action}\",status=\"{status}\"}}"), count as f64)
    };
    let stacks = store.census().await?.into_iter().map(labelled);
    let oldest =
        store.backlog(None, 1).await?.due.pop().map_or(0.0, |due| due.overdue.as_secs_f64());
    let workers = store.peers().await?.len() as f64;
    let plain = |name, help, value| gauge(name, help, [(String::new(), value)]);
    Ok(gauge("settle_stacks", "Root stacks that are not deleted.", stacks)
        + &plain(
            "settle_oldest_due_seconds",
            "The longest that work has waited for a worker.",
            oldest,
        )
        + &plain("settle_workers", "Workers whose lease holds.", workers))
}

fn gauge(name: &str, help: &str, values: impl IntoIterator<Item = (String, f64)>) -> String {
    let mut text = format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
    for (labels, value) in values {
        _ = writeln!(text, "{name}{labels} {value}");
    }
    text + "\n"
}

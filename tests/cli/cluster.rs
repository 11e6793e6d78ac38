//! `serve --no-worker` and three `worker` processes on one database.

use std::{
    fs::{self, File},
    net::TcpListener,
    time::Duration,
};

use futures::future::join_all;
use serde_json::{Value, json};
use settle_schema::{EventQuery, Key, Phase, Schedule, Store, SyncPoint, WorkerId};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
};

use crate::sandbox::{Sandbox, Server, patiently, until};

/// A group of nested stacks, each a chain of two, and a resource that waits for them all.
const FLEET: &str = "
heat_template_version: 2021-04-16
parameters:
  count: {type: number}
  wait: {type: number, default: 0}
resources:
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: member.yaml, properties: {name: n%index%, wait: {get_param: wait}}}
  last:
    type: OS::Heat::TestResource
    properties: {value: {list_join: [' ', {get_attr: [group, name]}]}}
outputs:
  names: {value: {get_attr: [last, output]}}
";

const MEMBER: &str = "
heat_template_version: 2021-04-16
parameters: {name: {type: string}, wait: {type: number}}
resources:
  a:
    type: OS::Heat::TestResource
    properties: {value: {get_param: name}, action_wait_secs: {create: {get_param: wait}}}
  b: {type: OS::Heat::TestResource, properties: {value: {get_attr: [a, output]}}}
outputs:
  name: {value: {get_attr: [b, output]}}
";

struct Worker {
    process: Child,
    url: String,
}

struct Cluster {
    workers: Vec<Worker>,
    front: Server,
    sandbox: Sandbox,
}

impl Cluster {
    async fn start(options: &str) -> Self {
        let sandbox = Sandbox::new().await;
        sandbox.write("fleet.yaml", FLEET);
        sandbox.write("member.yaml", MEMBER);
        // All at once, on a database that has yet to be set up.
        let workers = join_all((0..3).map(|number| start_worker(&sandbox, number, options)));
        let serve = format!("serve --no-worker {options}");
        let (workers, front) = tokio::join!(workers, sandbox.serve(&serve));
        Self { workers, front, sandbox }
    }

    async fn run(&self, words: &str) -> Value {
        self.sandbox.json(&format!("{words} --server {}", self.front.url)).await
    }

    /// Creates a fleet, and checks its output.
    async fn up(&self, name: &str, count: usize, options: &str) {
        self.run(&format!("up fleet.yaml --name {name} -p count={count} {options}")).await;
        let names: Vec<_> = (0..count).map(|index| format!("n{index}")).collect();
        assert_eq!(self.run(&format!("outputs {name}")).await, json!({"names": names.join(" ")}));
    }

    /// How often each worker has logged this message.
    fn tally(&self, message: &str) -> Vec<usize> {
        let count = |number| {
            let log = fs::read_to_string(self.sandbox.path(&format!("{number}.log"))).unwrap();
            log.matches(&format!(r#""message":"{message}""#)).count()
        };
        (0..self.workers.len()).map(count).collect()
    }
}

async fn start_worker(sandbox: &Sandbox, number: usize, options: &str) -> Worker {
    let words = format!("worker --log-level debug --log-format json {options}");
    let log = File::create(sandbox.path(&format!("{number}.log"))).unwrap();
    let mut process = sandbox.settle(&words).0.stderr(log).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let line = patiently(lines.next_line()).await.unwrap().unwrap();
    Worker { process, url: line.strip_prefix("listening on ").unwrap().to_owned() }
}

async fn grpc_alone_carries_tasks_to_all_three(options: &str) {
    let cluster = Cluster::start(&format!("--sweep off {options}")).await;
    cluster.up("one", 20, "-p wait=0.2").await;
    cluster.up("one", 25, "-p wait=0.2").await;
    cluster.run("down one").await;
    let (messages, checks) = (cluster.tally("CheckResource"), cluster.tally("check_resource"));
    eprintln!("messages received: {messages:?}; checks run: {checks:?}");
    assert!(messages.iter().chain(&checks).all(|count| *count > 0));
}

#[tokio::test]
async fn with_the_sweep_off_spread_tasks_reach_every_worker() {
    grpc_alone_carries_tasks_to_all_three("--dispatch spread").await;
}

#[tokio::test]
async fn with_the_sweep_off_a_full_worker_passes_tasks_to_its_peers() {
    grpc_alone_carries_tasks_to_all_three("--slots 4").await;
}

#[tokio::test]
async fn with_every_message_dropped_the_sweep_carries_on() {
    // It takes connections, by its backlog, and never reads from them.
    let black_hole = TcpListener::bind("127.0.0.1:0").unwrap();
    let advertise = format!("--advertise http://{}", black_hole.local_addr().unwrap());
    let both = ["affinity", "spread"].map(async |dispatch| {
        let cluster = Cluster::start(&format!("--dispatch {dispatch} {advertise}")).await;
        cluster.up("one", 3, "").await;
        cluster.run("down one").await;
        assert_eq!(cluster.tally("CheckResource"), [0, 0, 0]);
        assert!(cluster.tally("check_resource").iter().sum::<usize>() > 0);
    });
    join_all(both).await;
}

/// The actions on the outside world that are claimed, with their workers.
async fn under_way(store: &Store, name: &str) -> Vec<(SyncPoint, WorkerId)> {
    let Some(stack) = store.stack_named("default", name).await.unwrap() else { return Vec::new() };
    let points = store.read(&[Key::PointsOfTree(stack.id)]).await.unwrap().points;
    let action = |point: SyncPoint| match (point.schedule, &point.begun) {
        (Schedule::Claimed(worker), Some(begun))
            if begun.waiting_for.is_some() && begun.outside =>
        {
            Some((point, worker))
        }
        _ => None,
    };
    points.into_iter().filter_map(action).collect()
}

/// Kills a worker in mid-action, and answers how long after that its last action completed.
async fn kill_in_mid_action(options: &str) -> Duration {
    let mut cluster = Cluster::start(options).await;
    let store = cluster.sandbox.store().await;
    let peers = store.peers().await.unwrap();
    cluster.run("up fleet.yaml --name one -p count=6 -p wait=2 --no-wait").await;
    let mut victim = None;
    until(async || {
        victim = under_way(&store, "one").await.pop().map(|(_, worker)| worker);
        victim.is_some()
    })
    .await;
    let address = peers.into_iter().find(|peer| Some(peer.id) == victim).unwrap().address;
    let worker = cluster.workers.iter_mut().find(|w| Some(&w.url) == address.as_ref()).unwrap();
    worker.process.kill().await.unwrap();
    let killed = store.now().await.unwrap();
    let mut orphans = under_way(&store, "one").await;
    orphans.retain(|(_, worker)| Some(*worker) == victim);
    assert!(!orphans.is_empty(), "the kill came too late");

    cluster.up("one", 6, "-p wait=2").await;
    let root = orphans[0].0.root;
    let query = EventQuery {
        root,
        stack: None,
        after: None,
        before: None,
        newest_first: false,
        limit: 1000,
    };
    let events = store.events(&query).await.unwrap();
    assert!(events.iter().all(|event| event.phase != Phase::Failed), "a crash is not a failure");
    let completion = |(point, _): &(SyncPoint, _)| {
        let mut own =
            events.iter().filter(|e| e.stack == point.stack && e.resource.as_deref() == Some("a"));
        own.find(|event| event.phase == Phase::Complete).unwrap().time
    };
    orphans.iter().map(completion).max().unwrap().since(killed)
}

/// The bound is the guarantee's, and follows from the default lease of 5 s, not from speed.
#[tokio::test]
async fn a_killed_workers_actions_are_resumed_within_ten_seconds() {
    for dispatch in ["affinity", "spread"] {
        let delay = kill_in_mid_action(&format!("--dispatch {dispatch}")).await;
        eprintln!("{dispatch}: the dead worker's actions completed {delay:?} after the kill");
        assert!(delay <= Duration::from_secs(10));
    }
}

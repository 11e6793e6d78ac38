//! Databases that releases have written must open, whole, and their operations must finish.
//!
//! Each folder of `tests/formats` has one for each backend, and MySQL opens the one that MariaDB
//! wrote. Once its format is released it never changes. Until then,
//! [`write_the_fixture_of_this_backend`] makes it anew.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::TryStreamExt;
use serde_json::json;
use settle_converge::{Diagnosis, Engine, EventFilter, Policy, Request, Spec};
use settle_schema::{
    Changes, Key, Position, Schedule, Stack, Store, Timestamp, testing::TestDatabase,
};
use settle_worker::{Placement, Role, Router, Settings, Worker};

use crate::rig::{hot, request, under, with};

const STACKS: [&str; 7] =
    ["complete", "failed", "nested", "hooked", "creating", "deleting", "unbegun"];

/// The year 2286. An operation with its own deadline would be out of time before it was opened.
const FAR: Timestamp = Timestamp(9_999_999_999_999);

/// The format that has yet to be released.
const NEXT_FORMAT: u32 = 2;

fn fixture(database: &TestDatabase, format: u32) -> PathBuf {
    let name = match database.url().split_once(':').unwrap().0 {
        "sqlite" => "sqlite.db",
        "postgres" | "postgresql" => "postgres.sql",
        _ => "mariadb.sql",
    };
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{format}")).join(name)
}

/// A stack with a secret, and a step that lasts this long.
fn flat(fail: bool, create: u32, delete: u32) -> Spec {
    let spec = hot(&format!(
        "parameters: {{secret: {{type: string, hidden: true}}}}
resources:
  word: {{type: OS::Heat::RandomString, properties: {{length: 9}}}}
  step:
    type: OS::Heat::TestResource
    properties: {{value: {{get_attr: [word, value]}}, fail: {fail}, action_wait_secs: {{create: {create}, delete: {delete}}}}}
  last: {{type: OS::Heat::Value, depends_on: step, properties: {{value: {{get_param: secret}}}}}}
outputs:
  word: {{value: {{get_attr: [word, value]}}}}
  same: {{value: {{get_attr: [step, output]}}}}
  secret: {{value: {{get_attr: [last, value]}}}}"
    ));
    under(spec, "parameter_defaults: {secret: 'sécret 🦀'}")
}

fn nested(create: u32) -> Spec {
    let top = hot("resources:
  group: {type: OS::Heat::ResourceGroup, properties: {count: 2, resource_def: {type: flat.yaml}}}
outputs:
  word: {value: {get_attr: [group, resource.1.word]}}
  same: {value: {get_attr: [group, resource.1.same]}}
  secret: {value: {get_attr: [group, resource.1.secret]}}");
    let inner = flat(false, create, 0);
    Spec { environments: inner.environments.clone(), ..with(top, "flat.yaml", inner) }
}

async fn start(store: &Store) -> (Engine, Worker) {
    let router = Router::new(store.clone(), Placement::Affinity);
    let engine = Engine::new(store.clone(), settle_openstack::catalog(), router.clone(), None);
    let settings = Settings { lease: Duration::from_secs(1), ..Settings::default() };
    let worker = Worker::start(engine.clone(), &router, Role::Private, settings).await.unwrap();
    (engine, worker)
}

async fn ends(engine: &Engine, stack: &Stack, state: &str) -> Stack {
    let events = engine.watch(stack, false, Position::default(), true).try_collect::<Vec<_>>();
    tokio::time::timeout(Duration::from_secs(60), events).await.unwrap().unwrap();
    let stack = engine.stack_anywhere(stack.id).await.unwrap();
    assert_eq!(stack.state.to_string(), state, "{}: {}", stack.name, stack.reason());
    stack
}

fn first_request() -> Request {
    Request { id: "the-first-request".into(), ..request() }
}

#[tokio::test]
async fn a_database_of_format_1_opens_and_its_stacks_finish() {
    let database = TestDatabase::create().await;
    match database.url().strip_prefix("sqlite://") {
        Some(path) => drop(fs::copy(fixture(&database, 1), path).unwrap()),
        None => database.execute(&fs::read_to_string(fixture(&database, 1)).unwrap()).await,
    }
    let store = database.open().await;
    assert_eq!(Diagnosis::of(&store, Duration::ZERO).await.unwrap().trees, 4);
    let (engine, worker) = start(&store).await;
    let mut stacks = Vec::new();
    for name in STACKS {
        stacks.push(engine.stack("p", name).await.unwrap());
    }
    stacks.iter().for_each(|stack| worker.serve_tree(stack.id));
    let [complete, failed, nested, hooked, creating, deleting, unbegun] =
        stacks.try_into().unwrap();

    let repeated =
        engine.create(&first_request(), "complete", &flat(false, 0, 0), Policy::DEFAULT).await;
    assert_eq!(repeated.unwrap().stack.id, complete.id);
    assert_eq!(engine.events(&complete, &EventFilter::default()).await.unwrap().items.len(), 8);
    assert!(
        failed.reason().starts_with("Resource CREATE failed: ValueError: resources.step"),
        "{}",
        failed.reason()
    );
    let clear = json!({"unset_hook": "pre-create"});
    engine.signal(&request(), &hooked, "step", &clear).await.unwrap();
    engine.update(&request(), "failed", &flat(false, 0, 0), Policy::DEFAULT, false).await.unwrap();

    ends(&engine, &deleting, "DELETE_COMPLETE").await;
    for stack in [complete, failed, nested, hooked, creating, unbegun] {
        let state = if stack.name == "failed" { "UPDATE_COMPLETE" } else { "CREATE_COMPLETE" };
        let stack = ends(&engine, &stack, state).await;
        let outputs = engine.outputs(&stack).await.unwrap();
        let value = |key| &outputs.iter().find(|output| output.key == key).unwrap().value;
        assert_eq!((value("word").as_str().unwrap().len(), value("word")), (9, value("same")));
        assert_eq!(value("secret"), "sécret 🦀");
        engine.delete(&request(), &stack.name).await.unwrap();
        ends(&engine, &stack, "DELETE_COMPLETE").await;
    }
}

#[tokio::test]
#[ignore = "it writes to tests/formats"]
async fn write_the_fixture_of_this_backend() {
    let database = TestDatabase::create().await;
    let store = database.open().await;
    let (engine, worker) = start(&store).await;
    let create = async |request, name, spec| {
        engine.create(&request, name, &spec, Policy::DEFAULT).await.unwrap().stack
    };
    ends(&engine, &create(first_request(), "complete", flat(false, 0, 0)).await, "CREATE_COMPLETE")
        .await;
    ends(&engine, &create(request(), "failed", flat(true, 0, 0)).await, "CREATE_FAILED").await;
    ends(&engine, &create(request(), "nested", nested(0)).await, "CREATE_COMPLETE").await;
    let deleting =
        ends(&engine, &create(request(), "deleting", flat(false, 0, 2)).await, "CREATE_COMPLETE")
            .await;
    let hook = "resource_registry: {resources: {step: {hooks: pre-create}}}";
    let mut halves =
        vec![create(request(), "hooked", under(flat(false, 0, 0), hook)).await, deleting];
    engine.delete(&request(), "deleting").await.unwrap();
    halves.push(create(request(), "creating", nested(2)).await);
    tokio::time::sleep(Duration::from_secs(1)).await;
    drop(worker);
    halves.push(create(request(), "unbegun", flat(false, 0, 0)).await);

    let mut claimed = 0;
    for root in halves {
        let mut transaction = store.begin(root.id).await.unwrap();
        let mut changes = Changes::default();
        changes.points.updated =
            transaction.read(&[Key::PointsOfTree(root.id)]).await.unwrap().points;
        let stacks =
            Vec::from_iter(changes.points.updated.iter().map(|point| Key::Stack(point.stack)));
        changes.stacks.updated = transaction.read(&stacks).await.unwrap().stacks;
        changes.stacks.updated.iter_mut().for_each(|stack| stack.traversal.deadline = FAR);
        for point in &mut changes.points.updated {
            claimed += usize::from(matches!(point.schedule, Schedule::Claimed(_)));
            if point.schedule == Schedule::Due(point.deadline) {
                point.schedule = Schedule::Due(FAR);
            }
            point.deadline = FAR;
        }
        transaction.commit(&changes).await.unwrap();
    }
    assert!(claimed > 0, "no action was caught half-way");
    dump(&database, &fixture(&database, NEXT_FORMAT)).await;
}

/// With each database's own tool, so that the fixture has its tables as well as its rows.
async fn dump(database: &TestDatabase, file: &Path) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let url = url::Url::parse(database.url()).unwrap();
    let (program, options) = match url.scheme() {
        "sqlite" => {
            _ = fs::remove_file(file);
            return database.execute(&format!("VACUUM INTO '{}'", file.display())).await;
        }
        "postgres" | "postgresql" => {
            ("pg_dump", format!("--inserts --no-owner --no-privileges {url}"))
        }
        _ => {
            let (host, port, user) = (url.host_str().unwrap(), url.port().unwrap(), url.username());
            let login = format!("-h{host} -P{port} -u{user} -p{}", url.password().unwrap());
            (
                "mariadb-dump",
                format!("--no-defaults --compact --hex-blob {login} {}", &url.path()[1..]),
            )
        }
    };
    let ran =
        tokio::process::Command::new(program).args(options.split(' ')).output().await.unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let is_sql = |line: &&str| {
        !line.is_empty() && !["--", "\\", "/*M!"].iter().any(|it| line.starts_with(it))
    };
    let lines = str::from_utf8(&ran.stdout).unwrap().lines().filter(is_sql);
    fs::write(file, String::from_iter(lines.map(|line| format!("{line}\n")))).unwrap();
}

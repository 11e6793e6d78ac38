//! An engine, a worker, a database and a cloud, wired for one test.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures::TryStreamExt;
use serde_json::Value;
use settle_converge::{
    Accepted, Document, Engine, Error, EventFilter, Policy, Request, Spec, Visit,
};
use settle_schema::{
    Changes, Position, Resource, Stack, StackId, Store, SyncPoint,
    testing::{StoreFault, TestDatabase},
};
use settle_worker::{Placement, Probe, Role, Router, Settings, Stage, Worker};

use crate::{audit::Audit, cloud::Cloud, logs, thing::Thing};

/// Only a test that has failed waits this long.
const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) const ROLLBACK: Policy = {
    let mut policy = Policy::DEFAULT;
    policy.rollback = Some(true);
    policy
};

type ProbeHook = Arc<dyn Fn(Stage, &SyncPoint) -> Result<(), String> + Send + Sync>;
type StoreHook = Box<dyn FnMut(&Changes) -> Option<StoreFault> + Send>;

#[derive(Default)]
struct Hooks {
    probe: Mutex<Option<ProbeHook>>,
    store: Mutex<Option<StoreHook>>,
    audit: Mutex<Audit>,
}

impl Probe for Hooks {
    fn at(&self, stage: Stage, point: &SyncPoint) -> Result<(), String> {
        let hook = self.probe.lock().unwrap().clone();
        hook.map_or(Ok(()), |hook| hook(stage, point))
    }
}

/// Drives one stack, which is named `s`.
pub(crate) struct Rig {
    pub(crate) worker: Option<Worker>,
    pub(crate) engine: Engine,
    pub(crate) cloud: Cloud,
    pub(crate) settings: Settings,
    pub(crate) id: StackId,
    hooks: Arc<Hooks>,
    store: Store,
    pub(crate) database: TestDatabase,
}

/// A template of `Thing`s. Each line is a name and its properties, where `@a` is a reference to `a`.
pub(crate) fn things(lines: &[&str]) -> Spec {
    let resource = |line: &&str| {
        let (name, properties) = line.split_once(' ').unwrap_or((line, ""));
        let mut pieces = properties.split('@');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_alphanumeric()).unwrap_or(piece.len());
            text += &format!("{{get_resource: {}}}{}", &piece[..end], &piece[end..]);
        }
        format!("  {name}: {{type: Thing, properties: {{{text}}}}}\n")
    };
    hot(&format!("resources:\n{}", lines.iter().map(resource).collect::<String>()))
}

/// A template from all but its version.
pub(crate) fn hot(body: &str) -> Spec {
    let text = format!("heat_template_version: 2021-04-16\n{body}");
    Spec { template: Document { name: "top.yaml".into(), text }, ..Spec::default() }
}

/// `spec`, with `file` as a nested template.
pub(crate) fn with(mut spec: Spec, name: &str, file: Spec) -> Spec {
    spec.files.extend(file.files);
    spec.files.insert(name.to_owned(), file.template.text);
    spec
}

/// `spec`, with one more environment.
pub(crate) fn under(mut spec: Spec, environment: &str) -> Spec {
    spec.environments.push(Document { name: "env.yaml".into(), text: environment.into() });
    spec
}

pub(crate) fn request() -> Request {
    Request { project: "p".into(), id: uuid::Uuid::now_v7().to_string(), ..Request::default() }
}

/// Waits for a condition.
pub(crate) async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let poll = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(TIMEOUT, poll).await.unwrap_or_else(|_| panic!("never saw: {what}"));
}

impl Rig {
    pub(crate) async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub(crate) async fn with(adjust: impl FnOnce(&mut Settings)) -> Self {
        logs::capture();
        let (hooks, cloud) = (Arc::<Hooks>::default(), Cloud::default());
        let database = TestDatabase::create().await;
        let at_commit = hooks.clone();
        let store = database.open().await.with_faults(Arc::new(move |root, revision, changes| {
            let fault = at_commit.store.lock().unwrap().as_mut().and_then(|hook| hook(changes));
            if matches!(fault, None | Some(StoreFault::LoseReply)) {
                at_commit.audit.lock().unwrap().commit(root, revision, changes);
            }
            fault
        }));
        let mut settings = Settings {
            sweep: Some(Duration::from_millis(200)),
            marker_grace: Duration::from_millis(50),
            create_retries: 0,
            probe: Some(hooks.clone()),
            ..Settings::default()
        };
        adjust(&mut settings);
        let (engine, worker) = start(&store, &cloud, &settings).await;
        let (worker, id) = (Some(worker), StackId::generate());
        Self { worker, engine, cloud, settings, id, hooks, store, database }
    }

    /// Starts another engine and worker, as another process would, and returns the old worker.
    pub(crate) async fn restart(&mut self) -> Option<Worker> {
        let (engine, worker) = start(&self.store, &self.cloud, &self.settings).await;
        worker.serve_tree(self.id);
        self.engine = engine;
        self.worker.replace(worker)
    }

    pub(crate) fn on_stage(
        &self,
        hook: impl Fn(Stage, &SyncPoint) -> Result<(), String> + Send + Sync + 'static,
    ) {
        *self.hooks.probe.lock().unwrap() = Some(Arc::new(hook));
    }

    pub(crate) fn on_commit(
        &self,
        hook: impl FnMut(&Changes) -> Option<StoreFault> + Send + 'static,
    ) {
        *self.hooks.store.lock().unwrap() = Some(Box::new(hook));
    }

    pub(crate) fn audit(&self) -> MutexGuard<'_, Audit> {
        self.hooks.audit.lock().unwrap()
    }

    pub(crate) async fn start_create(&mut self, spec: &Spec, policy: Policy) -> Accepted {
        let accepted = self.engine.create(&request(), "s", spec, policy).await.unwrap();
        self.id = accepted.stack.id;
        self.worker.iter().for_each(|worker| worker.serve_tree(self.id));
        accepted
    }

    pub(crate) async fn start_update(&self, spec: &Spec, policy: Policy) -> Accepted {
        self.engine.update(&request(), "s", spec, policy, false).await.unwrap()
    }

    pub(crate) async fn start_delete(&self) -> Accepted {
        self.engine.delete(&request(), "s").await.unwrap()
    }

    pub(crate) async fn visit(&self, visit: Visit, ends: &str) -> String {
        self.engine.visit(&request(), "s", visit).await.unwrap();
        self.ends(ends).await
    }

    /// Signals a resource, in whichever stack of the tree.
    pub(crate) async fn signal(&self, name: &str, details: Value) -> Result<(), Error> {
        let stack = self.engine.stack_anywhere(self.resource(name).await.stack).await.unwrap();
        self.engine.signal(&request(), &stack, name, &details).await
    }

    pub(crate) async fn create(&mut self, spec: &Spec) {
        self.start_create(spec, Policy::default()).await;
        self.ends("CREATE_COMPLETE").await;
    }

    pub(crate) async fn update(&self, spec: &Spec) {
        self.start_update(spec, Policy::default()).await;
        self.ends("UPDATE_COMPLETE").await;
    }

    /// Deletes the stack, and checks that nothing of it is left in the cloud or on record.
    pub(crate) async fn delete(&self) {
        self.start_delete().await;
        self.ends_deleted().await;
    }

    pub(crate) async fn ends_deleted(&self) {
        self.ends("DELETE_COMPLETE").await;
        assert_eq!(self.cloud.contents(), [""; 0]);
        let audit = self.audit();
        assert!(audit.resources.values().all(|resource| resource.root != self.id));
        assert!(audit.stacks.values().all(|s| s.root != self.id || s.deleted_at.is_some()));
    }

    pub(crate) async fn stack(&self) -> Stack {
        self.engine.stack("p", &self.id.to_string()).await.unwrap()
    }

    /// Waits until the tree is at rest, and checks that no rule was broken on the way.
    pub(crate) async fn settle(&self) -> Stack {
        let events = self.engine.watch(&self.stack().await, false, Position::default(), true);
        let ended = tokio::time::timeout(TIMEOUT, events.try_collect::<Vec<_>>()).await;
        assert_eq!(self.audit().violations, [""; 0]);
        assert_eq!(self.cloud.state().violations, [""; 0]);
        ended.unwrap_or_else(|_| panic!("stuck: {:#?}", self.audit().points)).unwrap();
        self.stack().await
    }

    /// Waits until the tree is at rest in this state, and answers with the reason.
    pub(crate) async fn ends(&self, state: &str) -> String {
        let stack = self.settle().await;
        let reason = stack.reason();
        assert_eq!(stack.state.to_string(), state, "{reason:.500}");
        reason
    }

    /// Waits until an action waits for the cloud to end this call.
    pub(crate) async fn reaches(&self, call: &str) {
        let words = Some(format!("the cloud to {call}"));
        let waits =
            |point: &SyncPoint| point.begun.as_ref().is_some_and(|b| b.waiting_for == words);
        until(call, || self.audit().points.values().any(waits)).await;
    }

    pub(crate) async fn resource(&self, name: &str) -> Resource {
        let all = settle_converge::ResourceFilter { depth: usize::MAX, ..Default::default() };
        let page = self.engine.resources(&self.stack().await, &all).await.unwrap();
        page.items.into_iter().map(|view| view.resource).find(|r| r.name == name).unwrap()
    }

    pub(crate) async fn output(&self, key: &str) -> Value {
        let outputs = self.engine.outputs(&self.stack().await).await.unwrap();
        let output = outputs.into_iter().find(|output| output.key == key).unwrap();
        assert_eq!(output.error, None);
        output.value
    }

    /// The root's events as `NAME STATE`, where the stack's own name is `s`.
    pub(crate) async fn events(&self) -> Vec<String> {
        let filter = EventFilter::default();
        let events = self.engine.events(&self.stack().await, &filter).await.unwrap().items;
        let line = |e: settle_schema::Event| {
            format!("{} {}_{}", e.resource.as_deref().unwrap_or("s"), e.action, e.phase.as_str())
        };
        events.into_iter().map(line).collect()
    }
}

async fn start(store: &Store, cloud: &Cloud, settings: &Settings) -> (Engine, Worker) {
    let router = Router::new(store.clone(), Placement::Affinity);
    let catalog = settle_openstack::catalog().with(Arc::new(Thing::new(cloud.clone())));
    let engine = Engine::new(store.clone(), catalog, router.clone(), None);
    let worker = Worker::start(engine.clone(), &router, Role::Private, settings.clone());
    (engine, worker.await.unwrap())
}

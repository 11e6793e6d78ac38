//! Records and steps that the tests share.

use std::time::Duration;

use serde_json::Value;
use settle_schema::{testing::TestDatabase, *};

pub(crate) const PROJECT: &str = "demo";

/// A store with one tree, which has only its root.
pub(crate) async fn tree() -> (TestDatabase, Store, Stack) {
    let database = TestDatabase::create().await;
    let store = database.open().await;
    let root = stack("root");
    plant(&store, &root).await.unwrap();
    (database, store, root)
}

pub(crate) async fn plant(store: &Store, root: &Stack) -> Result<(), Error> {
    let mut changes = Changes::default();
    changes.stacks.inserted.push(root.clone());
    store.begin_new(root.id).await?.commit(&changes).await
}

pub(crate) async fn write(
    store: &Store,
    root: StackId,
    fill: impl FnOnce(&mut Changes),
) -> Result<(), Error> {
    let mut changes = Changes::default();
    fill(&mut changes);
    store.begin(root).await?.commit(&changes).await
}

pub(crate) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("the condition to hold");
}

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).expect("the variables of `tests/servers/databases env`")
}

pub(crate) fn is_on(database: &TestDatabase, scheme: &str) -> bool {
    database.url().replace("mariadb://", "mysql://").starts_with(scheme)
}

pub(crate) fn map(key: &str, value: Value) -> Map {
    Map::from_iter([(key.to_owned(), value)])
}

pub(crate) fn failed(message: &str) -> State {
    let failure = FailureReason {
        kind: "ResourceInError".into(),
        path: vec!["server".into()],
        message: message.into(),
        action: Action::Create,
    };
    State { action: Action::Create, status: Status::Failed(failure) }
}

pub(crate) fn stack(name: &str) -> Stack {
    let id = StackId::generate();
    Stack {
        id,
        root: id,
        parent: None,
        project: PROJECT.into(),
        name: name.into(),
        state: State { action: Action::Create, status: Status::InProgress },
        is_adopted: false,
        has_had_plugins: false,
        from_heat: None,
        arrivals: Default::default(),
        history: Default::default(),
        protection: Default::default(),
        definition: Definition {
            protect: false,
            denied_types: Default::default(),
            template_name: "template.yaml".into(),
            template: Digest([1; 32]),
            environment: Digest([2; 32]),
            files: Digest([3; 32]),
            parameters: Map::new(),
            secrets: Default::default(),
            sensitive: None,
            facade: None,
            restored: Vec::new(),
            external_ids: Default::default(),
            project_id: None,
            had_owner_as_project_id: false,
            event_sinks: Vec::new(),
        },
        owner: None,
        tags: Vec::new(),
        previous: None,
        former_secrets: Default::default(),
        traversal: Traversal {
            user: None,
            id: TraversalId::generate(),
            request: "request".into(),
            deadline: Timestamp(9),
            mode: Default::default(),
            exported: None,
            failure: None,
            waiter: None,
            rollback_pending: false,
            consent: None,
            replace: Vec::new(),
            defers_clean_up: false,
        },
        timeout_secs: 3600,
        rollback_on_failure: false,
        outputs: None,
        snapshots: Vec::new(),
        scalings: 0,
        hand_overs: Vec::new(),
        bulk: Default::default(),
        retained: Vec::new(),
        snapshot: None,
        created_at: Timestamp(1),
        updated_at: None,
        deleted_at: None,
    }
}

pub(crate) fn child(parent: &Stack, name: &str) -> Stack {
    let place = Parent { stack: parent.id, path: vec![name.into()] };
    Stack { root: parent.root, parent: Some(place), ..stack(name) }
}

pub(crate) fn resource(stack: &Stack, name: &str) -> Resource {
    Resource {
        physical_name: None,
        moves: Vec::new(),
        id: ResourceId::generate(),
        root: stack.root,
        stack: stack.id,
        name: name.into(),
        current: true,
        removed: false,
        type_name: "OS::Heat::None".into(),
        implementation: "OS::Heat::None".into(),
        state: State { action: Action::Init, status: Status::Complete },
        properties: Map::new().into(),
        former_properties: Vec::new(),
        requires: Vec::new(),
        object: Object::default(),
        attributes: Map::new(),
        ownership: Ownership::Held,
        release: None,
        options: Default::default(),
        inbox: Map::new(),
        remark: None,
        tries: 0,
        deferred_requires: None,
        internal: false,
        must_observe: false,
        inputs: None,
        child_is_converged: false,
        awaits_batch: false,
        active_point: None,
        replaced_at: None,
        created_at: Timestamp(1),
        updated_at: Timestamp(2),
    }
}

pub(crate) fn point(stack: &Stack, schedule: Schedule) -> SyncPoint {
    SyncPoint {
        id: PointId::generate(),
        root: stack.root,
        stack: stack.id,
        traversal: stack.traversal.id,
        task: Task::Finish,
        schedule,
        dependents: Vec::new(),
        epoch: 0,
        deaths: 0,
        deadline: Timestamp(9),
        begun: None,
        detached: false,
        interrupt: None,
        woken: false,
        must_replace: false,
        retries: 0,
        pause: Default::default(),
        discarded: 0,
        skipped: false,
        handed_over: false,
        awaits: None,
        has_users: false,
        inputs: None,
    }
}

pub(crate) fn event(stack: &Stack, position: i64, reason: &str) -> Event {
    Event {
        requester: None,
        heat_id: None,
        abandons: false,
        root: stack.root,
        position: Position(position),
        stack: stack.id,
        stack_path: Vec::new(),
        resource: None,
        type_name: None,
        physical_id: None,
        action: Action::Create,
        phase: Phase::InProgress,
        reason: reason.into(),
        time: Timestamp(1),
    }
}

pub(crate) fn receipt(stack: &Stack, project: &str, request: &str) -> Receipt {
    Receipt {
        project: project.into(),
        request: request.into(),
        fingerprint: Digest([4; 32]),
        stack: stack.root,
        traversal: stack.traversal.id,
        after: Position(0),
    }
}

pub(crate) fn all_events(root: StackId) -> EventQuery {
    EventQuery {
        root,
        stack: None,
        after: None,
        before: None,
        newest_first: false,
        limit: usize::MAX,
    }
}

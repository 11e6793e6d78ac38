//! A new key for a database that is in use.

use std::{collections::BTreeSet, fs, path::PathBuf, sync::Arc};

use settle_schema::{
    Contents, CredentialChange, Entry, EntryId, EntryKind, EntryQuery, testing::TestDatabase, *,
};
use tempfile::TempDir;

use crate::fixtures::*;

/// More than one transaction's worth.
const EVENTS: i64 = 150;

struct Deployment {
    database: TestDatabase,
    folder: TempDir,
}

impl Deployment {
    /// A database with the key file `old`, and a process that has it open.
    async fn start() -> (Self, Store) {
        let this = Self { database: TestDatabase::create().await, folder: TempDir::new().unwrap() };
        KeyFile::open(&this.file("old"), true).unwrap();
        let store = this.open("old").await.unwrap();
        fs::copy(this.file("old"), this.file("both")).unwrap();
        KeyFile::add_key(&this.file("both")).unwrap();
        let both = fs::read_to_string(this.file("both")).unwrap();
        fs::write(this.file("new"), both.lines().last().unwrap()).unwrap();
        (this, store)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Gives the running process the new key.
    fn distribute(&self) {
        fs::copy(self.file("both"), self.file("old")).unwrap();
    }

    async fn open(&self, file: &str) -> Result<Store, Error> {
        let keys = KeyFile::open(&self.file(file), false)?;
        Store::open(self.database.url(), keys, Options::default()).await
    }

    async fn sealing_key(&self) -> Vec<u8> {
        self.database.blobs("SELECT substr(key_check, 2, 4) FROM settle_format").await.remove(0)
    }

    /// The ids of the keys in every sealed column, each of which must have rows.
    async fn keys_in_use(&self) -> BTreeSet<Vec<u8>> {
        let tables = if is_on(&self.database, "sqlite") {
            "SELECT CAST(t.name AS BLOB) FROM sqlite_schema t, pragma_table_info(t.name) c
            WHERE c.name = 'body'"
        } else if is_on(&self.database, "postgres") {
            "SELECT convert_to(table_name, 'UTF8') FROM information_schema.columns
            WHERE table_schema = current_schema() AND column_name = 'body'"
        } else {
            "SELECT CAST(table_name AS BINARY) FROM information_schema.columns
            WHERE table_schema = DATABASE() AND column_name = 'body'"
        };
        let tables = self.database.blobs(tables).await;
        let bodies = tables.iter().map(|table| (str::from_utf8(table).unwrap(), "body"));
        let mut keys = BTreeSet::new();
        for (table, column) in bodies.chain([("trees", "credential")]) {
            let query =
                format!("SELECT substr({column}, 2, 4) FROM {table} WHERE {column} IS NOT NULL");
            let found = self.database.blobs(&query).await;
            assert!(!found.is_empty(), "the test stores nothing in {table}");
            keys.extend(found);
        }
        keys
    }
}

/// Stores a tree with something in every table.
async fn fill(store: &Store, name: &str) -> Stack {
    let mut root = stack(name);
    root.definition.parameters.insert("large".into(), "x".repeat(20_000).into());
    plant(store, &root).await.unwrap();
    write(store, root.id, |changes| {
        changes.resources.inserted.push(resource(&root, "server"));
        changes.points.inserted.push(point(&root, Schedule::Blocked(1)));
        changes.events.extend((1..=EVENTS).map(|at| event(&root, at, "why")));
        changes.receipts.push(receipt(&root, PROJECT, name));
        changes.entries.inserted.push(Entry {
            id: EntryId::generate(),
            root: root.id,
            project: PROJECT.into(),
            kind: EntryKind::Config,
            subject: None,
            contents: Contents::Own("script".into()),
        });
        changes.contents.push((Digest([1; 32]), "two parts".repeat(150_000).into()));
        changes.credential = Some(CredentialChange::Set("password".into()));
    })
    .await
    .unwrap();
    root
}

async fn all_of(store: &Store, root: &Stack) -> (String, Vec<Event>, Arc<str>, Option<String>) {
    let keys = [
        Key::Stack(root.id),
        Key::ResourcesOfStack(root.id),
        Key::PointsOfStack(root.id),
        Key::Receipt { project: PROJECT.into(), request: root.name.clone() },
    ];
    let entries = EntryQuery { root: Some(root.id), ..EntryQuery::new(None, EntryKind::Config) };
    (
        format!("{:?}", (store.read(&keys).await.unwrap(), store.entries(&entries).await.unwrap())),
        store.events(&all_events(root.id)).await.unwrap(),
        store.content(root.id, &[Digest([1; 32])]).await.unwrap()[&Digest([1; 32])].clone(),
        store.credential(root.id).await.unwrap(),
    )
}

#[tokio::test]
async fn after_a_resealing_the_new_key_alone_opens_everything() {
    let (deployment, running) = Deployment::start().await;
    let root = fill(&running, "root").await;
    let before = all_of(&running, &root).await;
    assert_eq!(deployment.open("new").await.err(), Some(Error::WrongKey));

    // Having a key is not yet sealing with it.
    let operator = deployment.open("both").await.unwrap();
    plant(&operator, &stack("early")).await.unwrap();
    let old = deployment.keys_in_use().await;
    assert_eq!(old.len(), 1);

    let rows = EVENTS as u64 + 10;
    assert_eq!(operator.reseal().await, Ok(Resealed { rows, damaged: 0 }));
    assert_eq!(deployment.keys_in_use().await, [deployment.sealing_key().await].into());
    assert_ne!(deployment.keys_in_use().await, old);
    assert_eq!(deployment.open("old").await.err(), Some(Error::WrongKey));

    let after = deployment.open("new").await.unwrap();
    assert!(all_of(&after, &root).await == before);
    assert_eq!(after.keyring().digest(b"text"), running.keyring().digest(b"text"));
    assert!(after.keyring().is_worker_token(running.keyring().worker_token().as_bytes()));
    assert_eq!(after.reseal().await, Ok(Resealed::default()));
}

#[tokio::test]
async fn a_process_that_lacks_the_new_key_waits_for_it_and_writes_nothing() {
    let (deployment, running) = Deployment::start().await;
    let root = fill(&running, "root").await;
    deployment.open("both").await.unwrap().reseal().await.unwrap();

    let lacks_key = |error: Error| error.is_transient() && error.to_string().contains("key file");
    assert!(lacks_key(running.read(&[Key::Stack(root.id)]).await.unwrap_err()));
    assert!(lacks_key(running.begin(root.id).await.unwrap_err()));
    assert!(lacks_key(plant(&running, &stack("late")).await.unwrap_err()));

    deployment.distribute();
    all_of(&running, &root).await;
    fill(&running, "late").await;
    assert_eq!(deployment.keys_in_use().await, [deployment.sealing_key().await].into());
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_written_during_a_resealing_ends_under_the_new_key() {
    let (deployment, running) = Deployment::start().await;
    let root = fill(&running, "root").await;
    deployment.distribute();
    let operator = deployment.open("both").await.unwrap();
    // It has the old key, and cannot be seen until it commits.
    let (unseen, mut changes) = (stack("unseen"), Changes::default());
    let mut making = running.begin_new(unseen.id).await.unwrap();
    changes.stacks.inserted.push(unseen);

    let resealing = tokio::spawn(async move { operator.reseal().await });
    let old = deployment.sealing_key().await;
    for _ in 0..20 {
        making.read(&[Key::Stack(root.id)]).await.unwrap();
        assert_eq!(deployment.sealing_key().await, old);
    }
    making.commit(&changes).await.unwrap();
    let mut at = EVENTS;
    eventually(async || {
        at += 1;
        write(&running, root.id, |it| it.events.push(event(&root, at, "busy"))).await.unwrap();
        plant(&running, &stack(&at.to_string())).await.unwrap();
        resealing.is_finished()
    })
    .await;
    resealing.await.unwrap().unwrap();
    assert_eq!(deployment.keys_in_use().await, [deployment.sealing_key().await].into());
}

#[tokio::test]
async fn a_resealing_that_was_cut_short_needs_both_keys_until_it_is_run_again() {
    let (deployment, running) = Deployment::start().await;
    let root = fill(&running, "root").await;
    let before = all_of(&running, &root).await;
    let old = deployment.sealing_key().await;

    // The stack's row is among the last of its tree to be resealed.
    let operator = deployment.open("both").await.unwrap();
    let (obstacle, removal) = if is_on(&deployment.database, "sqlite") {
        let raise = "SELECT RAISE(ABORT, 'stop')";
        (
            format!("CREATE TRIGGER stop BEFORE UPDATE ON stacks BEGIN {raise}; END"),
            "DROP TRIGGER stop",
        )
    } else {
        let bytes: String = old.iter().map(|byte| format!("{byte:02x}")).collect();
        let bytes = match is_on(&deployment.database, "postgres") {
            true => format!("'\\x{bytes}'"),
            false => format!("x'{bytes}'"),
        };
        (
            format!("ALTER TABLE stacks ADD CONSTRAINT stop CHECK (substr(body, 2, 4) = {bytes})"),
            "ALTER TABLE stacks DROP CONSTRAINT stop",
        )
    };
    deployment.database.execute(&obstacle).await;
    assert!(operator.reseal().await.is_err());
    assert_eq!(deployment.keys_in_use().await.len(), 2);
    for file in ["old", "new"] {
        assert_eq!(deployment.open(file).await.err(), Some(Error::WrongKey));
    }

    deployment.database.execute(removal).await;
    let again = deployment.open("both").await.unwrap();
    assert!(all_of(&again, &root).await == before);
    assert!(again.reseal().await.unwrap().rows < EVENTS as u64);
    assert!(all_of(&deployment.open("new").await.unwrap(), &root).await == before);
}

#[tokio::test]
async fn a_damaged_row_is_counted_and_does_not_stop_a_resealing() {
    let (deployment, running) = Deployment::start().await;
    let root = fill(&running, "root").await;
    deployment.database.execute("UPDATE resources SET body = id").await;
    assert_eq!(deployment.open("both").await.unwrap().reseal().await.unwrap().damaged, 1);
    let after = deployment.open("new").await.unwrap();
    assert_eq!(after.read(&[Key::Stack(root.id)]).await.unwrap().stacks, [root]);
}

#[tokio::test]
async fn a_row_under_a_key_that_was_retired_does_not_stop_a_resealing() {
    let (deployment, running) = Deployment::start().await;
    fill(&running, "root").await;
    deployment.database.execute("CREATE TABLE kept AS SELECT body FROM resources").await;
    deployment.open("both").await.unwrap().reseal().await.unwrap();
    deployment.database.execute("UPDATE resources SET body = (SELECT body FROM kept)").await;
    assert_eq!(deployment.open("new").await.unwrap().reseal().await.unwrap().damaged, 1);
}

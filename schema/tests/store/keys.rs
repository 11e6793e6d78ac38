//! The key file, and what sealing hides and proves.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;
use settle_schema::{CredentialChange, testing::TestDatabase, *};

use crate::fixtures::*;

#[tokio::test]
async fn racers_make_one_private_key_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/key");
    assert!(matches!(KeyFile::open(&path, false), Err(Error::KeyFile(_))));
    let files = std::thread::scope(|scope| {
        let racer = || KeyFile::open(&path, true).unwrap();
        [(); 8].map(|()| scope.spawn(racer)).map(|racer| racer.join().unwrap())
    });
    let database = TestDatabase::sqlite();
    for keys in files {
        Store::open(database.url(), keys, Options::default()).await.unwrap();
    }
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
}

#[test]
fn a_malformed_key_file_is_refused_and_neither_quoted_nor_replaced() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, complaint) in [("\n", "no key"), ("\nhunter2!", "line 2"), ("c2hvcnQ=", "line 1")] {
        fs::write(&file, text).unwrap();
        let message = KeyFile::open(file.path(), true).unwrap_err().to_string();
        assert!(message.contains(complaint) && !message.contains("hunter2"), "{message}");
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[tokio::test]
async fn digests_and_tokens_belong_to_one_database() {
    let ((_one, one, _), (_other, other, _)) = (tree().await, tree().await);
    let (one, other) = (one.keyring(), other.keyring());
    assert_ne!(one.digest(b"text"), other.digest(b"text"));
    assert!(!one.is_worker_token(other.worker_token().as_bytes()));
}

#[test]
fn a_key_is_added_on_a_line_of_its_own_and_only_to_a_key_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let first = format!("{}A=", "o".repeat(42));
    fs::write(&file, &first).unwrap();
    KeyFile::add_key(file.path()).unwrap();
    KeyFile::open(file.path(), false).unwrap();
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.starts_with(&first) && text.lines().count() == 2);

    fs::write(&file, "a shopping list").unwrap();
    assert!(matches!(KeyFile::add_key(file.path()), Err(Error::KeyFile(_))));
    assert_eq!(fs::read_to_string(&file).unwrap(), "a shopping list");
}

#[tokio::test]
async fn no_column_holds_a_secret_in_plain_text() {
    const SECRET: &str = "correct-horse-battery";
    let (database, store, mut root) = tree().await;
    root.state = failed(SECRET);
    root.definition.parameters = map("password", json!(SECRET));
    let mut server = resource(&root, "plain-name");
    server.properties = map("user_data", json!(SECRET)).into();
    let task = Task::OrphanCheck { target: Box::new(server.clone()), last: false };
    write(&store, root.id, |changes| {
        changes.stacks.updated.push(root.clone());
        changes.resources.inserted.push(server);
        changes.points.inserted.push(SyncPoint { task, ..point(&root, Schedule::Blocked(1)) });
        changes.events.push(event(&root, 1, SECRET));
        changes.contents.push((Digest([1; 32]), SECRET.into()));
        changes.credential = Some(CredentialChange::Set(SECRET.into()));
    })
    .await
    .unwrap();

    let (columns, cast) = if is_on(&database, "sqlite") {
        (
            "SELECT t.name || ' ' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c",
            "CAST(? AS BLOB)",
        )
    } else if is_on(&database, "postgres") {
        (
            "SELECT convert_to(table_name || ' ' || column_name, 'UTF8')
            FROM information_schema.columns WHERE table_schema = current_schema()",
            "convert_to(?::text, 'UTF8')",
        )
    } else {
        (
            "SELECT CONCAT(table_name, ' ', column_name)
            FROM information_schema.columns WHERE table_schema = DATABASE()",
            "CAST(? AS BINARY)",
        )
    };
    let mut dump = Vec::new();
    for column in database.blobs(columns).await {
        let (table, column) = str::from_utf8(&column).unwrap().split_once(' ').unwrap();
        let value = cast.replace('?', column);
        let query = format!("SELECT {value} FROM {table} WHERE {column} IS NOT NULL");
        dump.extend(database.blobs(&query).await.concat());
    }
    let dump = String::from_utf8_lossy(&dump);
    // PostgreSQL shows bytes in hexadecimal.
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    let shows = |text: &str| dump.contains(text) || dump.contains(&hex(text));
    assert!(shows("plain-name") && !shows(SECRET));
}

#[tokio::test]
async fn a_body_opens_only_in_its_own_row() {
    let (database, store, root) = tree().await;
    let events = [event(&root, 1, "one"), event(&root, 2, "two")];
    write(&store, root.id, |changes| changes.events.extend(events)).await.unwrap();
    database.execute("UPDATE events SET position = 3 WHERE position = 1").await;
    assert!(matches!(store.events(&all_events(root.id)).await, Err(Error::Corrupt(_))));

    // The same id, in another table.
    database.execute("UPDATE trees SET credential = (SELECT body FROM stacks)").await;
    assert!(matches!(store.credential(root.id).await, Err(Error::Corrupt(_))));

    database.execute("UPDATE stacks SET body = id").await;
    assert!(matches!(store.read(&[Key::Stack(root.id)]).await, Err(Error::Corrupt(_))));
}

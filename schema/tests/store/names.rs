//! Names, projects and request ids: their uniqueness, and that they compare byte for byte.

use futures::future::join_all;
use settle_schema::*;

use crate::fixtures::*;

#[tokio::test]
async fn only_a_live_root_holds_its_name() {
    let (_database, store, mut root) = tree().await;
    let rival = stack("root");
    assert_eq!(plant(&store, &rival).await, Err(Error::NameTaken));
    assert_eq!(store.begin(rival.id).await.err(), Some(Error::NoSuchTree));
    plant(&store, &Stack { project: "elsewhere".into(), ..stack("root") }).await.unwrap();

    let namesake = child(&root, "root");
    write(&store, root.id, |changes| changes.stacks.inserted.push(namesake.clone())).await.unwrap();
    assert_eq!(store.stack_named(PROJECT, "root").await.unwrap().as_ref(), Some(&root));

    root.deleted_at = Some(Timestamp(5));
    write(&store, root.id, |changes| changes.stacks.updated.push(root.clone())).await.unwrap();
    assert_eq!(store.stack_named(PROJECT, "root").await, Ok(Some(namesake)));
    plant(&store, &rival).await.unwrap();
    assert_eq!(store.stack_named(PROJECT, "root").await, Ok(Some(rival)));
}

#[tokio::test]
async fn one_of_many_racers_gets_a_name() {
    let (_database, store, _) = tree().await;
    let racers: Vec<_> = (0..8).map(|_| stack("prize")).collect();
    let outcomes = join_all(racers.iter().map(|racer| plant(&store, racer))).await;
    let lost = outcomes.iter().filter(|outcome| **outcome == Err(Error::NameTaken)).count();
    assert_eq!((lost, outcomes.contains(&Ok(()))), (7, true), "{outcomes:?}");
}

#[tokio::test]
async fn names_and_projects_compare_byte_for_byte() {
    let (_database, store, _) = tree().await;
    let longest = "😀".repeat(255);
    let texts = ["a", "A", "a ", "á", "a\0", "a\0b", "😀", "😁", "", "%", "' OR '' = '", &longest];
    for text in texts {
        let named = stack(text);
        let owned = Stack { project: text.into(), ..stack(&longest) };
        for stack in [named, owned] {
            plant(&store, &stack).await.unwrap();
            assert_eq!(store.stack_named(&stack.project, &stack.name).await, Ok(Some(stack)));
        }
    }

    let holder = stack("holder");
    plant(&store, &holder).await.unwrap();
    let resources = texts.map(|text| resource(&holder, text));
    write(&store, holder.id, |it| it.resources.inserted.extend(resources.clone())).await.unwrap();
    for resource in resources {
        let key = Key::ResourcesNamed(holder.id, resource.name.clone());
        assert_eq!(store.read(&[key]).await.unwrap().resources, [resource]);
    }
    assert_eq!(store.stack_named(PROJECT, &"😀".repeat(5 << 20)).await, Ok(None));
}

#[tokio::test]
async fn overlong_names_and_odd_request_ids_are_refused() {
    let (_database, store, root) = tree().await;
    let long = "x".repeat(256);
    let outcomes = [
        plant(&store, &stack(&long)).await,
        plant(&store, &Stack { project: long.clone(), ..stack("fine") }).await,
        write(&store, root.id, |it| it.resources.inserted.push(resource(&root, &long))).await,
        write(&store, root.id, |it| it.receipts.push(receipt(&root, PROJECT, &long[..129]))).await,
        write(&store, root.id, |it| it.receipts.push(receipt(&root, PROJECT, "é"))).await,
    ];
    assert!(outcomes.iter().all(|it| matches!(it, Err(Error::Refused(_)))), "{outcomes:?}");
}

#[tokio::test]
async fn a_request_counts_once_in_its_project() {
    let (_database, store, root) = tree().await;
    let (project, request) = ("😀".repeat(255), "r".repeat(128));
    for (project, request) in [("a", "bc"), ("ab", "c"), ("a", "BC"), (&project, &request)] {
        let proof = receipt(&root, project, request);
        let record = async || write(&store, root.id, |it| it.receipts.push(proof.clone())).await;
        assert_eq!((record().await, record().await), (Ok(()), Err(Error::RequestTaken)));
        let key = Key::Receipt { project: project.into(), request: request.into() };
        assert_eq!(store.read(&[key]).await.unwrap().receipts, [proof]);
    }
}

#[tokio::test]
async fn a_repeated_create_is_told_from_a_clash_of_names() {
    let (_database, store, _) = tree().await;
    let create = async |request| {
        let root = stack("web");
        let mut changes = Changes::default();
        changes.receipts.push(receipt(&root, PROJECT, request));
        changes.events.push(event(&root, 1, ""));
        changes.stacks.inserted.push(root.clone());
        store.begin_new(root.id).await?.commit(&changes).await
    };
    assert_eq!(create("one").await, Ok(()));
    assert_eq!(create("one").await, Err(Error::RequestTaken));
    assert_eq!(create("two").await, Err(Error::NameTaken));
}

//! What is accepted, what is refused, and what counts once.

use futures::{TryStreamExt, future::join_all};
use settle_converge::{Error, Policy, Request};

use crate::rig::{Rig, hot, request, things, with};

#[tokio::test]
async fn repeats_of_a_request_count_once_even_at_the_same_moment() {
    let mut rig = Rig::new().await;
    let (create, spec) = (request(), things(&["a"]));
    let repeats = (0..4).map(|_| rig.engine.create(&create, "s", &spec, Policy::default()));
    let ids: Vec<_> = join_all(repeats).await.into_iter().map(|a| a.unwrap().stack.id).collect();
    assert_eq!(ids, [ids[0]; 4]);
    rig.id = ids[0];
    rig.worker.as_ref().unwrap().serve_tree(rig.id);
    let delete = request();
    let first = rig.engine.delete(&delete, "s").await.unwrap();
    let events = rig.engine.watch(&first.stack, false, first.after, true);
    events.try_collect::<Vec<_>>().await.unwrap();
    assert_eq!(rig.engine.delete(&delete, "s").await.unwrap().traversal, first.traversal);
    let again = rig.engine.create(&create, "s", &spec, Policy::default()).await.unwrap();
    assert_eq!((again.stack.id, again.stack.state.to_string()), (rig.id, "DELETE_COMPLETE".into()));
}

#[tokio::test]
async fn a_request_id_cannot_serve_two_requests() {
    let rig = Rig::new().await;
    let (request, spec) = (request(), things(&[]));
    rig.engine.create(&request, "s", &spec, Policy::default()).await.unwrap();
    let other = rig.engine.create(&request, "t", &spec, Policy::default()).await;
    assert!(matches!(other, Err(Error::Invalid(message)) if message.contains("another request")));
}

#[tokio::test]
async fn a_name_is_taken_within_its_project_until_its_stack_is_deleted() {
    let mut rig = Rig::new().await;
    let spec = things(&[]);
    rig.create(&spec).await;
    let duplicate = rig.engine.create(&request(), "s", &spec, Policy::default()).await;
    assert_eq!(duplicate.unwrap_err().to_string(), "The Stack (s) already exists.");
    assert!(matches!(
        rig.engine.stack("other", &rig.id.to_string()).await,
        Err(Error::NotFound(_))
    ));
    let elsewhere = Request { project: "other".into(), ..request() };
    rig.engine.create(&elsewhere, "s", &spec, Policy::default()).await.unwrap();

    rig.delete().await;
    assert!(matches!(rig.engine.stack("p", "s").await, Err(Error::NotFound(_))));
    let by_id = rig.engine.delete(&request(), &rig.id.to_string()).await;
    assert!(matches!(by_id, Err(Error::NotFound(_))));
    rig.create(&spec).await;
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_place_and_stores_nothing() {
    let rig = Rig::new().await;
    let nested = hot("resources: {child: {type: child.yaml}}");
    let refusals = [
        ("s", things(&["a uses: [@b]", "b uses: [@a]"]), "top.yaml:"),
        ("s", with(nested, "child.yaml", things(&["a", "b colour: red"])), "child.yaml:4:"),
        ("s", hot("resources: {n: {type: OS::Neutron::Net}}"), "no cloud credentials"),
        ("1s", things(&[]), "starts with a letter"),
    ];
    for (name, spec, expected) in refusals {
        let refusal = rig.engine.create(&request(), name, &spec, Policy::default()).await;
        let message = refusal.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(rig.audit().commits, 0);
}

#[tokio::test]
async fn an_immutable_parameter_cannot_be_updated() {
    let mut rig = Rig::new().await;
    let spec = |value| {
        hot(&format!("parameters: {{p: {{type: string, immutable: true, default: {value}}}}}"))
    };
    rig.create(&spec("one")).await;
    let update = rig.engine.update(&request(), "s", &spec("two"), Policy::default(), false).await;
    assert!(matches!(update, Err(Error::Template(_))));
    rig.ends("CREATE_COMPLETE").await;
}

#[tokio::test]
async fn a_settled_stack_has_nothing_to_cancel() {
    let mut rig = Rig::new().await;
    rig.create(&things(&[])).await;
    let cancel = rig.engine.cancel(&request(), "s", false).await;
    assert!(matches!(cancel, Err(Error::Precondition(_))));
}

//! Renaming resources, and moving them between stacks.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Map, Value, json};
use settle_converge::{Effect, Error, EventFilter, Policy, Spec};

use crate::{
    plans::{announced, flat},
    rig::{ROLLBACK, Rig, hot, request, things, with},
};

/// Where `disk` and `spare` are. `disk` is built on `base` and `user` on `disk`, through every
/// parameter and output between them, and a change in either would replace it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout(pub(crate) &'static str, pub(crate) &'static str);

impl Layout {
    /// The templates, with the moves from another layout and with `more` in the top one.
    pub(crate) fn spec(self, from: Option<Self>, more: Value) -> Spec {
        let mut spec = Spec::default();
        let mut top = self.template("", &mut spec.files);
        top["resources"]
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().cloned().unwrap_or_default());
        let moves = from.iter().flat_map(|from| [(from.0, self.0), (from.1, self.1)]);
        top["moved"] = moves.filter(|(old, new)| old != new).collect();
        spec.template.text = top.to_string();
        spec
    }

    fn template(self, prefix: &str, files: &mut BTreeMap<String, String>) -> Value {
        let base = if prefix.is_empty() {
            json!({"get_resource": "base"})
        } else {
            json!({"get_param": "on"})
        };
        let (mut resources, mut disk) = (Map::new(), Value::Null);
        for (what, path) in [("disk", self.0), ("spare", self.1)] {
            let Some(rest) = path.strip_prefix(prefix) else { continue };
            let name = rest.split('/').next().unwrap();
            let (resource, id) = match rest {
                "g/0" => {
                    let member =
                        json!({"type": "Thing", "properties": {"value": what, "built_on": base}});
                    (
                        json!({"type": "OS::Heat::ResourceGroup", "properties": {"count": 1, "resource_def": member}}),
                        Value::Null,
                    )
                }
                _ if name == rest => (
                    json!({"type": "Thing", "properties": {"value": what, "built_on": base}}),
                    json!({"get_resource": name}),
                ),
                _ => {
                    let (inner, file) =
                        (format!("{prefix}{name}/"), format!("{name}{}.yaml", prefix.len()));
                    let text = self.template(&inner, files).to_string();
                    files.insert(file.clone(), text);
                    (
                        json!({"type": file, "properties": {"on": base}}),
                        json!({"get_attr": [name, "disk"]}),
                    )
                }
            };
            resources.insert(name.to_owned(), resource);
            disk = if what == "disk" { id } else { disk };
        }
        if prefix.is_empty() {
            resources.insert("base".into(), json!({"type": "Thing"}));
            resources
                .insert("user".into(), json!({"type": "Thing", "properties": {"built_on": disk}}));
        }
        json!({
            "heat_template_version": "2021-04-16",
            "parameters": {"on": {"type": "string", "default": ""}},
            "resources": resources,
            "outputs": {"disk": {"value": disk}},
        })
    }

    fn random(rng: &mut StdRng) -> Self {
        let disk = ["disk", "data", "a/disk", "a/data", "b/disk", "a/b/disk", "b/a/data"];
        let spare = ["spare", "a/spare", "b/spare", "a/b/spare", "g/0", "a/g/0"];
        Self(disk.choose(rng).unwrap(), spare.choose(rng).unwrap())
    }
}

fn failing() -> Value {
    json!({"bad": {"type": "Thing", "depends_on": "user", "properties": {"fail": true}}})
}

/// The ids of the objects, but for those of `bad`.
fn objects(rig: &Rig) -> Vec<String> {
    rig.cloud.state().objects.keys().filter(|id| !id.starts_with("bad")).cloned().collect()
}

async fn value_at(rig: &Rig, path: &str) -> Value {
    let found = rig.engine.resource(&rig.stack().await, path, &[]).await.unwrap();
    found.view.resource.properties["value"].clone()
}

#[tokio::test]
async fn random_moves_are_announced_and_cost_no_object_also_when_they_are_undone() {
    for seed in 0..3 {
        let (mut rig, rng) = (Rig::new().await, &mut StdRng::seed_from_u64(seed));
        let mut layouts = vec![Layout::random(rng)];
        rig.create(&layouts[0].spec(None, Value::Null)).await;
        let (made, mut at) = (objects(&rig), layouts[0]);
        let mut completed = vec![1];
        for turn in 0..20 {
            let next = Layout::random(rng);
            let (mut spec, mut policy, mut ends, mut to) =
                (next.spec(Some(at), Value::Null), Policy::DEFAULT, "UPDATE_COMPLETE", next);
            match rng.random_range(0..4) {
                0 => {
                    (spec, policy, ends, to) =
                        (next.spec(Some(at), failing()), ROLLBACK, "ROLLBACK_COMPLETE", at)
                }
                1 => {
                    let nth = rng.random_range(0..completed.len());
                    (policy.revision, to) = (Some(completed[nth]), layouts[nth]);
                }
                _ => {}
            }
            let story = format!("{seed}, {turn}: {at:?} to {next:?} with {policy:?}");
            let plan =
                rig.engine.preview_update(&request(), "s", &spec, &policy).await.expect(&story);
            assert_eq!(announced(&plan.resources), [], "{story}");
            let goal = if policy.revision.is_some() { to } else { next };
            let mut moves = Vec::from_iter(
                flat(&plan.resources)
                    .into_iter()
                    .filter_map(|(path, it)| Some((it.moved_from.clone()?, path))),
            );
            let mut expected = Vec::from_iter(
                [(at.0, goal.0), (at.1, goal.1)]
                    .into_iter()
                    .filter(|it| it.0 != it.1)
                    .map(|(a, b)| (a.to_owned(), b.to_owned())),
            );
            moves.sort();
            expected.sort();
            assert_eq!(moves, expected, "{story}");

            rig.start_update(&spec, policy).await;
            assert_eq!(
                rig.settle().await.state.to_string(),
                ends,
                "{story}: {}",
                rig.stack().await.reason()
            );
            assert_eq!(objects(&rig), made, "{story}");
            assert_eq!(
                [value_at(&rig, to.0).await, value_at(&rig, to.1).await],
                ["disk", "spare"],
                "{story}"
            );
            at = to;
            if ends == "UPDATE_COMPLETE" {
                completed.extend(rig.engine.revision_numbers(&rig.stack().await).unwrap().pop());
                layouts.push(at);
            }
        }
        rig.delete().await;
    }
}

#[tokio::test]
async fn a_delete_keeps_its_order_however_far_a_move_has_come() {
    let rng = &mut StdRng::seed_from_u64(7);
    for _ in 0..12 {
        let (mut rig, old, new) = (Rig::new().await, Layout::random(rng), Layout::random(rng));
        rig.create(&old.spec(None, Value::Null)).await;
        // One of them fails, so the update ends before it, or before what follows it.
        let mut spec = new.spec(Some(old), Value::Null);
        let mut top: Value = serde_json::from_str(&spec.template.text).unwrap();
        let name = *["base", "user"].choose(rng).unwrap();
        top["resources"][name]["properties"]["fail"] = true.into();
        spec.template.text = top.to_string();
        rig.start_update(&spec, Policy::DEFAULT).await;
        rig.ends("UPDATE_FAILED").await;
        rig.delete().await;
    }
}

#[tokio::test]
async fn a_move_does_nothing_once_done_and_takes_its_events_along() {
    let (mut rig, old, new) =
        (Rig::new().await, Layout("data", "spare"), Layout("a/b/disk", "spare"));
    rig.create(&old.spec(None, Value::Null)).await;
    let spec = new.spec(Some(old), Value::Null);
    rig.update(&spec).await;
    rig.cloud.take_calls();
    let plan = rig.engine.preview_update(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap();
    assert!(flat(&plan.resources).iter().all(|(_, it)| it.moved_from.is_none()));
    rig.update(&spec).await;
    assert_eq!(rig.cloud.take_calls(), [""; 0]);

    let filter = EventFilter { names: vec!["a/b/disk".into()], ..EventFilter::default() };
    let events = rig.engine.events(&rig.stack().await, &filter).await.unwrap().items;
    let reasons = Vec::from_iter(events.iter().map(|it| it.reason.as_str()));
    assert_eq!(reasons, ["state changed", "state changed", "moved from data"]);
}

#[tokio::test]
async fn a_nested_stack_is_renamed_whole_and_its_own_template_has_moves_too() {
    let member = |body: &str| hot(&format!("resources: {{{body}"));
    let spec = |holder: &str, moved: &str, inner: Spec| {
        let group =
            "{type: OS::Heat::ResourceGroup, properties: {count: 2, resource_def: {type: m.yaml}}}";
        with(hot(&format!("resources: {{{holder}: {group}}}\nmoved: {{{moved}}}")), "m.yaml", inner)
    };
    let mut rig = Rig::new().await;
    rig.create(&spec("old", "", member("x: {type: Thing}}"))).await;
    let (made, stack) = (objects(&rig), rig.engine.stack("p", "s/old/1").await.unwrap());
    let new = spec("new", "old: new", member("y: {type: Thing}}\nmoved: {x: y}"));
    let plan = rig.engine.preview_update(&request(), "s", &new, &Policy::DEFAULT).await.unwrap();
    assert_eq!(announced(&plan.resources), []);
    rig.update(&new).await;
    let moved = rig.engine.stack("p", "s/new/1").await.unwrap();
    assert_eq!((objects(&rig), moved.id, &moved.name), (made.clone(), stack.id, &stack.name));
    assert_eq!(moved.parent.unwrap().path, ["new", "1"]);
    rig.start_update(&Spec::default(), Policy { revision: Some(1), ..Policy::DEFAULT }).await;
    rig.ends("UPDATE_COMPLETE").await;
    assert_eq!((objects(&rig), value_at(&rig, "old/0/x").await), (made, json!("")));
    rig.delete().await;
}

#[tokio::test]
async fn a_resource_moves_into_and_out_of_a_stack_that_has_its_name() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["db"])).await;
    let made = objects(&rig);
    let nested = with(
        hot("resources: {db: {type: db.yaml}}\nmoved: {db: db/server}"),
        "db.yaml",
        things(&["server"]),
    );
    for spec in [&nested, &nested, &hot("resources: {db: {type: Thing}}\nmoved: {db/server: db}")] {
        let plan =
            rig.engine.preview_update(&request(), "s", spec, &Policy::DEFAULT).await.unwrap();
        assert_eq!(announced(&plan.resources), []);
        rig.update(spec).await;
        assert_eq!(objects(&rig), made);
    }
    rig.delete().await;
}

#[tokio::test]
async fn a_restore_takes_back_the_moves_since_its_snapshot() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a"])).await;
    let id = rig.cloud.id_of("a");
    let snapshot = rig.engine.snapshot(&request(), "s", None).await.unwrap().traversal.to_string();
    rig.ends("SNAPSHOT_COMPLETE").await;
    rig.update(&hot("resources: {b: {type: Thing}}\nmoved: {a: b}")).await;
    rig.engine.restore(&request(), "s", &snapshot).await.unwrap();
    rig.ends("RESTORE_COMPLETE").await;
    assert_eq!(rig.resource("a").await.object.physical_id, Some(id));
}

#[tokio::test]
async fn a_move_that_cannot_be_made_is_refused_before_anything_is_touched() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a", "b"])).await;
    rig.cloud.take_calls();
    for (resources, moved, words) in [
        ("b: {type: Thing}", "a: b", "a cannot move to b, which has an object of its own"),
        ("b: {type: Thing}, disk: {type: Thing}", "a: dsik", r#"did you mean "disk"?"#),
        ("b: {type: Thing}, n: {type: n.yaml}", "a: n/dsik", "cannot move to n/dsik"),
        ("b: {type: Thing}", "a: b/x", "holds no nested stack"),
        ("a: {type: Thing}, c: {type: Thing}", "a: c", "still has a resource"),
        ("a: {type: Thing}, b: {type: Thing}", "a: b, b: a", "leads back to itself"),
        ("b: {type: Thing}", "a: b//c", "is no path"),
    ] {
        let spec = with(
            hot(&format!("resources: {{{resources}}}\nmoved: {{{moved}}}")),
            "n.yaml",
            things(&["disk"]),
        );
        let refusal =
            rig.engine.update(&request(), "s", &spec, Policy::DEFAULT, false).await.unwrap_err();
        assert!(refusal.to_string().contains(words), "{moved}: {refusal}");
    }
    assert_eq!(rig.cloud.take_calls(), [""; 0]);

    rig.cloud.hold("update a");
    rig.start_update(&things(&["a value: 1", "b"]), Policy::DEFAULT).await;
    rig.reaches("update a").await;
    let spec = hot("resources: {c: {type: Thing}}\nmoved: {a: c}");
    let refusal = rig.engine.update(&request(), "s", &spec, Policy::DEFAULT, false).await;
    assert!(matches!(refusal, Err(Error::Busy(_))), "{refusal:?}");
}

#[tokio::test]
async fn a_plan_suggests_the_move_of_a_resource_to_its_like() {
    let mut rig = Rig::new().await;
    rig.create(&things(&["a model: p, value: 1", "b model: p, value: 2", "c model: q"])).await;
    let spec = things(&["y model: p, value: 2", "x model: p, value: 1", "z model: r"]);
    let plan = rig.engine.preview_update(&request(), "s", &spec, &Policy::DEFAULT).await.unwrap();
    let deleted = plan.resources.iter().filter(|it| it.effect == Effect::Deleted);
    let suggested =
        Vec::from_iter(deleted.map(|it| (it.name.as_str(), it.suggested_move.as_deref())));
    assert_eq!(suggested, [("a", Some("x")), ("b", Some("y")), ("c", None)]);
}

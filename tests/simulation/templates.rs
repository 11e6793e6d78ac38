//! Random templates: graphs of things, in nested stacks and in a group.

use rand::{Rng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};
use settle_converge::{Document, Spec};

/// What the cloud holds once a stack has converged: each object's name and value, sorted.
pub(crate) type Contents = Vec<(String, String)>;

struct Drawing<'a> {
    rng: &'a mut StdRng,
    /// Whether no thing fails or waits for a signal.
    sound: bool,
    contents: Contents,
}

/// Few names and few values, so that two templates keep, change, replace and reorder the same things.
pub(crate) fn draw(rng: &mut StdRng, sound: bool) -> (Spec, Contents) {
    let mut drawing = Drawing { rng, sound, contents: Contents::new() };
    let mut spec = Spec::default();
    let mut top = drawing.graph(&mut ["a", "b", "c", "d"]);
    if drawing.rng.random_bool(0.5) {
        let mut middle = drawing.graph(&mut ["m", "n"]);
        if drawing.rng.random_bool(0.5) {
            spec.files.insert("leaf.yaml".into(), hot(drawing.graph(&mut ["x", "y", "z"])));
            drawing.nest(&mut middle, "leaf", json!({"type": "leaf.yaml"}));
        }
        spec.files.insert("middle.yaml".into(), hot(middle));
        drawing.nest(&mut top, "middle", json!({"type": "middle.yaml"}));
    }
    if drawing.rng.random_bool(0.25) {
        let (count, member) = (drawing.rng.random_range(0..3), drawing.thing("g", &[]));
        let member_contents = drawing.contents.pop().unwrap();
        drawing.contents.extend(vec![member_contents; count]);
        let mut group = json!({"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}});
        if drawing.rng.random() {
            group["update_policy"] = json!({"rolling_update": {"max_batch_size": 1}});
        }
        drawing.nest(&mut top, "group", group);
    }
    spec.template = Document { name: "top.yaml".into(), text: hot(top) };
    drawing.contents.sort();
    (spec, drawing.contents)
}

fn hot(resources: Value) -> String {
    json!({"heat_template_version": "2021-04-16", "resources": resources}).to_string()
}

impl Drawing<'_> {
    /// Some of these names in a random order, each using some of those before it.
    fn graph(&mut self, names: &mut [&str]) -> Value {
        names.shuffle(self.rng);
        let count = self.rng.random_range(1..=names.len());
        (0..count).map(|at| (names[at], self.thing(names[at], &names[..at]))).collect()
    }

    fn thing(&mut self, name: &str, earlier: &[&str]) -> Value {
        let used = earlier.iter().filter(|_| self.rng.random_bool(0.6));
        let uses = Vec::from_iter(used.map(|name| json!({"get_resource": name})));
        let value = self.rng.random_range(0..2).to_string();
        let mut properties = json!({
            "label": name,
            "value": value,
            "model": if self.rng.random_bool(0.25) { "new" } else { "old" },
            "fail": !self.sound && self.rng.random_bool(0.05),
            "listens": !self.sound && self.rng.random_bool(0.1),
            "uses": uses,
        });
        if let Some(base) = uses.first().filter(|_| self.rng.random_bool(0.3)) {
            properties["built_on"] = base.clone();
        }
        self.contents.push((name.to_owned(), value));
        json!({"type": "Thing", "properties": properties})
    }

    fn nest(&mut self, resources: &mut Value, name: &str, mut definition: Value) {
        let others = resources.as_object().unwrap().keys();
        definition["depends_on"] = others.filter(|_| self.rng.random_bool(0.3)).cloned().collect();
        resources[name] = definition;
    }
}

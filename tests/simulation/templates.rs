//! Random templates: graphs of things, in nested stacks and in a group.

use std::collections::BTreeMap;

use rand::{Rng, rngs::StdRng, seq::IteratorRandom, seq::SliceRandom};
use serde_json::{Map, Value, json};
use settle_converge::{Document, Spec};

/// What the cloud holds once a stack has converged: each object's name and value, sorted.
pub(crate) type Contents = Vec<(String, String)>;

/// For each thing, those of its properties whose change replaces it.
pub(crate) type Shapes = BTreeMap<String, Value>;

pub(crate) fn shape(properties: &Map<String, Value>) -> Value {
    json!([properties["model"], properties["addressed"], properties.contains_key("built_on")])
}

struct Drawing<'a> {
    shapes: Shapes,
    rng: &'a mut StdRng,
    /// Whether no thing fails or waits for a signal.
    sound: bool,
    contents: Contents,
    /// The slots that no thing has been given yet.
    slots: Vec<u64>,
}

/// How many slots the whole tree has.
pub(crate) const SLOTS: u64 = 4;

/// Few names and few values, so that two templates keep, change, replace and reorder the same things.
pub(crate) fn draw(rng: &mut StdRng, sound: bool) -> (Spec, Contents, Shapes) {
    let mut slots = Vec::from_iter(0..SLOTS);
    slots.shuffle(rng);
    let mut drawing =
        Drawing { rng, sound, slots, contents: Contents::new(), shapes: Shapes::new() };
    let mut spec = Spec::default();
    let mut top = drawing.graph(&mut ["a", "b", "c", "d"], &[]);
    if drawing.rng.random_bool(0.5) {
        let base = [json!({"get_param": "base"})];
        let mut middle = drawing.graph(&mut ["m", "n"], &base);
        if drawing.rng.random_bool(0.5) {
            let leaf = drawing.graph(&mut ["x", "y", "z"], &base);
            spec.files.insert("leaf.yaml".into(), drawing.file(leaf));
            drawing.nest_file(&mut middle, "leaf", "v");
        }
        spec.files.insert("middle.yaml".into(), drawing.file(middle));
        drawing.nest_file(&mut top, "middle", "u");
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
    spec.template = Document { name: "top.yaml".into(), text: hot(top).to_string() };
    drawing.contents.sort();
    (spec, drawing.contents, drawing.shapes)
}

fn hot(resources: Value) -> Value {
    json!({"heat_template_version": "2021-04-16", "resources": resources})
}

impl Drawing<'_> {
    /// Some of these names in a random order, each using some of `given` and of those before it.
    fn graph(&mut self, names: &mut [&str], given: &[Value]) -> Value {
        names.shuffle(self.rng);
        let (mut resources, mut usable) = (json!({}), given.to_vec());
        for name in &names[..self.rng.random_range(1..=names.len())] {
            resources[name] = self.thing(name, &usable);
            usable.push(json!({"get_resource": name}));
        }
        resources
    }

    /// The id of any of these things, or of what a nested stack among them gives out.
    fn any_of(&mut self, resources: &Value) -> Value {
        match resources.as_object().unwrap().iter().choose(self.rng).unwrap() {
            (name, definition) if definition["type"] == "Thing" => json!({"get_resource": name}),
            (name, _) => json!({"get_attr": [name, "id"]}),
        }
    }

    /// A nested template, which takes one id from its parent and gives one out.
    fn file(&mut self, resources: Value) -> String {
        let id = self.any_of(&resources);
        let mut template = hot(resources);
        template["parameters"] = json!({"base": {"type": "string"}});
        template["outputs"] = json!({"id": {"value": id}});
        template.to_string()
    }

    /// Adds a nested stack, and mostly a thing that may use what that gives out.
    fn nest_file(&mut self, resources: &mut Value, name: &str, user: &str) {
        let properties = json!({"base": self.any_of(resources)});
        self.nest(
            resources,
            name,
            json!({"type": format!("{name}.yaml"), "properties": properties}),
        );
        if self.rng.random_bool(0.8) {
            resources[user] = self.thing(user, &[json!({"get_attr": [name, "id"]})]);
        }
    }

    fn thing(&mut self, name: &str, usable: &[Value]) -> Value {
        let uses = Vec::from_iter(usable.iter().filter(|_| self.rng.random_bool(0.6)).cloned());
        let value = self.rng.random_range(0..2).to_string();
        let mut properties = json!({
            "label": name,
            "value": value,
            "model": if self.rng.random_bool(0.25) { "new" } else { "old" },
            "fail": !self.sound && self.rng.random_bool(0.05),
            "listens": !self.sound && self.rng.random_bool(0.1),
            "addressed": matches!(name, "a" | "b" | "m" | "x"),
            "uses": uses,
        });
        if let Some(base) = uses.first().filter(|_| self.rng.random_bool(0.3)) {
            properties["built_on"] = base.clone();
        }
        if name != "g"
            && self.rng.random_bool(0.6)
            && let Some(slot) = self.slots.pop()
        {
            properties["slot"] = slot.into();
        }
        self.shapes.insert(name.to_owned(), shape(properties.as_object().unwrap()));
        self.contents.push((name.to_owned(), value));
        json!({"type": "Thing", "properties": properties})
    }

    fn nest(&mut self, resources: &mut Value, name: &str, mut definition: Value) {
        let others = resources.as_object().unwrap().keys();
        definition["depends_on"] = others.filter(|_| self.rng.random_bool(0.3)).cloned().collect();
        resources[name] = definition;
    }
}

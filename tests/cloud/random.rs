//! Random edits and changes by hand, none of which may destroy anything unannounced.
//!
//! Each seed has a stack of its own. `SETTLE_TEST_SEEDS` sets how many, for a longer search.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::service::until;
use crate::stack::Stack;
use crate::update::{id, resource, template};

/// For each resource, what tells its object and its contents from any others.
type Identities = BTreeMap<&'static str, Value>;

struct World {
    project: Project,
    stack: Stack,
    template: Value,
    random: StdRng,
    /// The ids of the images that have been named `base`. The last one is now.
    images: Vec<String>,
    /// What has been done, for the message of a failure.
    story: Vec<String>,
}

#[tokio::test]
async fn random_edits_destroy_only_what_the_plan_announces() {
    let seeds = std::env::var("SETTLE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 1..=seeds {
        live(seed, 6).await;
    }
}

#[tokio::test]
async fn two_random_edits_destroy_nothing_unannounced() {
    live(0, 2).await;
}

async fn live(seed: u64, steps: usize) {
    let mut world = World::new(seed).await;
    for _ in 0..steps {
        world.step().await;
    }
    for image in &world.images {
        world
            .project
            .member
            .call(Method::DELETE, "image", &format!("v2/images/{image}"), Value::Null)
            .await;
    }
    world.stack.down(world.project).await;
}

impl World {
    async fn new(seed: u64) -> Self {
        let project = Project::create().await;
        let images = vec![project.member.upload_image("base").await];
        let server = json!({
            "image": "base", "flavor": "m1.tiny", "networks": [{"subnet": id("subnet")}],
            "user_data_format": "RAW", "user_data_update_policy": "REBUILD",
        });
        let template = template(json!({
            "server": resource("Nova::Server", server),
            "volume": resource("Cinder::Volume", json!({"size": 1})),
            "port": resource("Neutron::Port", json!({"network": id("net")})),
            "address": resource("Neutron::FloatingIP", json!({"floating_network": "public"})),
        }));
        let (stack, random) = (Stack::new(&project), StdRng::seed_from_u64(seed));
        stack.up(&template.to_string(), &[]).await.outputs();
        Self { project, stack, template, random, images, story: vec![format!("seed {seed}")] }
    }

    async fn step(&mut self) {
        let before = self.identities().await;
        let is_broken = self.change_by_hand().await;
        for _ in 0..3 {
            self.change_references().await;
        }
        let doomed = BTreeSet::from_iter(self.edit(is_broken));
        let options: &[&str] = if self.random.random() { &["--repair"] } else { &[] };
        if is_broken || self.random.random() {
            self.stack.run("check demo").await;
        }
        self.story.push(format!("up {options:?}"));
        let template = self.template.to_string();
        if is_broken {
            // An update may fail for it, but no number of them replaces it.
            for _ in 0..2 {
                self.stack.up(&template, options).await.assert_failure("--replace");
            }
            assert_eq!(self.identities().await, before, "{:#?}", self.story);
            self.set_volume_status("available").await;
        }

        let plan = self.stack.plan(&template, options).await;
        plan.outputs();
        let changes = plan.printed["changes"].as_array().unwrap().iter();
        let announced =
            changes.filter(|it| it["destroys"] == true).map(|it| it["path"][0].as_str().unwrap());
        let announced = BTreeSet::from_iter(announced);
        self.stack.up(&template, options).await.outputs();
        let after = self.identities().await;
        let lost = BTreeSet::from_iter(before.keys().copied().filter(|it| before[it] != after[it]));
        assert_eq!(lost, doomed, "what was lost, after {:#?}", self.story);
        assert_eq!(announced, lost, "what was announced, after {:#?}", self.story);
    }

    /// Writes one property in another way that means the same.
    async fn change_references(&mut self) {
        let (server, volume) = (self.project.only("servers").await, self.volume().await);
        let (port, address) = (self.port().await, self.project.only("floatingips").await);
        let (mac, project) = (text(&port["mac_address"]), &self.project.id);
        let spellings = [
            ("volume", "availability_zone", json!(["", null, volume["availability_zone"]])),
            ("volume", "scheduler_hints", json!([{}, null])),
            (
                "server",
                "availability_zone",
                json!(["", null, server["OS-EXT-AZ:availability_zone"]]),
            ),
            ("server", "image", json!([server["image"]["id"]])),
            ("server", "security_groups", json!([[], null, ["default"]])),
            ("server", "key_name", json!(["", null])),
            ("server", "config_drive", json!([false, null])),
            (
                "server",
                "networks",
                json!([[{"network": id("net"), "subnet": id("subnet")}], [{"subnet": id("subnet")}]]),
            ),
            ("port", "mac_address", json!([mac, mac.to_uppercase(), null])),
            ("net", "tenant_id", json!([project, "", null])),
            ("subnet", "gateway_ip", json!(["10.9.0.1", "auto"])),
            ("address", "floating_network", json!(["public", address["floating_network_id"]])),
            ("address", "floating_ip_address", json!([address["floating_ip_address"], null])),
        ];
        let (name, key, values) = spellings.choose(&mut self.random).unwrap();
        let value = values.as_array().unwrap().choose(&mut self.random).unwrap().clone();
        self.set(name, key, value);
    }

    /// Perhaps makes a real edit, and answers with the resource that must lose something by it.
    fn edit(&mut self, is_broken: bool) -> Option<&'static str> {
        let fresh = self.story.len();
        let (name, key, value, destroys) = match self.random.random_range(0..8) {
            0 => ("server", "user_data", json!(format!("version {fresh}")), true),
            1 => {
                ("port", "mac_address", json!(format!("fa:16:3e:00:01:{:02x}", fresh % 256)), true)
            }
            2 => ("server", "metadata", json!({"version": fresh}), false),
            3 => ("volume", "description", json!(format!("version {fresh}")), false),
            _ => return None,
        };
        // With a broken volume the update stops part of the way, so nothing may hang on how far.
        if destroys && is_broken {
            return None;
        }
        self.set(name, key, value);
        destroys.then_some(name)
    }

    /// Null takes the property away.
    fn set(&mut self, name: &str, key: &str, value: Value) {
        self.story.push(format!("{name}.{key} = {value}"));
        let properties = &mut self.template["resources"][name]["properties"];
        properties[key] = value;
        properties.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    }

    /// Answers whether it has broken the volume.
    async fn change_by_hand(&mut self) -> bool {
        let (member, server) = (&self.project.member, self.project.only("servers").await);
        let path = format!("servers/{}", text(&server["id"]));
        let deeds =
            ["stop the server", "rename the server", "publish a newer image", "break the volume"];
        let deed = *deeds.choose(&mut self.random).unwrap();
        self.story.push(deed.to_owned());
        match deed {
            "stop the server" if server["status"] == "ACTIVE" => {
                member
                    .call(
                        Method::POST,
                        "compute",
                        &format!("{path}/action"),
                        json!({"os-stop": null}),
                    )
                    .await;
                until(async || member.get("compute", &path).await["server"]["status"] == "SHUTOFF")
                    .await;
            }
            "rename the server" => {
                member
                    .call(Method::PUT, "compute", &path, json!({"server": {"name": "by-hand"}}))
                    .await;
            }
            "publish a newer image" => {
                member.rename_image(self.images.last().unwrap(), "retired").await;
                self.images.push(member.upload_image("base").await);
            }
            "break the volume" => self.set_volume_status("error").await,
            _ => {}
        }
        deed == "break the volume"
    }

    async fn set_volume_status(&self, status: &str) {
        let path = format!("volumes/{}/action", text(&self.volume().await["id"]));
        let reset = json!({"os-reset_status": {"status": status}});
        self.project.admin.call(Method::POST, "block-storage", &path, reset).await;
    }

    async fn volume(&self) -> Value {
        let mut all = self.project.member.get("block-storage", "volumes/detail").await;
        assert_eq!(all["volumes"].as_array().unwrap().len(), 1, "{:#?}", self.story);
        all["volumes"][0].take()
    }

    async fn port(&self) -> Value {
        self.project.list("ports").await.into_iter().find(|port| port["device_id"] == "").unwrap()
    }

    async fn identities(&self) -> Identities {
        let server = text(&self.project.only("servers").await["id"]);
        let shown = async |what| {
            self.project.member.get("compute", &format!("servers/{server}/{what}")).await
        };
        let actions = shown("os-instance-actions").await;
        let actions = actions["instanceActions"].as_array().unwrap().iter();
        let rebuilds = actions.filter(|it| it["action"] == "rebuild").count();
        let card = shown("os-interface").await["interfaceAttachments"][0]["port_id"].take();
        let subnet = self.project.only("subnets").await;
        Identities::from([
            ("server", json!([server, rebuilds, card])),
            ("volume", self.volume().await["id"].take()),
            ("port", self.port().await["id"].take()),
            ("address", self.project.only("floatingips").await["id"].take()),
            ("subnet", json!([subnet["id"], subnet["gateway_ip"]])),
            ("net", self.project.only("networks").await["id"].take()),
        ])
    }
}

//! Taking one row through its life, again and again.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::inventory::{self, Inventory};
use super::rig::Rig;
use super::row::{Row, includes};
use crate::proxy::Fault;

/// How many objects of each kind there are that no stack lists.
type Unlisted = BTreeMap<&'static str, usize>;

struct Trial {
    row: Row,
    rig: Rig,
    /// What each `<NAME>` stands for.
    names: BTreeMap<String, String>,
    /// The services in which the type may make something.
    services: Vec<&'static str>,
    /// What was there before the type made anything.
    given: Inventory,
    /// How many faults have struck.
    struck: usize,
}

/// One plain life, and then for each fault as many as it takes to strike every call. The Nth life
/// has the fault at the Nth call of each of its operations.
pub(super) async fn run(row: Row, faults: &[Fault]) {
    let kind = settle_openstack::catalog().get(row.kind).unwrap().clone();
    let services = match kind.descriptor().service.as_deref().unwrap() {
        "compute" | "block-storage" => vec!["compute", "network", "image", "block-storage"],
        "network" if ["/vpn/", "/taas/", "/l2-"].iter().any(|it| row.look.1.contains(it)) => {
            vec!["network", inventory::PLUGINS]
        }
        "application-container" => vec!["container", "network", "block-storage"],
        "load-balancer" => vec!["load-balancer", "network"],
        _ => vec![row.look.0],
    };
    let rig = Rig::start(
        kind.descriptor().role.as_deref().or(row.is_for_administrators.then_some("admin")),
    )
    .await;
    let names =
        [("unique", rig.project.name.clone()), ("auth_url", rig.project.auth_url.to_string())];
    let names = BTreeMap::from(names.map(|(name, text)| (name.to_owned(), text)));
    let mut trial = Trial { row, rig, names, services, given: Inventory::new(), struck: 0 };

    let service = trial.row.look.0;
    for (name, path, body) in trial.row.posted.clone() {
        let made = trial.rig.user.call(Method::POST, service, path, trial.fill(&body)).await;
        trial.names.insert(name.to_owned(), crate::project::text(&made["uuid"]));
    }
    let base = trial.rig.create("given", trial.fill(&trial.row.given)).await;
    trial.rig.settles(&base, "CREATE_COMPLETE").await;
    trial.names.extend(trial.rig.resources(&base).await);
    // Neutron makes a project's default security group when it is first needed, or listed.
    trial.rig.user.get("network", "v2.0/security-groups").await;
    trial.given = trial.inventory().await;

    let plain = trial.life(None, faults.is_empty()).await;
    for &fault in faults {
        for call in 0.. {
            let before = trial.struck;
            assert_eq!(
                trial.life(Some((call, fault)), false).await,
                plain,
                "{fault:?} at call {call}"
            );
            if trial.struck == before {
                assert!(call > 0, "no fault struck");
                break;
            }
        }
    }
    println!("{}: {} faults", trial.row.kind, trial.struck);
    trial.rig.proxy.aim(None);
    trial.rig.call(Method::DELETE, &base, Value::Null).await;
    trial.rig.settles(&base, "DELETE_COMPLETE").await;
    for (name, path, _) in trial.row.posted.iter().rev() {
        let path = format!("{path}/{}", trial.names[*name]);
        trial.rig.user.call(Method::DELETE, service, &path, Value::Null).await;
    }
    trial.rig.project.remove().await;
}

impl Trial {
    async fn life(&mut self, aim: Option<(usize, Fault)>, tour: bool) -> Vec<Unlisted> {
        let (mut stack, mut unlisted) = (String::new(), Vec::new());
        for (properties, shows) in self.row.phases.clone() {
            let resources =
                json!({"it": {"type": self.row.kind, "properties": self.fill(&properties)}});
            self.rig.proxy.aim(aim);
            let creating = stack.is_empty();
            if creating {
                stack = self.rig.create(&self.rig.project.name, resources).await;
            } else {
                self.rig.update(&stack, resources).await;
            }
            self.settles(&stack, if creating { "CREATE_COMPLETE" } else { "UPDATE_COMPLETE" })
                .await;

            let [(_, id)] = self.rig.resources(&stack).await.try_into().unwrap();
            let former = self.names.insert("id".to_owned(), id.clone());
            assert!(
                creating || (former != Some(id.clone())) == self.row.replaces,
                "{former:?}, {id}"
            );
            if tour {
                stack = self.tour(stack).await;
            }
            self.expect(&shows).await;
            unlisted.push(self.unlisted(Some(&id)).await);
        }
        self.rig.proxy.aim(aim);
        self.rig.call(Method::DELETE, &stack, Value::Null).await;
        if let Some(path) = self.row.unmarked.filter(|_| aim.is_some())
            && self.rig.ending(&stack).await["stack_status_reason"]
                .to_string()
                .contains("someone else may have made it")
        {
            let path = crate::project::text(&self.fill(&path.into()));
            self.rig.user.call(Method::DELETE, self.row.look.0, &path, Value::Null).await;
            self.rig.call(Method::DELETE, &stack, Value::Null).await;
        }
        self.settles(&stack, "DELETE_COMPLETE").await;
        self.expect(&self.row.deleted).await;
        let left =
            self.inventory().await.into_iter().filter(|(_, kind)| self.row.leaves.contains(kind));
        self.given.extend(Vec::from_iter(left));
        self.unlisted(None).await;
        unlisted
    }

    /// A check, an update that looks at the cloud, and a move to a new stack, whose path is the
    /// answer. None of them may change anything.
    async fn tour(&mut self, stack: String) -> String {
        let rig = &mut self.rig;
        rig.proxy.aim(None);
        rig.call(Method::POST, &format!("{stack}/actions"), json!({"check": null})).await;
        rig.settles(&stack, "CHECK_COMPLETE").await;
        rig.call(Method::PATCH, &stack, json!({"converge": true})).await;
        rig.settles(&stack, "UPDATE_COMPLETE").await;
        let export = rig.call(Method::DELETE, &format!("{stack}/abandon"), Value::Null).await;
        rig.settles(&stack, "DELETE_COMPLETE").await;
        let adopted = rig.adopt(&rig.project.name, &export).await;
        rig.settles(&adopted, "ADOPT_COMPLETE").await;
        // A remote stack is always updated, so that it can look for itself.
        let reads = |call: &String| {
            ["GET ", "HEAD "].iter().any(|it| call.starts_with(it)) || call.contains("/v1/far/")
        };
        assert!(rig.proxy.calls().iter().all(reads), "{:#?}", rig.proxy.calls());
        adopted
    }

    async fn settles(&mut self, stack: &str, state: &str) {
        self.rig.settles(stack, state).await;
        self.struck += usize::from(self.rig.proxy.has_struck());
    }

    /// Checks what the cloud shows.
    async fn expect(&self, shows: &Value) {
        let (service, path) = self.row.look;
        let path = crate::project::text(&self.fill(&path.into()));
        let shown = self.rig.user.get_if_present(service, &path).await;
        let (shows, calls) = (self.fill(shows), self.rig.proxy.calls());
        assert!(includes(&shown, &shows), "expected {shows:#}\nin {shown:#}\nafter {calls:#?}");
    }

    /// Checks that the cloud has what was given, the listed object with what it brings, and no more.
    async fn unlisted(&self, listed: Option<&String>) -> Unlisted {
        let (mut found, calls) = (self.inventory().await, self.rig.proxy.calls());
        for (id, kind) in &self.given {
            assert!(found.remove(id).is_some(), "{id} has gone from {kind} after {calls:#?}");
        }
        let mut unlisted = Unlisted::new();
        for (id, kind) in found.into_iter().filter(|(id, _)| Some(id) != listed) {
            let expected = listed.is_some() && self.row.brings.contains(&kind);
            assert!(expected, "no stack lists {id}, among {kind}, after {calls:#?}");
            *unlisted.entry(kind).or_default() += 1;
        }
        unlisted
    }

    async fn inventory(&self) -> Inventory {
        let all = inventory::take(&self.rig.project, &self.rig.user, &self.services).await;
        // What is made again gets another id, so only its place among its kind is compared.
        let (moved, mut all): (Inventory, Inventory) =
            all.into_iter().partition(|(_, kind)| self.row.moves.contains(kind));
        all.extend(moved.into_values().enumerate().map(|(place, kind)| (place.to_string(), kind)));
        all
    }

    fn fill(&self, value: &Value) -> Value {
        let fill = |text: String, (name, id): (_, &String)| text.replace(&format!("<{name}>"), id);
        serde_json::from_str(&self.names.iter().fold(value.to_string(), fill)).unwrap()
    }
}

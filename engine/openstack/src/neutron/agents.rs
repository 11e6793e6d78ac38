//! Choosing the agents that host a network's DHCP, or a router.

use serde_json::json;
use settle_resources::{Result, Step};

use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection, NEUTRON};

/// One kind of agent.
pub(super) struct Agents {
    hosted: Collection,
    /// The path of an object's agents.
    of_object: &'static str,
    /// The path of an agent's objects.
    of_agent: &'static str,
}

impl Agents {
    pub(super) const DHCP: Self =
        Self { hosted: Collection::NETWORKS, of_object: "dhcp-agents", of_agent: "dhcp-networks" };
    pub(super) const L3: Self =
        Self { hosted: Collection::ROUTERS, of_object: "l3-agents", of_agent: "l3-routers" };

    /// Makes these the object's only agents. The others go first: a plain router can have just one.
    pub(super) async fn assign(&self, cloud: &Cloud, id: &str, wanted: &[&str]) -> Result<Step> {
        let held =
            cloud.get(NEUTRON, &self.hosted.at(&[id, self.of_object])).list("agents").await?;
        let held = pluck(&held, "id");
        for agent in held.iter().filter(|agent| !wanted.contains(agent)) {
            cloud.delete(NEUTRON, &["agents", agent, self.of_agent, id]).send_if_present().await?;
        }
        for agent in wanted.iter().filter(|agent| !held.contains(agent)) {
            if let Err(failure) = self.add(cloud, id, agent).await {
                // Without any agent it would stop working.
                for agent in held.iter().filter(|agent| !wanted.contains(agent)) {
                    drop(self.add(cloud, id, agent).await);
                }
                return Err(failure);
            }
        }
        Ok(Step::Done)
    }

    async fn add(&self, cloud: &Cloud, id: &str, agent: &str) -> Result<()> {
        let body = json!({format!("{}_id", self.hosted.one): id});
        cloud.post(NEUTRON, &["agents", agent, self.of_agent]).body(body).send().await
    }
}

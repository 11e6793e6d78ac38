//! Choosing the agents that host a network's DHCP, or a router.

use serde_json::json;

use crate::Failure;
use crate::openstack::Cloud;
use crate::openstack::client::Service::Network;
use crate::openstack::lookup::{Collection, texts};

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
    pub(super) async fn assign(
        &self,
        cloud: &Cloud,
        id: &str,
        wanted: &[&str],
    ) -> Result<(), Failure> {
        let held =
            cloud.get(Network, &self.hosted.at(&[id, self.of_object])).list("agents").await?;
        let held = texts(&held, "id");
        for agent in held.iter().filter(|agent| !wanted.contains(agent)) {
            cloud.delete(Network, &["agents", agent, self.of_agent, id]).send_if_present().await?;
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
        Ok(())
    }

    async fn add(&self, cloud: &Cloud, id: &str, agent: &str) -> Result<(), Failure> {
        let body = json!({format!("{}_id", self.hosted.one): id});
        cloud.post(Network, &["agents", agent, self.of_agent]).body(body).send().await
    }
}

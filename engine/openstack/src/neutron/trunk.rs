//! `OS::Neutron::Trunk`.

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{Claim, Descriptor, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use super::common;
use crate::claims;
use crate::client::lookup::pluck;
use crate::client::{Cloud, Collection, NEUTRON};
use crate::properties::one_of;
use crate::shape::object::{Api, Hooks, Object, fulfils};
use crate::shape::steps::{all_properties, physical_id};

const TRUNKS: Collection = Collection::new(NEUTRON, &["trunks"], "trunk", "trunks");

pub(super) fn resource_type() -> Object {
    let port = || Collection::PORTS.property("port").required();
    let sub_port = [
        port().about("The port."),
        one_of("segmentation_type", ["vlan"]).about("How its traffic is told apart.").required(),
        Property::integer("segmentation_id")
            .about("Its VLAN.")
            .constraint(Constraint::range(Some(1.0), Some(4094.0)))
            .required(),
    ];
    let descriptor =
        Descriptor::new("OS::Neutron::Trunk", "Carries the traffic of several ports over one.")
            .properties([
                common::name(),
                common::description(),
                port().about("The port that a server is given."),
                Property::list_of_maps("sub_ports", sub_port)
                    .about("The ports that it carries.")
                    .updatable(),
                Property::boolean("admin_state_up")
                    .about("Whether its ports can be changed.")
                    .updatable(),
            ])
            .attributes([("port_id", "The id of the port that a server is given.")]);
    Object::new(TRUNKS, descriptor)
        .rename("port", "port_id")
        .rename("sub_ports.port", "port_id")
        .clear("admin_state_up", true)
        .clear("description", "")
        .additive("sub_ports", "sub_ports")
        .hooks(Trunk)
}

struct Trunk;

#[async_trait]
impl Hooks for Trunk {
    fn adjust(&self, body: &mut Map, _: &Run, held: Option<&Value>) -> Result<()> {
        body.retain(|key, _| key != "sub_ports" || held.is_none());
        Ok(())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, trunk: &mut Value) -> Result<Step> {
        if run.changes("sub_ports") { self.reclaim(api, run, trunk).await } else { Ok(Step::Done) }
    }

    fn claims(&self, instance: &Instance) -> Vec<Claim> {
        let own = Claim::new(format!("a trunk on the port {}", instance.property("port").str()));
        let carried =
            pluck(instance.property("sub_ports").list(), "port").into_iter().map(claims::port);
        carried.chain([own.identifying().inseparable()]).collect()
    }

    async fn release(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        if api.is_deleted_by(run) {
            return api.delete(run).await;
        }
        let mut asked =
            api.show(&run.instance).await?.unwrap_or_default().field("sub_ports").list().to_vec();
        asked.retain(|it| run.gives_up(&claims::port(it.field("port_id").str())));
        act(&api.cloud, &physical_id(&run.instance)?, "remove_subports", &asked)
            .await
            .map(|()| Step::Done)
    }

    async fn reclaim(&self, api: &Api<'_>, run: &mut Run, trunk: &Value) -> Result<Step> {
        let mut wanted = Vec::new();
        for given in run.property("sub_ports").list() {
            let port = given.field("port").str();
            wanted.push(json!({
                "port_id": Collection::PORTS.resolve(&api.cloud, port).await?,
                "segmentation_type": given["segmentation_type"],
                "segmentation_id": given["segmentation_id"],
            }));
        }
        let held = trunk.field("sub_ports").list();
        let stale = held.iter().filter(|held| !wanted.iter().any(|wanted| fulfils(held, wanted)));
        let others = api.additions("sub_ports", &all_properties(run), &trunk["sub_ports"]).await?;
        let is_needed = |held: &Value| wanted.iter().any(|it| it["port_id"] == held["port_id"]);
        let stale =
            Vec::from_iter(stale.filter(|it| !others.contains(it) || is_needed(it)).cloned());
        wanted.retain(|wanted| !held.iter().any(|held| fulfils(held, wanted)));
        let id = physical_id(&run.instance)?;
        act(&api.cloud, &id, "remove_subports", &stale).await?;
        let added = act(&api.cloud, &id, "add_subports", &wanted).await;
        if added.is_err() {
            drop(act(&api.cloud, &id, "add_subports", &stale).await);
        }
        added.map(|()| Step::Done)
    }
}

async fn act(cloud: &Cloud, id: &str, action: &str, ports: &[Value]) -> Result<()> {
    if ports.is_empty() {
        return Ok(());
    }
    let call = cloud.put(NEUTRON, &TRUNKS.at(&[id, action]));
    call.body(json!({"sub_ports": ports})).send().await
}

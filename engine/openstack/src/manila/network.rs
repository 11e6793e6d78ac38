//! `OS::Manila::ShareNetwork` and `OS::Manila::SecurityService`.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Descriptor, Field, Fields, Instance, Property, Result, Run, SecretFlow, Step,
};
use settle_template::{Map, Value};

use crate::client::lookup::{pluck, unless_missing};
use crate::client::{Collection, MANILA};
use crate::properties::{description, name, one_of};
use crate::shape::object::{Api, Created, Hooks, Object};
use crate::shape::steps::{is_due, physical_id, vanished};

const SERVICES: Collection =
    Collection::new(MANILA, &["security-services"], "security_service", "security_services")
        .detailed();
const SECURITY: &str = SERVICES.many;

pub(super) fn security_service() -> Object {
    let texts = [
        ("dns_ip", "The address of its DNS server."),
        ("server", "Its server."),
        ("domain", "Its domain."),
        ("user", "The user that Manila logs in as."),
        ("password", "That user's password."),
    ];
    let descriptor =
        Descriptor::new("OS::Manila::SecurityService", "A directory that knows a share's users.")
            .properties([
                name(),
                description(),
                one_of("type", ["ldap", "kerberos", "active_directory"])
                    .about("Its kind.")
                    .required(),
            ])
            .properties(texts.map(|(key, about)| Property::string(key).about(about).updatable()))
            .secrets(SecretFlow::makes(["show.password"]).password("password"));
    let object = Object::new(SERVICES, descriptor).clear("description", "");
    texts.into_iter().fold(object, |object, (key, _)| object.clear(key, Value::Null))
}

pub(super) fn share_network() -> Object {
    let attributes = [
        ("segmentation_id", "Its network's VLAN or tunnel."),
        ("cidr", "Its subnet's range."),
        ("ip_version", "That range's IP version."),
        ("network_type", "Its network's type."),
    ];
    let descriptor = Descriptor::new(
        "OS::Manila::ShareNetwork",
        "Where the servers that export shares are connected.",
    )
    .properties([
        name(),
        description(),
        Collection::SUBNETS.property("neutron_subnet").about("Their subnet.").updatable(),
        Collection::NETWORKS
            .property("neutron_network")
            .about("That subnet's network.")
            .updatable(),
        Property::list_of(SECURITY, Property::string(""))
            .about("The names or ids of its security services.")
            .default(json!([]))
            .unordered()
            .updatable(),
        Property::string("nova_network").unsupported(),
    ])
    .attributes(attributes);
    Object::new(Collection::SHARE_NETWORKS, descriptor)
        .rename("neutron_subnet", "neutron_subnet_id")
        .rename("neutron_network", "neutron_net_id")
        .clear("description", "")
        .clear("neutron_subnet", Value::Null)
        .clear("neutron_network", Value::Null)
        .together(&["neutron_subnet", "neutron_network"])
        .apart([SECURITY])
        // Manila learns them when it makes the first server.
        .live(attributes.map(|it| it.0))
        .hooks(ShareNetwork)
}

struct ShareNetwork;

/// Manila wants a subnet's network too.
async fn with_network(api: &Api<'_>, mut body: Map) -> Result<Map> {
    if let Some(id) =
        body.field("neutron_subnet_id").text().filter(|_| body.field("neutron_net_id").is_unset())
    {
        let subnet = Collection::SUBNETS
            .show(&api.cloud, id)
            .await?
            .ok_or_else(|| vanished("subnet", id))?;
        body.insert("neutron_net_id".to_owned(), subnet["network_id"].clone());
    }
    Ok(body)
}

async fn held_services(api: &Api<'_>, network: &str) -> Result<BTreeSet<String>> {
    let call = api.cloud.get(MANILA, SERVICES.path).query("share_network_id", network);
    Ok(pluck(&call.list(SECURITY).await?, "id").into_iter().map(str::to_owned).collect())
}

#[async_trait]
impl Hooks for ShareNetwork {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        if given.field("neutron_network").is_set() {
            given.at_least_one(&["neutron_subnet"])
        } else {
            Ok(())
        }
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        api.post(run, with_network(api, api.creation(run).await?).await?).await
    }

    async fn change(&self, api: &Api<'_>, run: &Run, it: &Value) -> Result<Value> {
        match with_network(api, api.changes(run, it).await?).await? {
            changes if changes.is_empty() => Ok(Value::Null),
            changes => api.put(&physical_id(&run.instance)?, changes.into()).await,
        }
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, _: &mut Value) -> Result<Step> {
        if !is_due(run, SECURITY) {
            return Ok(Step::Done);
        }
        let (id, mut wanted, mut former) =
            (physical_id(&run.instance)?, BTreeSet::new(), BTreeSet::new());
        for name in run.property(SECURITY).strings() {
            wanted.insert(SERVICES.resolve(&api.cloud, &name).await?);
        }
        for name in BTreeSet::from_iter(
            run.former_properties.iter().flat_map(|it| it.field(SECURITY).strings()),
        ) {
            former.extend(unless_missing(SERVICES.resolve(&api.cloud, &name).await)?);
        }
        // It can have only one of each type.
        let held = held_services(api, &id).await?;
        for (action, services) in [
            ("remove_security_service", &(&former & &held) - &wanted),
            ("add_security_service", &wanted - &held),
        ] {
            for service in services {
                api.act(&id, json!({action: {"security_service_id": service}})).await?;
            }
        }
        Ok(Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let (mut drift, given) =
            (api.drift(instance, it).await?, instance.property(SECURITY).strings());
        let (held, mut left) = (held_services(api, &physical_id(instance)?).await?, Vec::new());
        for name in &given {
            let id = unless_missing(SERVICES.resolve(&api.cloud, name).await)?;
            left.extend(id.filter(|id| held.contains(id)).map(|_| name));
        }
        drift.extend((left.len() < given.len()).then(|| (SECURITY.to_owned(), json!(left))));
        Ok(drift)
    }
}

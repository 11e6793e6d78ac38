//! Tests of what spans the services: look-ups, checks, and the order of a stack.

mod compare;
mod reference;
mod schemas;
mod secrets;

use serde_json::json;
use settle_resources::testing::{accepted, run, source};
use settle_resources::{Blueprint, Needs, Result, Step};
use settle_template::{Error, Map};

use crate::catalog;
use crate::check::NamesInUse;
use crate::client::{Cloud, Collection};
use crate::mock::{ID, Mock, error, kind};

/// Checks the needs of a new stack.
pub(super) async fn check(cloud: &Cloud, needs: &Needs) -> Result<()> {
    cloud.check(needs, async { Ok(NamesInUse::default()) }).await
}

fn compile(template: &str) -> Result<Blueprint, Error> {
    Blueprint::compile(&catalog(), source(template, &[]), &Map::new(), None)
}

fn needs(constraint: &str, value: &str, hidden: bool) -> Needs {
    let parameter = format!(
        "{{type: string, default: '{value}', hidden: {hidden}, constraints: [{{custom_constraint: {constraint}}}]}}"
    );
    compile(&format!("parameters: {{p: {parameter}}}")).unwrap().validate().unwrap()
}

#[tokio::test]
async fn a_name_must_belong_to_exactly_one_object() {
    let mock = Mock::start().await;
    let networks =
        json!([{"id": "1", "name": "a"}, {"id": "2", "name": "b"}, {"id": "3", "name": "b"}]);
    let cloud = mock.ok("GET /v2.0/networks", json!({"networks": networks})).cloud();
    let resolve = async |name| Collection::NETWORKS.resolve(&cloud, name).await.map_err(|f| f.kind);
    assert_eq!(resolve(ID).await.unwrap(), ID);
    assert!(mock.calls().is_empty());
    assert_eq!(resolve("a").await.unwrap(), "1");
    assert_eq!(resolve("b").await.unwrap_err(), "PhysicalResourceNameAmbiguity");
    assert_eq!(resolve("c").await.unwrap_err(), "EntityNotFound");
}

#[tokio::test]
async fn a_name_is_looked_up_beforehand_unless_the_stack_makes_it_or_has_it() {
    let mock = Mock::start().await;
    let cloud = mock.ok("GET /v2.0/networks", json!({"networks": []})).cloud();
    let needs = |more: &str| {
        let port = "port: {type: OS::Neutron::Port, properties: {network: lan}}";
        compile(&format!("resources:\n  {port}\n{more}")).unwrap().validate().unwrap()
    };
    let net = |name| format!("  net: {{type: OS::Neutron::Net, properties: {{name: {name}}}}}\n");
    let refusal = check(&cloud, &needs(&net("wan"))).await.unwrap_err().message;
    assert_eq!(
        refusal,
        "resources.port.properties.network: The network \"lan\" could not be found"
    );
    assert_eq!(check(&cloud, &needs(&net("lan"))).await, Ok(()));
    let unknown = net("{get_resource: other}") + "  other: {type: OS::Heat::None}";
    assert_eq!(check(&cloud, &needs(&unknown)).await, Ok(()));

    let hidden = needs("parameters: {p: {type: string, default: lan, hidden: true}}");
    assert!(!check(&cloud, &hidden).await.unwrap_err().message.contains("lan"));

    let (port, mut in_use) = (kind("OS::Neutron::Port"), NamesInUse::default());
    in_use.add(port.descriptor(), &accepted(&*port, json!({"network": "lan"})));
    assert_eq!(cloud.check(&needs(""), async { Ok(in_use) }).await, Ok(()));
}

#[tokio::test]
async fn a_servers_zone_must_exist_unless_an_aggregate_may_make_it() {
    let mock = Mock::start().await;
    let zones = json!({"availabilityZoneInfo": [{"zoneName": "east"}]});
    let cloud = mock.ok("GET /v2.1/os-availability-zone", zones).cloud();
    let aggregate = ", a: {type: OS::Nova::HostAggregate, properties: {name: a}}";
    for (zone, more, passes) in [
        ("east", "", true),
        ("east:host", "", true),
        ("eats", "", false),
        ("west", aggregate, true),
    ] {
        let given = format!("image: {ID}, flavor: {ID}, availability_zone: '{zone}'");
        let server = format!("s: {{type: OS::Nova::Server, properties: {{{given}}}}}");
        let mut needs =
            compile(&format!("resources: {{{server}{more}}}")).unwrap().validate().unwrap();
        needs.roles.clear();
        assert_eq!(check(&cloud, &needs).await.is_ok(), passes, "{zone}");
    }
}

#[tokio::test]
async fn a_type_for_administrators_is_refused_by_name() {
    let needs = compile("resources: {r: {type: OS::Neutron::QoSPolicy}}").unwrap().validate();
    let failure = check(&Mock::start().await.cloud(), &needs.unwrap()).await.unwrap_err();
    assert!(failure.message.ends_with("QoSPolicy: it needs the admin role."), "{failure}");
}

#[tokio::test]
async fn a_security_group_of_our_own_project_comes_first() {
    let mock = Mock::start().await;
    let group = |id, project| json!({"id": id, "name": "default", "project_id": project});
    let groups = json!({"security_groups": [group("theirs", "p0"), group("ours", "p1")]});
    let cloud = mock.ok("GET /v2.0/security-groups", groups).cloud();
    assert_eq!(Collection::SECURITY_GROUPS.resolve(&cloud, "default").await.unwrap(), "ours");
}

#[tokio::test]
async fn custom_constraints_are_asked_of_the_cloud() {
    let mock = Mock::start().await;
    let cloud = mock
        .ok("GET /v2.1/flavors", json!({"flavors": [{"id": "1", "name": "tiny"}]}))
        .ok("GET /v2.1/os-keypairs", json!({"keypairs": [{"keypair": {"name": "mine"}}]}))
        .on(&format!("GET /v2/images/{ID}"), [error(404, "No image")])
        .cloud();
    for (constraint, value) in [
        ("nova.flavor", "1"),
        ("nova.flavor", "tiny"),
        ("nova.keypair", "mine"),
        ("nova.keypair", ""),
    ] {
        assert_eq!(check(&cloud, &needs(constraint, value, false)).await, Ok(()));
    }
    for (constraint, value, hidden, ending) in [
        (
            "nova.flavor",
            "huge",
            false,
            "a valid nova.flavor: The flavor \"huge\" could not be found",
        ),
        ("nova.keypair", "secret", true, "a valid nova.keypair: EntityNotFound"),
        ("glance.image", ID, false, "could not be found"),
        ("senlin.cluster", "x", false, "the custom constraint senlin.cluster is not supported"),
    ] {
        let failure = check(&cloud, &needs(constraint, value, hidden)).await.unwrap_err();
        assert!(failure.message.ends_with(ending), "{failure}");
    }
}

#[tokio::test]
async fn a_service_that_the_catalog_lacks_is_named() {
    let mut needs = Needs::default();
    needs.services.extend([("network", "Net"), ("dns", "Zone")].map(|(a, b)| (a.into(), b.into())));
    let failure = check(&Mock::start().await.cloud(), &needs).await.unwrap_err();
    assert!(
        failure.message.starts_with("Zone cannot be used. The cloud's dns service has no"),
        "{failure}"
    );
}

#[test]
fn what_needs_a_subnet_or_a_route_waits_for_it() {
    let blueprint = compile(
        "resources:
  net: {type: OS::Neutron::Net}
  other_net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network_id: {get_resource: net}, cidr: 10.0.0.0/24}}
  other_subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: other_net}, cidr: 10.0.1.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  inner_router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: {get_resource: other_net}}}}
  interface: {type: OS::Neutron::RouterInterface, properties: {router_id: {get_resource: router}, subnet_id: {get_resource: subnet}}}
  other_interface: {type: OS::Neutron::RouterInterface, properties: {router: x, subnet: {get_resource: other_subnet}}}
  port: {type: OS::Neutron::Port, properties: {network_id: {get_resource: net}}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network_id: public, port_id: {get_resource: port}}}
  gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: x, network: elsewhere}}
  far_address: {type: OS::Neutron::FloatingIP, properties: {floating_network: elsewhere}}
  binding: {type: OS::Neutron::FloatingIPAssociation, properties: {floatingip_id: f, port_id: {get_resource: port}}}
  route: {type: OS::Neutron::ExtraRoute, properties: {router_id: x, destination: 10.9.0.0/24, nexthop: 10.0.1.9}}
  routes: {type: OS::Neutron::ExtraRouteSet, properties: {router: {get_resource: router}}}
  server: {type: OS::Nova::Server, properties: {image: i, flavor: f, networks: [{uuid: {get_resource: net}}]}}
",
    )
    .unwrap();
    for (resource, expected) in [
        ("port", &["net", "subnet"][..]),
        ("server", &["net", "subnet"]),
        ("inner_router", &["other_net", "other_subnet"]),
        ("gateway", &["other_interface"]),
        ("far_address", &["gateway"]),
        ("binding", &["interface", "port"]),
        ("route", &["gateway", "other_interface"]),
        ("routes", &["interface", "router"]),
        ("address", &["interface", "port", "router"]),
    ] {
        let mut found = blueprint.resources()[resource].depends_on.clone();
        found.sort();
        assert_eq!(found, expected, "{resource}");
    }
}

#[test]
fn a_retired_type_is_refused_with_its_successor() {
    let template = |kind: &str| format!("resources: {{r: {{type: '{kind}'}}}}");
    for (kind, words) in [
        ("OS::Neutron::LBaaS::Pool", "OS::Octavia"),
        ("OS::Ceilometer::Alarm", "OS::Aodh::GnocchiResourcesAlarm"),
        ("OS::Senlin::Cluster", "OS::Heat::AutoScalingGroup"),
        ("AWS::IAM::User", "secret URLs"),
    ] {
        let error = compile(&template(kind)).map(drop).unwrap_err();
        assert!(
            error.message.starts_with(&format!("resources.r.type: {kind:?} cannot be used")),
            "{error}"
        );
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let server = |more| ("Nova::Server", format!("image: i, flavor: f, {more}"));
    let neutron = |kind, properties: &str| (kind, properties.to_owned());
    for ((kind, properties), words) in [
        (server("reservation_id: r"), "not supported"),
        (server("networks: [{port: p}], security_groups: [g]"), "security_groups and a port"),
        (server("networks: [{allocate_network: none}, {port: p}]"), "only item"),
        (
            neutron("Nova::Server", "flavor: f, block_device_mapping_v2: [{}]"),
            "give one of volume_id",
        ),
        (neutron("Cinder::Volume", "size: 1, multiattach: true"), "not supported"),
        (neutron("Cinder::Volume", "image: i"), "give one of size"),
        (neutron("Nova::Quota", "project: p, floating_ips: 1"), "not supported"),
        (neutron("Nova::Quota", "project: p"), "give one of cores"),
        (neutron("Aodh::EventAlarm", "alarm_actions: [policy]"), "alarm_actions takes URLs"),
        (
            neutron("Octavia::Pool", "protocol: TCP, lb_algorithm: SOURCE_IP"),
            "give one of listener",
        ),
        (
            neutron("Octavia::L7Policy", "listener: l, action: REJECT, redirect_url: u"),
            "only for the action",
        ),
        (neutron("Keystone::Group", "roles: [{role: r}]"), "give one of project, domain"),
        (neutron("Designate::Zone", "name: a."), "give one of email"),
        (
            neutron("Barbican::Order", "type: key, algorithm: aes, bit_length: 1, ca_id: c"),
            "ca_id is not for",
        ),
        (neutron("Barbican::RSAContainer", "public_key_ref: a, private_key_ref: a"), "only once"),
        (neutron("Cinder::VolumeType", "name: t, projects: [p]"), "needs is_public"),
        (neutron("Neutron::SecurityGroup", "name: default"), "cannot be named"),
        (neutron("Neutron::SecurityGroup", "rules: [{protocol: http}]"), "protocol must be"),
        (neutron("Neutron::ProviderNet", "network_type: flat, segmentation_id: 7"), "has no seg"),
        (neutron("Neutron::Router", "l3_agent_ids: [a, b]"), "only a router with ha"),
        (
            neutron(
                "Neutron::SubnetPool",
                "prefixes: [10.0.0.0/8], min_prefixlen: 9, max_prefixlen: 8",
            ),
            "min_prefixlen is above max_prefixlen",
        ),
        (neutron("Neutron::Net", "value_specs: {shared: true}"), "shared is not allowed"),
        (neutron("Neutron::Subnet", "network: n"), "give one of cidr, subnetpool"),
        (neutron("Neutron::Subnet", "network: n, cidr: 10.0.0.0/33"), "cidr"),
        (
            neutron("Neutron::RouterInterface", "router: r, subnet: s, port_id: p"),
            "subnet and port",
        ),
        (
            neutron("Neutron::FloatingIP", "floating_network: n, fixed_ip_address: 10.0.0.1"),
            "needs port_id",
        ),
    ] {
        let template =
            format!("resources: {{r: {{type: 'OS::{kind}', properties: {{{properties}}}}}}}");
        let error = compile(&template).and_then(|blueprint| blueprint.validate()).unwrap_err();
        assert!(error.message.contains(words), "{properties}: {error}");
    }
}

#[tokio::test]
async fn a_test_resource_polls_its_service_while_it_waits_and_ignores_the_answer() {
    let (mock, test) = (Mock::start().await, kind("OS::Heat::TestResource"));
    let polls = json!({ "client_name": "neutron", "entity_name": "ports", "wait_secs": 9 });
    let mut run = run(&*test, polls);
    mock.on("GET /v2.0/ports/test_string", [error(403, "no")]);
    let step = test.create(&mock.context(), &mut run).await.unwrap();
    assert!(matches!(step, Step::Wait { pause, .. } if pause.as_secs() == 1), "{step:?}");
    assert_eq!(mock.calls(), ["GET /v2.0/ports/test_string"]);
}

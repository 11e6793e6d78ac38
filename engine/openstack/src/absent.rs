//! The types that Heat has and we refuse, each with the reason.
//!
//! Heat accepts a retired type and makes nothing, so a stack can be COMPLETE without its load
//! balancer.

use settle_resources::Catalog;

const OCTAVIA: &str = "it is retired; use the types of OS::Octavia";
const FIREWALL: &str = "FWaaS v1 is retired; use OS::Neutron::SecurityGroup";
const GNOCCHI: &str =
    "Aodh no longer has it; use OS::Aodh::GnocchiResourcesAlarm or another alarm of OS::Aodh";
const COMPOSITE: &str = "it is retired; use OS::Aodh::CompositeAlarm";
const KEYS: &str = "Settle has no API that its keys would open; guests get secret URLs instead";
const CHAINS: &str = "Heat does not support it either";

/// A name that ends in `::` stands for all below it.
const REASONS: &[(&str, &str)] = &[
    (
        "AWS::CloudWatch::Alarm",
        "use an alarm of OS::Aodh, or map it to a template in an environment",
    ),
    ("AWS::RDS::DBInstance", "map it to a template in an environment"),
    ("OS::Aodh::Alarm", GNOCCHI),
    ("OS::Aodh::CombinationAlarm", COMPOSITE),
    ("OS::Ceilometer::Alarm", GNOCCHI),
    ("OS::Ceilometer::CombinationAlarm", COMPOSITE),
    ("OS::Designate::Domain", "it is retired; use OS::Designate::Zone"),
    ("OS::Designate::Record", "it is retired; use OS::Designate::RecordSet"),
    ("OS::Glance::Image", "it is retired; use OS::Glance::WebImage"),
    ("OS::Heat::HARestarter", "it is retired; mark the resource unhealthy and update the stack"),
    ("OS::Magnum::Bay", "it is retired; use OS::Magnum::Cluster"),
    ("OS::Magnum::BayModel", "it is retired; use OS::Magnum::ClusterTemplate"),
    ("OS::Metering::Alarm", GNOCCHI),
    ("OS::Monasca::", "Monasca is retired; use the alarms of OS::Aodh"),
    ("OS::Neutron::Firewall", FIREWALL),
    ("OS::Neutron::FirewallPolicy", FIREWALL),
    ("OS::Neutron::FirewallRule", FIREWALL),
    ("OS::Neutron::FlowClassifier", CHAINS),
    ("OS::Neutron::HealthMonitor", OCTAVIA),
    (
        "OS::Neutron::LBaaS::",
        "it is retired; use the type of that name in OS::Octavia, or an environment with resource_registry: {\"OS::Neutron::LBaaS::*\": \"OS::Octavia::*\"}",
    ),
    ("OS::Neutron::LoadBalancer", OCTAVIA),
    ("OS::Neutron::NetworkGateway", "Neutron no longer has it, and it has no successor"),
    ("OS::Neutron::Pool", OCTAVIA),
    ("OS::Neutron::PoolMember", OCTAVIA),
    ("OS::Neutron::PortChain", CHAINS),
    ("OS::Neutron::PortPair", CHAINS),
    ("OS::Neutron::PortPairGroup", CHAINS),
    ("OS::Sahara::", "Sahara is retired, and has no successor"),
    ("OS::Senlin::", "Senlin is retired; use OS::Heat::AutoScalingGroup"),
    ("OS::Vitrage::", "Heat has retired it, and it has no successor"),
    ("AWS::IAM::", KEYS),
    ("OS::Heat::AccessPolicy", KEYS),
];

/// Those that Heat 27 accepts, and makes nothing for.
const EMPTIED: &[&str] = &[
    "OS::Aodh::CombinationAlarm",
    "OS::Ceilometer::CombinationAlarm",
    "OS::Designate::Domain",
    "OS::Designate::Record",
    "OS::Glance::Image",
    "OS::Heat::CWLiteAlarm",
    "OS::Heat::HARestarter",
    "OS::Magnum::Bay",
    "OS::Monasca::*",
    "OS::Neutron::HealthMonitor",
    "OS::Neutron::LBaaS::*",
    "OS::Neutron::LoadBalancer",
    "OS::Neutron::Pool",
    "OS::Neutron::PoolMember",
    "OS::Sahara::*",
    "OS::Senlin::*",
    "OS::Vitrage::*",
];

pub(crate) fn explain(catalog: Catalog) -> Catalog {
    let catalog = catalog.emptied_by_heat(EMPTIED);
    REASONS.iter().fold(catalog, |catalog, (name, reason)| catalog.refusing(name, reason))
}

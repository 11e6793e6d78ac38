//! The four types of Neutron's VPN extension.

use async_trait::async_trait;
use settle_resources::{Descriptor, Fields, Instance, Property, Result, Run, SecretFlow};
use settle_template::{Constraint, Value};

use super::{common, router_gateway, router_interface};
use crate::client::{Collection, NEUTRON};
use crate::properties::{formatted, one_of};
use crate::shape::dependencies::pointing_at;
use crate::shape::object::{Api, Condition, Created, Hooks, Object};

const AUTH: &str = "auth_algorithm";

pub(super) fn service() -> Object {
    let descriptor =
        Descriptor::new("OS::Neutron::VPNService", "The end of VPN connections on a router.")
            .properties([
                common::name(),
                common::description(),
                common::admin_state_up(),
                Collection::ROUTERS
                    .property("router")
                    .about("Its router.")
                    .alias("router_id")
                    .required(),
                Collection::SUBNETS
                    .property("subnet")
                    .about("The subnet that the connections lead to.")
                    .alias("subnet_id")
                    .required(),
            ])
            .attributes([
                ("router_id", "The id of its router."),
                ("subnet_id", "The id of its subnet."),
                ("status", "Its status."),
                ("admin_state_up", "Whether it is switched on."),
            ])
            .depends_on(|me, siblings| {
                let on = me.targets(&["router"]);
                [router_interface::NAME, router_gateway::NAME]
                    .map(|kind| pointing_at(&on, kind, &["router"], siblings))
                    .concat()
            });
    object(&["vpn", "vpnservices"], "vpnservice", "vpnservices", descriptor)
        .rename("router", "router_id")
        .rename("subnet", "subnet_id")
        .live(["status"])
        .hooks(Link { waits: false })
}

pub(super) fn connection() -> Object {
    let detection = [
        one_of("actions", ["clear", "disabled", "hold", "restart", "restart-by-peer"])
            .about("What to do about one.")
            .default("hold"),
        Property::integer("interval").about("The seconds between probes.").default(30),
        Property::integer("timeout")
            .about("The seconds of silence that make it dead.")
            .default(120),
    ];
    let shown = [
        Property::string("vpnservice_id").about("The id of its VPN service.").required(),
        Property::string("ikepolicy_id").about("The id of its IKE policy.").required(),
        Property::string("ipsecpolicy_id").about("The id of its IPsec policy.").required(),
        Property::string("peer_address").about("The address or name of the other end.").required(),
        Property::string("peer_id").about("The identity of the other end.").required(),
        Property::list_of("peer_cidrs", formatted("", "net_cidr"))
            .about("The networks behind it.")
            .required()
            .unordered(),
        Property::string("psk").about("The key that both ends share.").required(),
        Property::integer("mtu").about("Its MTU.").default(1500),
        Property::map_of("dpd", detection).about("How a dead peer is detected."),
        one_of("initiator", ["bi-directional", "response-only"])
            .about("Whether this end may begin it.")
            .default("bi-directional"),
        common::admin_state_up(),
    ];
    let descriptor =
        showing("OS::Neutron::IPsecSiteConnection", "A tunnel to another site.", shown)
            .attributes([
                ("auth_mode", "How the ends know each other."),
                ("route_mode", "How routes are found."),
                ("status", "Its status."),
            ])
            .secrets(SecretFlow::makes(["psk", "show.psk"]).password("psk"));
    object(
        &["vpn", "ipsec-site-connections"],
        "ipsec_site_connection",
        "ipsec_site_connections",
        descriptor,
    )
    .rename("dpd.actions", "action")
    .live(["status", "psk"])
    .hooks(Link { waits: true })
}

pub(super) fn ike_policy() -> Object {
    let own = [one_of("ike_version", ["v1", "v2"]).about("The version of IKE.").default("v1")];
    let mode = one_of("phase1_negotiation_mode", ["main"])
        .about("The mode of its first phase.")
        .default("main");
    let shown = algorithms().into_iter().chain(own).map(Property::updatable).chain([mode]);
    let descriptor =
        showing("OS::Neutron::IKEPolicy", "How the ends of a VPN agree on keys.", shown);
    object(&["vpn", "ikepolicies"], "ikepolicy", "ikepolicies", descriptor).hooks(Policy)
}

pub(super) fn ipsec_policy() -> Object {
    let own = [
        one_of("transform_protocol", ["esp", "ah", "ah-esp"])
            .about("The protocol that protects packets.")
            .default("esp"),
        one_of("encapsulation_mode", ["tunnel", "transport"])
            .about("How they are wrapped.")
            .default("tunnel"),
    ];
    let descriptor = showing(
        "OS::Neutron::IPsecPolicy",
        "How a VPN protects its traffic.",
        algorithms().into_iter().chain(own),
    );
    object(&["vpn", "ipsecpolicies"], "ipsecpolicy", "ipsecpolicies", descriptor).hooks(Policy)
}

/// A type with an attribute for each of these properties.
fn showing(name: &str, about: &str, shown: impl IntoIterator<Item = Property>) -> Descriptor {
    let shown = Vec::from_iter(shown);
    let descriptor = Descriptor::new(name, about)
        .attributes(shown.iter().map(|it| (it.name(), it.description())));
    descriptor.properties([common::name(), common::description()]).properties(shown)
}

fn object(
    path: &'static [&'static str],
    one: &'static str,
    many: &'static str,
    descriptor: Descriptor,
) -> Object {
    let shared = [
        ("name", "Its name."),
        ("description", "What it is for."),
        ("tenant_id", "The id of its project."),
    ];
    Object::new(Collection::new(NEUTRON, path, one, many), descriptor.attributes(shared))
        .clear("description", "")
}

fn algorithms() -> [Property; 4] {
    let modes = ["", "-ctr", "-ccm-8", "-ccm-12", "-ccm-16", "-gcm-8", "-gcm-12", "-gcm-16"];
    let ciphers =
        modes.into_iter().flat_map(|mode| [128, 192, 256].map(|bits| format!("aes-{bits}{mode}")));
    let groups = [2, 5].into_iter().chain(14..=31).map(|number| format!("group{number}"));
    let lifetime = [
        one_of("units", ["seconds", "kilobytes"])
            .about("What it is counted in.")
            .default("seconds"),
        Property::integer("value").about("How many of those.").default(3600),
    ];
    [
        one_of(AUTH, ["sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"])
            .about("The hash. By default sha1, or sha256 where Neutron has dropped that."),
        Property::string("encryption_algorithm")
            .about("The cipher.")
            .constraint(Constraint::allowed_values(ciphers.chain(["3des".into()])))
            .default("aes-128"),
        Property::string("pfs")
            .about("The Diffie-Hellman group.")
            .constraint(Constraint::allowed_values(groups))
            .default("group5"),
        Property::map_of("lifetime", lifetime).about("How long a key is used."),
    ]
}

struct Policy;

#[async_trait]
impl Hooks for Policy {
    /// Neutron's own default may be one that it has dropped.
    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        let mut body = api.creation(run).await?;
        if !body.contains_key(AUTH) {
            let has_dropped = api
                .cloud
                .get(NEUTRON, &["extensions", "vpn-no-sha1-3des"])
                .send_if_present()
                .await?;
            body.insert(AUTH.to_owned(), if has_dropped { "sha256" } else { "sha1" }.into());
        }
        api.post(run, body).await
    }
}

/// A service stays PENDING_CREATE until it has a connection, and only a connection is waited for.
struct Link {
    waits: bool,
}

impl Hooks for Link {
    fn condition(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Condition {
        match it.field("status").str() {
            "PENDING_CREATE" | "PENDING_UPDATE" if self.waits => Condition::Building,
            "PENDING_CREATE" | "PENDING_UPDATE" => Condition::Ready,
            _ => Condition::by_status(api, instance, it),
        }
    }
}

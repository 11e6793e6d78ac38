//! A server's properties, and the rules among them.

use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Property, Result, guest};
use settle_template::{Constraint, Map};

use super::disks;
use crate::client::{COMPUTE_ZONE, Collection, KEYPAIR};
use crate::properties::{VNIC_TYPES, formatted, one_of};

/// Nova's limit is 50, and the marker takes one.
const MAX_TAGS: usize = 49;

/// The keys of an item of `networks`.
fn nic() -> [Property; 8] {
    let pair =
        [formatted("ip_address", "ip_or_cidr").required(), formatted("mac_address", "mac_addr")];
    let extras = [
        Property::boolean("admin_state_up").about("Whether it is switched on."),
        Property::list_of_maps("allowed_address_pairs", pair)
            .about("Other addresses that it may send from."),
        one_of("binding:vnic_type", VNIC_TYPES).about("The kind of network card."),
        formatted("mac_address", "mac_addr").about("Its MAC address."),
        Property::boolean("no_fixed_ips").about("Whether it has no address."),
        Property::boolean("port_security_enabled").about("Whether it filters traffic."),
        Property::boolean("propagate_uplink_status")
            .about("Whether its link follows the physical one."),
        Collection::QOS_POLICIES.property("qos_policy").about("The name or id of a QoS policy."),
        Property::map("value_specs").about("More fields, sent to Neutron as they are."),
    ];
    [
        Collection::NETWORKS
            .property("network")
            .about("The name or id of a network to make a port on.")
            .alias("uuid"),
        Collection::SUBNETS
            .property("subnet")
            .about("The name or id of the subnet to take an address from."),
        formatted("fixed_ip", "ip_addr").about("The address to take."),
        Property::map_of("port_extra_properties", extras)
            .about("More about the port that is made."),
        Collection::PORTS.property("port").about("The name or id of a port that exists."),
        Property::string("floating_ip").about("The id of a floating IP to lead to this card."),
        Property::string("tag").about("A tag by which the guest can tell this card."),
        one_of("allocate_network", ["auto", "none"])
            .about("Leaves the choice to Nova, or asks for no network."),
    ]
}

pub(super) fn descriptor() -> Descriptor {
    Descriptor::new("OS::Nova::Server", "A virtual machine.")
        .properties([
            Property::string("name")
                .about("Its name. One is made up if none is given.")
                .updatable(),
            Collection::IMAGES
                .property("image")
                .about("The name or id of the image to boot, unless it boots from a volume.")
                .updatable(),
            one_of("image_update_policy", ["REBUILD", "REBUILD_PRESERVE_EPHEMERAL", "REPLACE"])
                .about("What a change of image does.")
                .default("REBUILD")
                .updatable(),
            Collection::FLAVORS
                .property("flavor")
                .about("The name or id of its flavor.")
                .required()
                .updatable(),
            one_of("flavor_update_policy", ["RESIZE", "REPLACE"])
                .about("What a change of flavor does.")
                .default("RESIZE")
                .updatable(),
            Property::string("key_name")
                .about("A keypair to install.")
                .constraint(Constraint::custom(KEYPAIR)),
            Property::string("admin_pass").about("The administrator's password.").updatable(),
            Property::list_of_maps("networks", nic())
                .about("Its network cards, in order.")
                .updatable(),
            Property::list_of("security_groups", Collection::SECURITY_GROUPS.property(""))
                .about("The names or ids of security groups, for the ports that are made for it.")
                .unordered()
                .default(json!([]))
                .updatable(),
            Property::string("availability_zone")
                .about("The zone to run in.")
                .refers_to(COMPUTE_ZONE)
                .any_if_absent(),
            Property::map("scheduler_hints").about("Hints on which host to pick.").any_if_absent(),
            Property::map("metadata")
                .about("Keys and values for the guest. Values other than text become JSON.")
                .default(Map::new())
                .updatable(),
            Property::list_of("tags", Property::string("")).about("Its tags.").updatable(),
            Property::boolean("config_drive")
                .about("Whether metadata is also put on a drive.")
                .implied(false)
                .any_if_absent(),
            one_of("diskConfig", ["AUTO", "MANUAL"])
                .about("Whether the root partition grows to fill its disk.")
                .any_if_absent(),
            Property::string("user_data")
                .about("What the guest runs at first boot.")
                .default("")
                .updatable(),
            one_of("user_data_format", ["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"])
                .about("How user_data is packed. RAW passes it as it is.")
                .default("HEAT_CFNTOOLS"),
            one_of("user_data_update_policy", ["REPLACE", "IGNORE", "REBUILD"])
                .about("What a change of user_data does.")
                .default("REPLACE")
                .updatable(),
            Property::string("admin_user")
                .about("Has no effect, as in Heat: the image names its user.")
                .updatable(),
            guest::published::property(),
            Property::map("personality")
                .about("Files to put into the guest, by path.")
                .default(Map::new()),
            Property::string("reservation_id").unsupported(),
            guest::server::transport(),
        ])
        .properties(disks::properties())
        .attributes([
            ("accessIPv4", "The IPv4 address that was set for reaching it."),
            ("accessIPv6", "The IPv6 address that was set for reaching it."),
            (
                "addresses",
                "Its addresses with their ports, subnets and networks, by network name and id.",
            ),
            (
                "console_urls",
                "URLs of its consoles, by type: novnc, spice-html5, serial and others.",
            ),
            ("first_address", "One of its addresses."),
            ("instance_name", "Its name on the hypervisor. For administrators."),
            ("name", "Its name."),
            ("networks", "Lists of its addresses, by network name and id."),
            guest::server::ATTRIBUTE,
            ("tags", "Its tags."),
        ])
}

pub(super) fn validate(given: Field<'_>) -> Result<()> {
    if given.field("tags").items().len() > MAX_TAGS {
        return Err(Failure::invalid(format!("a server may have at most {MAX_TAGS} tags")));
    }
    if given.field("personality").is_set()
        && given.field("user_data_update_policy").text() == Some("REBUILD")
    {
        return Err(Failure::conflict("personality", "user_data_update_policy REBUILD"));
    }
    let format = given.field("user_data_format").text();
    if given.field(guest::published::PROPERTY).is_set()
        && format.is_some_and(|it| it != "SOFTWARE_CONFIG")
    {
        return Err(Failure::invalid(
            "deployment_swift_data needs the user_data_format SOFTWARE_CONFIG",
        ));
    }
    disks::validate(given)?;
    let networks = given.field("networks").items();
    for network in &networks {
        network.at_least_one(&["network", "subnet", "port", "allocate_network"])?;
        network.not_both("port", "fixed_ip")?;
        network.not_both("port", "port_extra_properties")?;
        for other in nic().iter().map(Property::name).filter(|key| *key != "allocate_network") {
            network.not_both("allocate_network", other)?;
        }
        if network.field("port_extra_properties").field("value_specs").field("description").is_set()
        {
            return Err(Failure::unsupported(
                "value_specs cannot set description, which holds the port's marker",
            ));
        }
        if network.field("allocate_network").is_set() && networks.len() > 1 {
            return Err(Failure::invalid("allocate_network must be the only item of networks"));
        }
        if network.field("port").is_set() && given.field("security_groups").is_set() {
            return Err(Failure::conflict("security_groups", "a port in networks"));
        }
    }
    Ok(())
}

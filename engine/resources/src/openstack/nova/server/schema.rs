//! A server's properties, and the rules among them.

use serde_json::json;
use settle_template::{Constraint, Map};

use crate::openstack::given::{Given, conflict, formatted, invalid, unsupported};
use crate::{Failure, Property, Schema};

/// Nova's limit is 50, and the marker takes one.
const MAX_TAGS: usize = 49;

pub(super) fn schema() -> Schema {
    let choice = |name, values: &[&'static str]| {
        Property::string(name).constraint(Constraint::allowed_values(values.iter().copied()))
    };
    let network = [
        Property::string("network")
            .about("The name or id of a network to make a port on.")
            .alias("uuid"),
        formatted("fixed_ip", "ip_addr").about("The address to take on that network."),
        Property::string("port").about("The name or id of a port that exists."),
        Property::string("tag").about("A tag by which the guest can tell this card."),
        choice("allocate_network", &["auto", "none"])
            .about("Leaves the choice to Nova, or asks for no network."),
        Property::string("subnet").unsupported(),
        Property::map("port_extra_properties").unsupported(),
        Property::string("floating_ip").unsupported(),
    ];
    Schema::new("OS::Nova::Server", "A virtual machine.")
        .properties([
            // These come first, since they explain why a template has no image.
            Property::list("block_device_mapping").unsupported(),
            Property::list("block_device_mapping_v2").unsupported(),
            Property::string("name")
                .about("Its name. One is made up if none is given.")
                .updatable(),
            Property::string("image")
                .about("The name or id of the image to boot.")
                .required()
                .update_unsupported(),
            choice("image_update_policy", &["REBUILD", "REBUILD_PRESERVE_EPHEMERAL", "REPLACE"])
                .about("What a change of image does.")
                .default("REBUILD")
                .updatable(),
            Property::string("flavor")
                .about("The name or id of its flavor.")
                .required()
                .update_unsupported(),
            choice("flavor_update_policy", &["RESIZE", "REPLACE"])
                .about("What a change of flavor does.")
                .default("RESIZE")
                .updatable(),
            Property::string("key_name").about("The name of a keypair to install."),
            Property::string("admin_pass")
                .about("The administrator's password.")
                .update_unsupported(),
            Property::list_of_maps("networks", network)
                .about("Its network cards, in order.")
                .update_unsupported(),
            Property::list_of("security_groups", Property::string(""))
                .about("The names or ids of security groups, for the ports that Nova makes.")
                .default(json!([])),
            Property::string("availability_zone").about("The zone to run in."),
            Property::map("scheduler_hints").about("Hints on which host to pick."),
            Property::map("metadata")
                .about("Keys and values for the guest. Values other than text become JSON.")
                .default(Map::new())
                .updatable(),
            Property::list_of("tags", Property::string("")).about("Its tags.").updatable(),
            Property::boolean("config_drive").about("Whether metadata is also put on a drive."),
            choice("diskConfig", &["AUTO", "MANUAL"])
                .about("Whether the root partition grows to fill its disk."),
            Property::string("user_data")
                .about("What the guest runs at first boot.")
                .default("")
                .updatable(),
            choice("user_data_format", &["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"])
                .about("How user_data is packed. RAW passes it as it is.")
                .default("HEAT_CFNTOOLS"),
            choice("user_data_update_policy", &["REPLACE", "IGNORE", "REBUILD"])
                .about("What a change of user_data does.")
                .default("REPLACE")
                .updatable(),
            Property::string("admin_user").unsupported(),
            Property::map("deployment_swift_data").unsupported(),
            Property::map("personality").unsupported(),
            Property::string("reservation_id").unsupported(),
            Property::string("software_config_transport").default("POLL_SERVER_CFN").unsupported(),
        ])
        .attributes([
            ("accessIPv4", "The IPv4 address that was set for reaching it."),
            ("accessIPv6", "The IPv6 address that was set for reaching it."),
            (
                "addresses",
                "Its addresses with their ports, subnets and networks, by network name and id.",
            ),
            ("first_address", "One of its addresses."),
            ("instance_name", "Its name on the hypervisor. For administrators."),
            ("name", "Its name."),
            ("networks", "Lists of its addresses, by network name and id."),
            ("tags", "Its tags."),
        ])
}

pub(super) fn validate(given: Given<'_>) -> Result<(), Failure> {
    match given.get("user_data_format").text() {
        Some("SOFTWARE_CONFIG") => {
            return Err(unsupported("user_data_format SOFTWARE_CONFIG is not supported"));
        }
        Some("HEAT_CFNTOOLS") if given.get("user_data").is_set() => {
            return Err(unsupported(
                "user_data_format HEAT_CFNTOOLS, the default, is not supported; use RAW",
            ));
        }
        _ => {}
    }
    if given.get("tags").items().len() > MAX_TAGS {
        return Err(invalid(format!("a server may have at most {MAX_TAGS} tags")));
    }
    let networks = given.get("networks").items();
    for network in &networks {
        network.at_least_one(&["network", "port", "allocate_network"])?;
        network.not_both("port", "fixed_ip")?;
        for other in ["network", "port", "fixed_ip", "tag"] {
            network.not_both("allocate_network", other)?;
        }
        if network.get("allocate_network").is_set() && networks.len() > 1 {
            return Err(invalid("allocate_network must be the only item of networks"));
        }
        if network.get("port").is_set() && given.get("security_groups").is_set() {
            return Err(conflict("security_groups", "a port in networks"));
        }
    }
    Ok(())
}

//! `AWS::EC2::NetworkInterface`.

use serde_json::json;
use settle_resources::{Descriptor, Fields, Property};
use settle_template::{Map, Value};

use super::{as_given, tags};
use crate::client::Collection;
use crate::neutron;
use crate::properties::formatted;
use crate::shape::translated::Translated;

const ADDRESS: &str = "PrivateIpAddress";

pub(super) fn resource_type() -> Translated {
    let descriptor = Descriptor::new("AWS::EC2::NetworkInterface", "A port of Neutron's.")
        .properties([
            Collection::SUBNETS.property("SubnetId").about("Its subnet.").required(),
            formatted(ADDRESS, "ip_addr").about("Its address.").updatable(),
            Property::list_of("GroupSet", Collection::SECURITY_GROUPS.property(""))
                .about("Its security groups.")
                .updatable(),
            Property::string("Description").about("What it is for.").updatable(),
            Property::boolean("SourceDestCheck").unsupported(),
            tags::property(),
        ])
        .attributes([(ADDRESS, "Its address.")]);
    let description =
        |it: &Map| it.get("Description").map(|text| json!({"description": text})).into();
    Translated::new(neutron::port::resource_type(), descriptor)
        .rename("GroupSet", "security_groups")
        .convert(&[tags::TAGS], "tags", tags::to_texts, tags::from_texts)
        .convert(&[ADDRESS, "SubnetId"], "fixed_ips", addresses, from_addresses)
        .convert(&["Description"], "value_specs", description, |_, _, it| it["description"].clone())
        .attribute(ADDRESS, &["fixed_ips", "0", "ip_address"])
}

fn addresses(properties: &Map) -> Value {
    let mut entry = json!({"subnet": properties.field("SubnetId").value()});
    if let Some(address) = properties.field(ADDRESS).text() {
        entry["ip_address"] = address.into();
    }
    json!([entry])
}

/// Another subnet would replace the port, which no repair may do.
fn from_addresses(property: &str, given: &Value, addresses: &Value) -> Value {
    match property {
        ADDRESS => addresses[0]["ip_address"].clone(),
        _ => as_given(property, given, addresses),
    }
}

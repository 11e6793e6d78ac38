//! `AWS::EC2::Instance`.

use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Property, Result};
use settle_template::{Constraint, Map, Value, python};

use super::pools::{BALANCERS, Membership};
use super::{as_given, tags};
use crate::client::{COMPUTE_ZONE, Collection, KEYPAIR};
use crate::nova;
use crate::shape::translated::Translated;

const GROUPS: [&str; 2] = ["SecurityGroups", "SecurityGroupIds"];
const BLOCK_DEVICES: &str = "BlockDeviceMappings";
const CARDS: &str = "NetworkInterfaces";
const CARD_ID: &str = "NetworkInterfaceId";
const ADDRESSES: [&str; 4] = ["PrivateDnsName", "PublicDnsName", "PrivateIp", "PublicIp"];

pub(super) fn resource_type() -> Translated {
    let groups =
        |name| Property::list_of(name, Collection::SECURITY_GROUPS.property("")).updatable();
    let volume = [
        Property::string("Device").about("The device to ask for.").required(),
        Collection::VOLUMES.property("VolumeId").about("The volume.").required(),
    ];
    let refused = [
        "DisableApiTermination",
        "KernelId",
        "PlacementGroupName",
        "PrivateIpAddress",
        "RamDiskId",
        "Tenancy",
    ];
    let descriptor = Descriptor::new("AWS::EC2::Instance", "A server of Nova's.")
        .properties([
            Collection::IMAGES.property("ImageId").about("The image to boot.").required(),
            Collection::FLAVORS.property("InstanceType").about("Its flavor.").required().updatable(),
            Property::string("KeyName").about("A keypair to install.").constraint(Constraint::custom(KEYPAIR)),
            Property::string("AvailabilityZone").about("The zone to run in.").refers_to(COMPUTE_ZONE),
            Collection::SUBNETS.property("SubnetId").about("A subnet to make a port on.").updatable(),
            Property::list(CARDS)
                .about("Its ports, in place of that: ids, or maps of NetworkInterfaceId and DeviceIndex.")
                .updatable(),
            groups(GROUPS[0]).about("Its security groups."),
            groups(GROUPS[1]).about("More of those."),
            tags::property(),
            tags::pairs("NovaSchedulerHints").about("Hints on which host to pick. A key may be repeated."),
            Property::string("UserData").about("What the guest runs at first boot."),
            Property::list_of_maps("Volumes", volume).about("Volumes to attach.").default(json!([])),
            block_devices(),
            Property::list_of(BALANCERS, Collection::LOAD_BALANCERS.property(""))
                .about("The load balancers that it is in. Heat has this only for groups.")
                .updatable(),
        ])
        .properties(refused.map(|name| Property::string(name).unsupported()))
        .properties(["Monitoring", "SourceDestCheck"].map(|name| Property::boolean(name).unsupported()))
        .attributes([("AvailabilityZone", "Its zone.")])
        .attributes(ADDRESSES.map(|name| (name, "One of its addresses.")));
    let instance = Translated::new(nova::server_type(), descriptor)
        .fix("image_update_policy", "REPLACE")
        .rename("ImageId", "image")
        .rename("InstanceType", "flavor")
        .rename("KeyName", "key_name")
        .rename("AvailabilityZone", "availability_zone")
        .rename("UserData", "user_data")
        .convert(&["Tags"], "metadata", tags::to_metadata, tags::from_metadata)
        .convert(&GROUPS, "security_groups", all_groups, |_, _, held| held.clone())
        .convert(&["SubnetId", CARDS], "networks", networks, from_networks)
        .convert(&["NovaSchedulerHints"], "scheduler_hints", hints, as_given)
        .convert(&["Volumes", BLOCK_DEVICES], "block_device_mapping", disks, as_given)
        .attribute("AvailabilityZone", &["show", "OS-EXT-AZ:availability_zone"])
        .accompanied_by(&Membership)
        .validated_by(validate);
    ADDRESSES.into_iter().fold(instance, |it, name| it.attribute(name, &["first_address"]))
}

fn block_devices() -> Property {
    let volume = [
        Collection::VOLUME_SNAPSHOTS.property("SnapshotId").about("The snapshot to make it from."),
        Property::string("VolumeSize").about("Its size in GiB."),
        Property::boolean("DeleteOnTermination")
            .about("Whether it goes with the instance.")
            .default(true),
        Property::number("Iops").unsupported(),
        Property::string("VolumeType").unsupported(),
    ];
    let keys = [
        Property::string("DeviceName").about("Its name in the guest.").required(),
        Property::map_of("Ebs", volume).about("The volume."),
        Property::map("NoDevice").unsupported(),
        Property::string("VirtualName").unsupported(),
    ];
    Property::list_of_maps(BLOCK_DEVICES, keys).about("Volumes to make for an instance.")
}

fn validate_block_devices(given: Field<'_>) -> Result<()> {
    for volume in given.field(BLOCK_DEVICES).items().into_iter().map(|it| it.field("Ebs")) {
        if volume.field("SnapshotId").is_unset() {
            return Err(Failure::invalid(format!(
                "each of {BLOCK_DEVICES} needs Ebs, with a SnapshotId"
            )));
        }
        if volume.field("VolumeSize").text().is_some_and(|size| size.parse::<u64>().is_err()) {
            return Err(Failure::invalid("VolumeSize must be a whole number"));
        }
    }
    Ok(())
}

fn validate(given: Field<'_>) -> Result<()> {
    GROUPS.iter().try_for_each(|groups| given.not_both(groups, CARDS))?;
    let mut cards = given.field(CARDS).items().into_iter().filter_map(Field::known);
    if cards.any(|card| port_of(card).is_empty()) {
        return Err(Failure::invalid(format!(
            "an item of {CARDS} must be an id, or have a {CARD_ID}"
        )));
    }
    validate_block_devices(given)
}

fn all_groups(properties: &Map) -> Value {
    GROUPS.map(|key| properties.field(key).list()).concat().into()
}

fn port_of(card: &Value) -> &str {
    card.as_str().unwrap_or(card.field(CARD_ID).str())
}

fn networks(properties: &Map) -> Value {
    let mut cards = Vec::from_iter(properties.field(CARDS).list().iter().enumerate());
    cards.sort_by_key(|(place, card)| {
        python::to_text(&card["DeviceIndex"]).parse().unwrap_or(*place)
    });
    match properties.field("SubnetId").text() {
        _ if !cards.is_empty() => {
            cards.iter().map(|(_, card)| json!({"port": port_of(card)})).collect()
        }
        subnet => subnet.map(|subnet| json!([{"subnet": subnet}])).into(),
    }
}

fn from_networks(property: &str, given: &Value, held: &Value) -> Value {
    let has = |key: &str, id: &str| Field::from(held).list().iter().any(|it| it[key] == id);
    match property {
        CARDS => Field::from(given)
            .list()
            .iter()
            .filter(|it| has("port", port_of(it)))
            .cloned()
            .collect(),
        _ => given.as_str().filter(|subnet| has("subnet", subnet)).into(),
    }
}

fn hints(properties: &Map) -> Value {
    let mut hints = Value::Null;
    for hint in properties.field("NovaSchedulerHints").list() {
        let (slot, value) = (&mut hints[hint.field("Key").str()], hint["Value"].clone());
        *slot = match slot.take() {
            Value::Null => value,
            Value::Array(earlier) => earlier.into_iter().chain([value]).collect(),
            first => json!([first, value]),
        };
    }
    hints
}

fn disks(properties: &Map) -> Value {
    let new = properties.field(BLOCK_DEVICES).list().iter().map(|it| {
        let ebs = &it["Ebs"];
        let mut disk = json!({"device_name": it["DeviceName"], "snapshot_id": ebs["SnapshotId"], "delete_on_termination": ebs["DeleteOnTermination"]});
        if let Some(size) = ebs.field("VolumeSize").text() {
            disk["volume_size"] = size.parse::<u64>().map_or(size.into(), Value::from);
        }
        disk
    });
    let given = properties.field("Volumes").list().iter();
    let all =
        Vec::from_iter(new.chain(
            given.map(|it| json!({"device_name": it["Device"], "volume_id": it["VolumeId"]})),
        ));
    (!all.is_empty()).then_some(all).into()
}

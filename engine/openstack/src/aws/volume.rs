//! `AWS::EC2::Volume` and `AWS::EC2::VolumeAttachment`.

use settle_resources::{Descriptor, Property};

use super::tags;
use crate::cinder;
use crate::client::Collection;
use crate::properties::{at_least, matching};
use crate::shape::translated::Translated;

pub(super) fn resource_type() -> Translated {
    let properties = [
        Property::string("AvailabilityZone").about("The zone to make it in.").required(),
        at_least("Size", 1).about("Its size in GiB."),
        Collection::VOLUME_BACKUPS.property("SnapshotId").about("A backup to fill it from."),
    ];
    let descriptor = Descriptor::new("AWS::EC2::Volume", "A volume of Cinder's.")
        .properties(properties.map(Property::immutable))
        .properties([tags::property()]);
    Translated::new(cinder::volume::resource_type(), descriptor)
        .rename("AvailabilityZone", "availability_zone")
        .rename("Size", "size")
        .rename("SnapshotId", "backup_id")
        .convert(&["Tags"], "metadata", tags::to_metadata, tags::from_metadata)
        .validated_by(|given| given.at_least_one(&["Size", "SnapshotId"]))
}

pub(super) fn attachment() -> Translated {
    let properties = [
        Collection::SERVERS.property("InstanceId").about("The instance's id."),
        Collection::VOLUMES.property("VolumeId").about("The volume."),
        matching("Device", "/dev/vd[b-z]").about("The device to ask for."),
    ];
    let descriptor =
        Descriptor::new("AWS::EC2::VolumeAttachment", "Gives a volume to an instance.")
            .properties(properties.map(|it| it.required().updatable()));
    Translated::new(cinder::attachment::resource_type(), descriptor)
        .rename("InstanceId", "instance_uuid")
        .rename("VolumeId", "volume_id")
        .rename("Device", "mountpoint")
}

//! A server's block devices, in Heat's two forms.

use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Property, Result};
use settle_template::{Constraint, Map, Value};

use crate::client::lookup::{pluck, unless_missing};
use crate::client::{Cloud, Collection, Feature};
use crate::properties::one_of;
use crate::shape::compare::meaning;

const FIRST_FORM: &str = "block_device_mapping";
const SECOND_FORM: &str = "block_device_mapping_v2";

pub(super) const FORMS: [&str; 2] = [FIRST_FORM, SECOND_FORM];

/// What a volume can be, or be filled from: the key, Nova's word, and where a name is looked up.
const SOURCES: [(&str, &str, Collection); 3] = [
    ("volume_id", "volume", Collection::VOLUMES),
    ("snapshot_id", "snapshot", Collection::VOLUME_SNAPSHOTS),
    ("image", "image", Collection::IMAGES),
];

pub(super) fn properties() -> [Property; 2] {
    let device = Property::string("device_name").about("Its name in the guest, such as vda.");
    let shared = [
        Collection::VOLUMES.property("volume_id").about("A volume that exists."),
        Collection::VOLUME_SNAPSHOTS
            .property("snapshot_id")
            .about("A snapshot to make a volume from."),
        Property::integer("volume_size").about("The size of a new volume, in GiB.").implied(0),
        Property::boolean("delete_on_termination")
            .about("Whether it goes with the server.")
            .implied(false),
    ];
    let more = [
        Collection::IMAGES
            .property("image")
            .about("An image to make a volume from.")
            .alias("image_id"),
        Collection::VOLUME_TYPES.property("volume_type").about("The type of a new volume."),
        Property::integer("swap_size").about("The size of a swap disk, in MiB.").implied(0),
        Property::integer("ephemeral_size")
            .about("The size of an empty local disk, in GiB.")
            .constraint(Constraint::range(Some(1.0), None)),
        one_of("ephemeral_format", ["ext2", "ext3", "ext4", "xfs", "ntfs"])
            .about("The file system of that disk."),
        one_of("device_type", ["cdrom", "disk"])
            .about("What the guest takes it for.")
            .implied("disk"),
        one_of("disk_bus", ["ide", "lame_bus", "sata", "scsi", "usb", "virtio"])
            .about("Its bus.")
            .implied("virtio"),
        Property::integer("boot_index")
            .about("Its place in the boot order; -1 for none. A volume's is 0."),
    ];
    let first = shared.clone().into_iter().chain([device.clone().required()]);
    [
        Property::list_of_maps(FIRST_FORM, first).about("Its volumes, in the older form."),
        Property::list_of_maps(SECOND_FORM, shared.into_iter().chain([device]).chain(more))
            .about("Its volumes and local disks."),
    ]
}

pub(super) fn validate(given: Field<'_>) -> Result<()> {
    given.not_both(FIRST_FORM, SECOND_FORM)?;
    // A hole may turn out to be the disk to boot from.
    let is_hole = |it: Field<'_>| !it.is_set() && !it.is_unset();
    let mut may_boot = !given.field("image").is_unset()
        || [FIRST_FORM, SECOND_FORM].iter().any(|form| is_hole(given.field(form)));
    for disk in given.field(FIRST_FORM).items() {
        disk.not_both("volume_id", "snapshot_id")?;
        disk.at_least_one(&["volume_id", "snapshot_id"])?;
        may_boot |=
            disk.field("device_name").text().is_none_or(|name| matches!(name, "vda" | "/dev/vda"));
    }
    let mut boot_disks = usize::from(given.field("image").is_set());
    for disk in given.field(SECOND_FORM).items() {
        let kinds = [
            "volume_id",
            "snapshot_id",
            "image",
            "swap_size",
            "ephemeral_size",
            "ephemeral_format",
        ];
        disk.at_least_one(&kinds)?;
        for (place, kind) in kinds[..4].iter().enumerate() {
            kinds[place + 1..].iter().try_for_each(|other| disk.not_both(kind, other))?;
        }
        let (sources, index) = (SOURCES.map(|(key, ..)| disk.field(key)), disk.field("boot_index"));
        may_boot |= !index.is_set() && !sources.iter().all(|it| it.is_unset());
        boot_disks += usize::from(index.is_unset() && sources.iter().any(|it| it.is_set()));
        if disk.field("volume_type").is_set() && given.field("personality").is_set() {
            return Err(Failure::conflict("personality", "a volume_type"));
        }
    }
    match boot_disks {
        _ if !may_boot => Err(Failure::invalid("give an image, or a volume to boot from")),
        0 | 1 => Ok(()),
        _ => Err(Failure::invalid(
            "only one disk can boot; give the others a boot_index other than 0",
        )),
    }
}

/// Adds the disks to a create. Answers with the features of Nova that they need.
pub(super) async fn add_to(
    cloud: &Cloud,
    properties: &Map,
    server: &mut Value,
) -> Result<Vec<Feature>> {
    let mut features = Vec::new();
    for form in [FIRST_FORM, SECOND_FORM] {
        let mut disks = Vec::new();
        for entry in properties.field(form).list().iter().filter_map(Value::as_object) {
            let source = SOURCES.iter().find_map(|it| Some((entry.field(it.0).text()?, it)));
            let mut disk = match source {
                None => local(entry),
                Some((name, &(key, kind, among))) => {
                    let id = among.resolve(cloud, name).await?;
                    if kind == "volume" && is_shared(cloud, &id).await? {
                        features.push(Feature::MULTIATTACH);
                    }
                    match form {
                        FIRST_FORM => json!({key: id}),
                        _ => {
                            json!({"uuid": id, "source_type": kind, "destination_type": "volume", "boot_index": 0})
                        }
                    }
                }
            };
            for key in ["device_name", "device_type", "disk_bus", "volume_size", "volume_type"] {
                if entry.field(key).is_set() {
                    disk[key] = entry.field(key).value().clone();
                }
            }
            for key in ["boot_index", "delete_on_termination"] {
                if let Some(given) = entry.get(key) {
                    disk[key] = given.clone();
                }
            }
            if entry.field("volume_type").text().is_some() {
                features.push(Feature::DISK_VOLUME_TYPE);
            }
            disks.push(disk);
        }
        if disks.is_empty() {
            continue;
        }
        // With any disk in this form, Nova wants the image listed too.
        if form == SECOND_FORM && server.field("imageRef").is_set() {
            let root = json!({
                "uuid": server["imageRef"], "source_type": "image", "destination_type": "local",
                "boot_index": 0, "delete_on_termination": true,
            });
            disks.insert(0, root);
        }
        server[form] = disks.into();
    }
    Ok(features)
}

/// The volumes that exist before the server does, as they are written, each with whether it boots.
pub(super) fn named_volumes(properties: &Map) -> impl Iterator<Item = (&str, bool)> {
    let boots = |form, disk: &Value| match form {
        FIRST_FORM => device(disk.field("device_name").str()) == "vda",
        _ => disk.field("boot_index").is_unset(),
    };
    let all = FORMS
        .into_iter()
        .flat_map(|form| properties.field(form).list().iter().map(move |disk| (form, disk)));
    all.filter_map(move |(form, disk)| Some((disk.field("volume_id").text()?, boots(form, disk))))
}

/// Whether Nova makes any of the server's volumes.
pub(super) fn makes_volumes(properties: &Map) -> bool {
    let mut all = FORMS.iter().flat_map(|form| properties.field(form).list());
    all.any(|disk| disk.field("image").is_set() || disk.field("snapshot_id").is_set())
}

/// The ids of the volumes that exist before the server does.
pub(super) async fn given_volumes(cloud: &Cloud, properties: &Map) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for name in pluck(FORMS.iter().flat_map(|form| properties.field(form).list()), "volume_id") {
        ids.extend(unless_missing(Collection::VOLUMES.resolve(cloud, name).await)?);
    }
    Ok(ids)
}

/// Whether `wanted` asks for the disks that the server has, in either form.
pub(super) async fn are_same(
    descriptor: &Descriptor,
    cloud: &Cloud,
    held: &Map,
    wanted: &Map,
    server: &Value,
) -> Result<bool> {
    let (held, wanted) =
        (unified(descriptor, cloud, held).await?, unified(descriptor, cloud, wanted).await?);
    let mut volumes = Vec::new();
    for id in pluck(server.field("os-extended-volumes:volumes_attached").list(), "id") {
        let Some(volume) = Collection::VOLUMES.show(cloud, id).await? else { continue };
        let attachment =
            volume.field("attachments").list().iter().find(|it| it["server_id"] == server["id"]);
        let entry = json!([{
            "volume_id": id,
            "snapshot_id": volume["snapshot_id"],
            "image": volume["volume_image_metadata"]["image_id"],
            "device_name": attachment.and_then(|it| it["device"].as_str()).map(device),
            "volume_size": volume["size"],
            "volume_type": volume["volume_type"],
        }]);
        volumes.push(meaning(descriptor, cloud, SECOND_FORM, &entry).await?[0].clone());
    }
    // Where the template says nothing of these, the cloud has chosen, and shows its choice.
    let chosen = ["device_name", "volume_size", "volume_type"];
    let is_same = |(held, wanted): (&Map, &Map)| {
        let source = SOURCES.iter().find_map(|it| Some((it.0, wanted.get(it.0)?)));
        let has = |key: &str, asked: &Value| {
            volumes
                .iter()
                .any(|it| source.is_some_and(|(kind, id)| it[kind] == *id) && it[key] == *asked)
        };
        held.keys().chain(wanted.keys()).all(|key| {
            held.get(key) == wanted.get(key)
                || (chosen.contains(&key.as_str())
                    && wanted.get(key).is_none_or(|asked| has(key, asked)))
        })
    };
    Ok(held.len() == wanted.len() && held.iter().zip(&wanted).all(is_same))
}

/// The disks in the second form, in one spelling.
async fn unified(descriptor: &Descriptor, cloud: &Cloud, properties: &Map) -> Result<Vec<Map>> {
    let mut disks = Vec::new();
    for form in FORMS {
        let entries = meaning(descriptor, cloud, form, properties.field(form).value()).await?;
        for mut disk in Field::from(&entries).list().iter().filter_map(Value::as_object).cloned() {
            let name = disk.field("device_name").text().map(|name| device(name).to_owned());
            let is_volume = SOURCES.iter().any(|source| disk.contains_key(source.0));
            let boots = is_volume && (form == SECOND_FORM || name.as_deref() == Some("vda"));
            let index =
                disk.field("boot_index").value().as_i64().unwrap_or(if boots { 0 } else { -1 });
            disk.insert("boot_index".to_owned(), index.max(-1).into());
            disk.extend(name.map(|name| ("device_name".to_owned(), name.into())));
            // A local disk always goes with its server.
            disk.retain(|key, _| is_volume || key != "delete_on_termination");
            disks.push(disk);
        }
    }
    Ok(disks)
}

fn device(name: &str) -> &str {
    name.trim_start_matches("/dev/")
}

fn local(entry: &Map) -> Value {
    let mut disk = json!({
        "source_type": "blank", "destination_type": "local", "boot_index": -1, "delete_on_termination": true,
    });
    let (size, format) = match entry.field("swap_size").is_set() {
        true => (entry.get("swap_size"), Some("swap")),
        false => (entry.get("ephemeral_size"), entry.field("ephemeral_format").text()),
    };
    for (key, given) in [("volume_size", size.cloned()), ("guest_format", format.map(Value::from))]
    {
        if let Some(given) = given {
            disk[key] = given;
        }
    }
    disk
}

pub(super) async fn is_shared(cloud: &Cloud, volume: &str) -> Result<bool> {
    Ok(Collection::VOLUMES.show(cloud, volume).await?.is_some_and(|it| it["multiattach"] == true))
}

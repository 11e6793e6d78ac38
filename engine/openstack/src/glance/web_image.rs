//! `OS::Glance::WebImage`. A property of the image holds the marker until its id is stored.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;
use settle_resources::{Descriptor, Failure, Field, Fields, Instance, Property, Result, Run, Step};
use settle_template::{Constraint, Map, Value};

use crate::client::lookup::pluck;
use crate::client::{Collection, Filter};
use crate::properties::{amount, fixed_name, one_of, tags};
use crate::shape::object::{Api, Condition, Hooks, Object, Proof, own_keys};
use crate::shape::steps::{is_due, note, noted, physical_id, wait, was_given};

const MARKER: &str = "settle_marker";
const EXTRA: &str = "extra_properties";
/// A note that Glance has accepted the import.
const IMPORTING: &str = "importing";
const UUID: &str =
    "^([0-9a-fA-F]){8}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){12}$";

pub(super) fn resource_type() -> Object {
    let texts = [
        ("architecture", "The CPU that it is for."),
        ("os_distro", "Its operating system."),
        ("os_version", "The version of that."),
        ("kernel_id", "The id of its kernel's image."),
        ("ramdisk_id", "The id of its RAM disk's image."),
    ];
    let text = |(key, about): (&'static str, &'static str)| {
        let pattern = Constraint::allowed_pattern(UUID).ok().filter(|_| key.ends_with("_id"));
        pattern
            .into_iter()
            .fold(Property::string(key).about(about).updatable(), Property::constraint)
    };
    let descriptor =
        Descriptor::new("OS::Glance::WebImage", "An image that Glance fetches from a URL.")
            .properties([
                fixed_name(),
                Property::string("id")
                    .about("Its id. By default, Glance picks one.")
                    .any_if_absent(),
                Property::string("location").about("The URL.").required(),
                one_of(
                    "disk_format",
                    [
                        "ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso",
                        "ploop",
                    ],
                )
                .about("The format of its disk.")
                .required(),
                one_of("container_format", ["ami", "ari", "aki", "bare", "ovf", "ova", "docker"])
                    .about("What that is wrapped in.")
                    .required(),
                amount("min_disk").about("The GiB of disk that it needs.").default(0),
                amount("min_ram").about("The MiB of memory that it needs.").default(0),
                Property::boolean("protected")
                    .about("Whether Glance refuses to delete it.")
                    .default(false)
                    .updatable(),
                Property::boolean("active")
                    .about("Whether it may be used.")
                    .default(true)
                    .updatable(),
                one_of("visibility", ["public", "private", "community", "shared"])
                    .about("Who may see it.")
                    .default("private")
                    .updatable(),
                Property::list_of("members", Property::string(""))
                    .about("The ids of the projects that it is shared with.")
                    .unordered()
                    .updatable(),
                Property::string("owner")
                    .about("The id of its project. For administrators.")
                    .updatable(),
                Property::map(EXTRA).about("Its other properties.").default(Map::new()).updatable(),
                tags(),
            ])
            .properties(texts.map(text));
    let object = Object::new(Collection::IMAGES, descriptor)
        .apart(["location", "protected", "active", "members", EXTRA])
        .clear("tags", json!([]))
        .known_by(&["id"])
        .hooks(WebImage);
    texts.into_iter().fold(object, |object, (key, _)| object.clear(key, Value::Null))
}

struct WebImage;

fn has_failed(image: &Value) -> bool {
    image["status"] == "queued" && image.field("os_glance_failed_import").is_set()
}

async fn members(api: &Api<'_>, image: &Value) -> Result<Value> {
    if image["visibility"] != "shared" {
        return Ok(json!([]));
    }
    let call = api.call(Method::GET, &[image.field("id").str(), "members"]);
    Ok(pluck(&call.list("members").await?, "member_id").into())
}

#[async_trait]
impl Hooks for WebImage {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        let [container, disk] =
            ["container_format", "disk_format"].map(|key| given.field(key).text());
        if container.zip(disk).is_some_and(|(container, disk)| {
            container != disk && ["ami", "ari", "aki"].contains(&container)
        }) {
            return Err(Failure::invalid(
                "a container_format of ami, ari or aki needs the same disk_format",
            ));
        }
        match given.field("visibility").text() {
            Some(other) if other != "shared" && given.field("members").is_set() => {
                Err(Failure::invalid("members needs the visibility shared"))
            }
            _ => Ok(()),
        }
    }

    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::marker(MARKER, run, Some(Value::Null))
    }

    async fn candidates(&self, api: &Api<'_>, run: &Run) -> Result<Vec<Value>> {
        Collection::IMAGES.filtered(Filter::Exact).having(&api.cloud, MARKER, &run.marker).await
    }

    fn adjust(&self, body: &mut Map, run: &Run, held: Option<&Value>) -> Result<()> {
        if is_due(run, EXTRA) {
            let dropped = Field::from(held.unwrap_or(&Value::Null))
                .entries()
                .filter(|(key, _)| was_given(run, EXTRA, key));
            body.extend(Vec::from_iter(dropped.map(|(key, _)| (key.clone(), Value::Null))));
            body.extend(run.property(EXTRA).text_map());
        }
        body.retain(|key, value| {
            !value.is_null() || held.is_some_and(|held| held.get(key).is_some())
        });
        Ok(())
    }

    fn may_refuse_delete(&self, instance: &Instance) -> bool {
        instance.property("protected").is_set()
    }

    async fn check_deletable(&self, api: &Api<'_>, id: &str) -> Result<()> {
        match api.get(id).await?.is_some_and(|it| it["protected"] == true) {
            true => Err(Failure::unsupported(format!(
                "The image {id} is protected; set protected to false in an update first"
            ))),
            false => Ok(()),
        }
    }

    fn condition(&self, _: &Api<'_>, _: &Instance, it: &Value) -> Condition {
        match it.field("status").str() {
            "active" | "deactivated" => Condition::Ready,
            "deleted" | "pending_delete" => Condition::Deleting,
            status if status == "killed" || has_failed(it) => Condition::NeverWorked,
            _ => Condition::Building,
        }
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, it: &mut Value) -> Result<Step> {
        let id = &physical_id(&run.instance)?;
        if has_failed(it) {
            return Err(Failure::new(
                "ResourceInError",
                "Glance could not fetch the image from its location",
            ));
        }
        if it["status"] == "queued"
            && !noted(run, IMPORTING)
            && it.field("os_glance_import_task").is_unset()
        {
            let method = json!({"method": {"name": "web-download", "uri": run.property("location").value()}});
            api.call(Method::POST, &[id, "import"]).body(method).send().await?;
            note(run, IMPORTING);
            return Ok(wait(run, "Glance to fetch the image"));
        }
        if self.condition(api, &run.instance, it) != Condition::Ready {
            return Ok(Step::Done);
        }
        if is_due(run, "members") || is_due(run, "visibility") {
            let (wanted, held) = (
                run.property("members").strings(),
                Field::from(&members(api, it).await?).strings(),
            );
            for member in
                held.difference(&wanted).filter(|member| was_given(run, "members", member))
            {
                api.call(Method::DELETE, &[id, "members", member]).send_if_present().await?;
            }
            for member in wanted.difference(&held) {
                api.call(Method::POST, &[id, "members"])
                    .body(json!({"member": member}))
                    .send()
                    .await?;
            }
        }
        let is_active = run.property("active").is_set();
        if is_due(run, "active") && is_active != (it["status"] == "active") {
            api.call(
                Method::POST,
                &[id, "actions", if is_active { "reactivate" } else { "deactivate" }],
            )
            .send()
            .await?;
        }
        // Last, so that an image whose create has failed can be deleted.
        if is_due(run, "protected") && it["protected"] != *run.property("protected").value() {
            api.put(id, json!({"protected": run.property("protected").value()})).await?;
        }
        Ok(Step::Done)
    }

    async fn drift(&self, api: &Api<'_>, instance: &Instance, it: &Value) -> Result<Map> {
        let mut drift = api.drift(instance, it).await?;
        let mut members = Field::from(&members(api, it).await?).strings();
        members.retain(|member| instance.property("members").texts().contains(member.as_str()));
        let actual = json!({"protected": it["protected"], "active": it["status"] == "active", "members": members});
        drift.extend(api.drift_from(instance, actual).await?);
        let extra = it.as_object().and_then(|held| own_keys(held, instance.property(EXTRA)));
        drift.extend(extra.map(|extra| (EXTRA.to_owned(), extra)));
        Ok(drift)
    }
}

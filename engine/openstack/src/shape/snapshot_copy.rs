//! A copy of an object's contents: a part of a snapshot, or what `deletion_policy: Snapshot` leaves.
//!
//! A part of a snapshot is an [`Object`] of an internal type, with its marker in its name. An image's
//! properties would not do, since every later image of a server that was restored from it inherits
//! them.

use async_trait::async_trait;
use serde_json::{Value, json};
use settle_resources::{
    CopyResource, Descriptor, Failure, Field, Instance, Property, Result, Run, Step, shorten_name,
};
use settle_template::Map;

use super::object::{Api, Created, Hooks, Object, Proof};
use super::steps::{generated_name, physical_id, store, vanished, wait};
use crate::client::lookup::oldest_first;
use crate::client::{Cloud, Collection};

/// The property with the id of the object that is copied. A stored name.
const SOURCE: &str = "source";
/// Leaves room for a marker, and for what Nova puts before the name, within 255.
const MAX_NAME_CHARS: usize = 150;

/// The calls on one kind of copy.
#[async_trait]
pub(crate) trait SnapshotCopy: Send + Sync + Sized + 'static {
    const COLLECTION: Collection;

    /// Asks for a copy, and answers with its id.
    async fn start(cloud: &Cloud, source: &str, name: &str) -> Result<String>;

    /// Whether the copy is whole, and has let go of its source. A failure if it never will be.
    async fn is_ready(cloud: &Cloud, source: &str, copy: &Value) -> Result<bool>;

    /// One step of deleting the copy, in whatever state it is.
    async fn remove(cloud: &Cloud, id: &str, name: &str, run: &mut Run) -> Result<Step>;

    /// Its internal type, whose id an export has under this key of the copied resource's data.
    fn resource_type(self, name: &str, export_key: &'static str) -> Object {
        let source = Property::string(SOURCE).about("The id of what it is a copy of.").required();
        let descriptor = Descriptor::new(name, "A part of a snapshot.").properties([source]);
        let descriptor = Descriptor { internal: true, ..descriptor };
        Object::new(Self::COLLECTION, descriptor).exports_id_as(export_key).hooks(self)
    }
}

#[async_trait]
impl<K: SnapshotCopy> Hooks for K {
    fn proof(&self, _: &Api<'_>, run: &Run) -> Proof {
        Proof::Marker { field: "name", value: marked_name(run).into(), then: None }
    }

    async fn create(&self, api: &Api<'_>, run: &Run) -> Result<Created> {
        Ok(K::start(&api.cloud, run.property(SOURCE).str(), &marked_name(run)).await?.into())
    }

    async fn configure(&self, api: &Api<'_>, run: &mut Run, copy: &mut Value) -> Result<Step> {
        Ok(match K::is_ready(&api.cloud, run.property(SOURCE).str(), copy).await? {
            true => Step::Done,
            false => wait(run, format!("the {} to be made", K::COLLECTION.one)),
        })
    }

    async fn delete(&self, api: &Api<'_>, run: &mut Run) -> Result<Step> {
        K::remove(&api.cloud, &physical_id(&run.instance)?, &marked_name(run), run).await
    }
}

/// The resource of this internal type that keeps an instance's contents.
pub(crate) fn of(type_name: &str, instance: &Instance) -> Option<CopyResource> {
    let source = (SOURCE.to_owned(), instance.physical_id.clone()?.into());
    Some(CopyResource { type_name: type_name.into(), properties: Map::from_iter([source]) })
}

/// One step of making the copy that `deletion_policy: Snapshot` asks for. It is done at once if the
/// policy is another, or the copy is made.
pub(crate) async fn keep_before_delete<K: SnapshotCopy>(
    cloud: &Cloud,
    run: &mut Run,
) -> Result<Step> {
    if !run.instance.snapshot_on_delete || run.progress["copy"]["made"] == true {
        return Ok(Step::Done);
    }
    let (source, name) = (physical_id(&run.instance)?, generated_name(run, MAX_NAME_CHARS));
    let on = format!("the {} to be made", K::COLLECTION.one);
    if let Some(id) = run.progress["copy"]["id"].as_str() {
        let copy =
            K::COLLECTION.show(cloud, id).await?.ok_or_else(|| vanished(K::COLLECTION.one, id))?;
        if !K::is_ready(cloud, &source, &copy).await? {
            return Ok(wait(run, on));
        }
        run.progress["copy"]["made"] = true.into();
        return Ok(store(on));
    }
    let same_name = oldest_first(K::COLLECTION.having(cloud, "name", &name).await?, "created_at");
    // A copy from an earlier delete that failed lacks what has been written since.
    let Some(older) = run.progress["copy"].get("older").map(|it| Field::from(it).strings()) else {
        run.progress["copy"] = json!({"older": same_name});
        return Ok(store(on));
    };
    let id = match same_name.into_iter().find(|id| !older.contains(id)) {
        Some(id) => id,
        None => K::start(cloud, &source, &name).await?,
    };
    run.progress["copy"]["id"] = Value::String(id);
    Ok(wait(run, on))
}

/// The failure of a delete that would lose contents which its policy says to keep.
pub(crate) fn cannot_keep(what: &str, id: &str, status: &str) -> Failure {
    let message = format!(
        "deletion_policy is Snapshot, and no copy can be made of the {what} {id} in status \
         {status}; repair it or delete it by hand, and try again"
    );
    Failure::new("Error", message)
}

fn marked_name(run: &Run) -> String {
    format!("{}-{}", shorten_name(&run.instance.name, MAX_NAME_CHARS), run.marker)
}

//! The life of a copy of an object's contents: a part of a snapshot, or what a delete leaves.
//!
//! A part's marker is in its name. An image's properties would not do, since every later image of a
//! server that was restored from it inherits them.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_template::{Map, Value};

use super::text_set;
use crate::openstack::Cloud;
use crate::openstack::lookup::{Collection, oldest_first};
use crate::openstack::steps::{self, generated_name, physical_id, store, text, wait};
use crate::{
    Context, Failure, Instance, Part, Property, ResourceType, Run, Schema, Step, shorten_name,
};

/// The property with the id of the object that is copied. A stored name.
const SOURCE: &str = "source";
/// Leaves room for a marker, and for what Nova puts before the name, within 255.
const MAX_NAME_CHARS: usize = 150;

/// What sets one kind of copy apart.
#[async_trait]
pub(in crate::openstack) trait Keepsake: Send + Sync + 'static {
    /// The name of its internal type. A stored name.
    const NAME: &'static str;
    const COLLECTION: Collection;
    /// The key of its id in the `resource_data` of the resource that it is a copy of.
    const EXPORT_KEY: &'static str;

    /// Asks for a copy, and answers with its id.
    async fn start(cloud: &Cloud, source: &str, name: &str) -> Result<String, Failure>;

    /// Whether the copy is whole, and has let go of its source. A failure if it never will be.
    async fn is_ready(cloud: &Cloud, source: &str, id: &str) -> Result<bool, Failure>;

    /// One step of deleting the copy, in whatever state it is.
    async fn remove(cloud: &Cloud, id: &str, name: &str, run: &mut Run) -> Result<Step, Failure>;

    /// The part that keeps this resource's contents.
    fn part(instance: &Instance) -> Option<Part> {
        let source = (SOURCE.to_owned(), instance.physical_id.clone()?.into());
        Some(Part { type_name: Self::NAME, properties: Map::from_iter([source]) })
    }
}

/// A [`Keepsake`] as the type of a snapshot's part.
pub(in crate::openstack) struct Kept<K> {
    _kind: K,
    schema: Schema,
}

impl<K: Keepsake> Kept<K> {
    pub(in crate::openstack) fn of(_kind: K) -> Arc<dyn ResourceType> {
        let source = Property::string(SOURCE).about("The id of what it is a copy of.").required();
        let schema = Schema::new(K::NAME, "A part of a snapshot.").properties([source]).internal();
        Arc::new(Self { _kind, schema })
    }
}

#[async_trait]
impl<K: Keepsake> ResourceType for Kept<K> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(K::COLLECTION.service.catalog_type())
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        let cloud = cx.cloud().await?;
        let source = text(&run.instance.properties, SOURCE).unwrap_or_default();
        match &run.instance.physical_id {
            Some(id) if K::is_ready(&cloud, source, id).await? => return Ok(Step::Done),
            Some(_) => {}
            None => {
                run.instance.physical_id =
                    Some(match K::start(&cloud, source, &marked_name(run)).await {
                        Ok(id) => id,
                        Err(refusal) => steps::own_or(refusal, self.find(cx, run)).await?,
                    });
            }
        }
        Ok(wait(run, format!("the {} to be made", K::COLLECTION.one)))
    }

    async fn update(&self, _: &dyn Context, _: &mut Run) -> Result<Step, Failure> {
        Ok(Step::Replace)
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        K::remove(&*cx.cloud().await?, &physical_id(&run.instance)?, &marked_name(run), run).await
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        named::<K>(&*cx.cloud().await?, &marked_name(run)).await
    }

    fn export(&self, instance: &Instance) -> Map {
        let ids = instance.physical_id.iter();
        ids.map(|id| (K::EXPORT_KEY.to_owned(), id.as_str().into())).collect()
    }
}

/// One step of making the copy that `deletion_policy: Snapshot` asks for. It is done at once if the
/// policy is another, or the copy is made.
pub(in crate::openstack) async fn keep_before_delete<K: Keepsake>(
    cloud: &Cloud,
    run: &mut Run,
) -> Result<Step, Failure> {
    if !run.instance.snapshot_on_delete || run.progress["copy"]["made"] == true {
        return Ok(Step::Done);
    }
    let (source, name) = (physical_id(&run.instance)?, generated_name(run, MAX_NAME_CHARS));
    let on = format!("the {} to be made", K::COLLECTION.one);
    if let Some(id) = run.progress["copy"]["id"].as_str() {
        if !K::is_ready(cloud, &source, id).await? {
            return Ok(wait(run, on));
        }
        run.progress["copy"]["made"] = true.into();
        return Ok(store(on));
    }
    let namesakes = named::<K>(cloud, &name).await?;
    // A copy from an earlier delete that failed lacks what has been written since.
    let Some(older) = run.progress["copy"].get("older").map(text_set) else {
        run.progress["copy"] = json!({"older": namesakes});
        return Ok(store(on));
    };
    let id = match namesakes.into_iter().find(|id| !older.contains(id)) {
        Some(id) => id,
        None => K::start(cloud, &source, &name).await?,
    };
    run.progress["copy"]["id"] = Value::String(id);
    Ok(wait(run, on))
}

/// The failure of a delete that would lose contents which its policy says to keep.
pub(in crate::openstack) fn cannot_keep(what: &str, id: &str, status: &str) -> Failure {
    let message = format!(
        "deletion_policy is Snapshot, and no copy can be made of the {what} {id} in status \
         {status}; repair it or delete it by hand, and try again"
    );
    Failure::new("Error", message)
}

fn marked_name(run: &Run) -> String {
    format!("{}-{}", shorten_name(&run.instance.name, MAX_NAME_CHARS), run.marker)
}

async fn named<K: Keepsake>(cloud: &Cloud, name: &str) -> Result<Vec<String>, Failure> {
    Ok(oldest_first(K::COLLECTION.having(cloud, "name", name).await?, "created_at"))
}

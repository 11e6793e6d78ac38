//! An update that changes an object's name, and so its id.
//!
//! If its answer is lost, the stored state leads nowhere, and the object would be made again empty. So
//! the new name goes on record first, and an object that is not found is looked for under that.

use settle_resources::{Fields, Instance, Result};
use settle_template::Value;

use super::ResourceType;
use crate::session::Session;
use crate::state::{Object, RENAMING};

impl ResourceType {
    /// Notes the name that a planned state gives an object. True if that is not on record yet.
    pub(super) fn note_rename(&self, it: &mut Instance, now: &Value, planned: &Value) -> bool {
        let Some(name) = self.name_attribute(now).filter(|it| now[it] != planned[it]) else {
            return false;
        };
        let note = Value::from([name.into(), planned[name].clone()]);
        it.data.insert(RENAMING.into(), note.clone()) != Some(note)
    }
}

/// The object under the name that an update with no answer was to give it.
pub(super) async fn follow(
    session: &mut Session,
    it: &Instance,
    held: &Object,
) -> Result<Option<Object>> {
    let [Value::String(attribute), Value::String(new)] = it.data.field(RENAMING).list() else {
        return Ok(None);
    };
    let [id, old] =
        [&held.state["id"], &held.state[attribute]].map(|it| it.as_str().unwrap_or_default());
    // Another part of the id may be the same word.
    for (at, _) in id.rmatch_indices(old) {
        let mut renamed = held.clone();
        renamed.state["id"] = format!("{}{new}{}", &id[..at], &id[at + old.len()..]).into();
        renamed.state[attribute] = new.as_str().into();
        if let Some(found) = session.read(&renamed).await?.filter(|it| it.state[attribute] == *new)
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

//! Comparing new properties with an object, and not only with the text that it was made from.

use std::sync::Arc;

use settle_template::Map;

use crate::{Change, Instance};

/// A resource that exists, as [`compare`](super::Observe::compare) sees it. What that writes
/// here is stored if the resource is kept.
#[derive(Clone, Default)]
pub struct Existing {
    /// The resource, with the properties of its latest action.
    pub instance: Instance,
    /// Other properties that its object may have: those before an update that did not complete,
    /// and in a repair those that the cloud shows.
    pub former_properties: Vec<Arc<Map>>,
    /// Whether its latest action or check failed.
    pub failed: bool,
    /// Whether an action on it is still running. Only a preview meets that.
    pub is_busy: bool,
}

/// What a comparison has found out about an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// The properties alone decide what happens to it.
    Usable,
    /// An update in place would, or may, destroy data. The text says which and why, for the plan,
    /// as in "a new image erases its root disk".
    Erased(String),
    /// It does not exist, so a new one is made.
    Gone,
    /// It is broken and has never worked, so it is replaced.
    NeverWorked,
    /// Its new configuration leads to an object with its id, which may be another one. It takes that.
    Exchanged {
        /// What happens to that object.
        change: Change,
        /// Whether the template says that it is the same one. If not, this needs consent.
        is_asked: bool,
    },
    /// A plug-in has planned what happens to it, whatever the properties alone would say.
    Planned {
        /// What happens.
        change: Change,
        /// The properties that force a replacement.
        forcing: Vec<String>,
        /// Why it happens, if the template's changes do not show that.
        remark: Option<String>,
    },
}

impl Finding {
    /// A plan that needs no explanation.
    pub fn planned(change: Change) -> Self {
        Self::Planned { change, forcing: Vec::new(), remark: None }
    }

    /// A replacement that these properties force.
    pub fn replaced_for(forcing: Vec<String>) -> Self {
        Self::Planned { change: Change::Replace, forcing, remark: None }
    }
}

/// Another resource, most often of the same tree.
#[derive(Clone)]
pub struct Peer {
    /// The name of the type that carries it out.
    pub implementation: String,
    /// What is stored about it.
    pub instance: Instance,
    /// Whether the template still has it. False for all in a delete.
    pub stays: bool,
    /// Whether its object is left when it goes.
    pub is_retained: bool,
    /// Whether an action on it is running.
    pub is_busy: bool,
    /// Whether the running operation has made its object.
    pub is_new: bool,
    /// The name of its root, if it is in another tree.
    pub other_stack: Option<String>,
}

impl Peer {
    /// Its name for a message, with that of its stack if that is another.
    pub fn place(&self) -> String {
        let name = &self.instance.name;
        self.other_stack.as_ref().map_or_else(|| name.clone(), |it| format!("{name} of stack {it}"))
    }
}

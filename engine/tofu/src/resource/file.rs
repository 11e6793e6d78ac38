//! Objects that are files on this machine.
//!
//! A plug-in knows a file only by a path that may be relative, and by its contents. It writes over any
//! file, and takes one that has been edited for gone. So a file's physical id is its full path, and
//! Settle looks there itself.

use std::path::Path;

use settle_resources::{Context, Failure, Instance, Observed, Peer, Result, Run};
use settle_template::Value;

use super::existing::{Met, Prior};
use super::overlap::mend;
use super::{ResourceType, refresh};
use crate::address::has_word;
use crate::plugin::Kind;
use crate::session::{Session, Sharing};
use crate::state::{Object, STATE, Stored};

/// The attributes that may name the file which a type writes.
const PATHS: [&str; 2] = ["filename", "output_path"];
/// What the words begin with that say what goes into it.
const CONTENTS: [&str; 2] = ["content", "source"];
/// What stands for contents that the plug-in has not written.
const EDITED: &str = "(edited)";

/// The full path of a file, if there is one.
fn locate(path: &str) -> Option<String> {
    Path::new(path).canonicalize().ok().filter(|it| it.is_file())?.to_str().map(str::to_owned)
}

/// Whether a resource of any type has written this file.
pub(super) fn has_file(other: &Peer, file: &str) -> bool {
    other.instance.physical_id.as_deref() == Some(file) && other.instance.data.contains_key(STATE)
}

impl Kind {
    /// On a server, such an attribute names a file there, or one that is only read.
    fn path_attribute(&self) -> Option<&'static str> {
        let is_given = |name: &&str| {
            self.block.attribute(name).is_some_and(|it| it.is_required && !it.is_sensitive)
        };
        PATHS.into_iter().find(is_given).filter(|_| !self.plugin.has_server())
    }

    pub(super) fn writes_file(&self) -> bool {
        self.path_attribute().is_some()
    }

    /// The file that a state or a configuration leads to from the working folder.
    pub(super) fn file_at(&self, state: &Value) -> Option<String> {
        locate(state[self.path_attribute()?].as_str()?)
    }

    /// The file that a resource has written, if that is still in its place.
    fn recorded_file<'a>(&self, it: &'a Instance) -> Option<&'a str> {
        self.path_attribute()?;
        let path = it.physical_id.as_deref().map(Path::new)?;
        path.to_str().filter(|_| path.is_absolute() && path.is_file())
    }

    /// A resource's file. It may have moved along with the working folder.
    pub(super) fn file_of(&self, it: &Instance, state: &Value) -> Option<String> {
        self.recorded_file(it).map(str::to_owned).or_else(|| self.file_at(state))
    }

    /// A resource's object, in a form that leads to it from any working folder.
    pub(super) fn located(&self, it: &Instance, mut object: Object) -> Object {
        if let Some((attribute, file)) = self.path_attribute().zip(self.recorded_file(it)) {
            object.state[attribute] = file.into();
        }
        object
    }
}

/// Reads any object. If it is a file that has been edited, that shows as drift.
pub(super) async fn read(
    session: &mut Session,
    it: &Instance,
    held: &Object,
) -> Result<Option<Object>> {
    let kind = session.kind.clone();
    let Some(attribute) = kind.path_attribute().filter(|_| kind.recorded_file(it).is_some()) else {
        return session.read(held).await;
    };
    if let Some(mut now) = session.read(&kind.located(it, held.clone())).await? {
        now.state[attribute] = held.state[attribute].clone();
        return Ok(Some(now));
    }
    let mut now = held.clone();
    for it in kind.block.attributes.iter().filter(|it| it.is_settable) {
        if has_word(&it.name, &CONTENTS) && now.state[&it.name].is_string() {
            now.state[&it.name] = EDITED.into();
        }
    }
    Ok((now.state != held.state).then_some(now))
}

impl ResourceType {
    /// For a create whose path leads to this file.
    pub(super) async fn find_prior_file(
        &self,
        cx: &dyn Context,
        own: &Instance,
        file: String,
    ) -> Result<Prior> {
        let mut is_own = false;
        for other in [cx.peers(&file).await?, cx.staying_peers(&file).await?].concat() {
            if other.other_stack.is_some() {
                let why = format!("belongs to {}", other.place());
                return Err(exists_already(&file, &why));
            }
            is_own |= has_file(&other, &file) && !other.is_retained;
        }
        for other in cx.namesakes(own).await? {
            is_own = is_own || (!other.is_retained && self.has_led_to(cx, &other, &file).await?);
        }
        if !is_own && !Self::may_import(own) {
            let why = "this stack has not made it, or retains it";
            return Err(exists_already(&file, &Self::with_way_to_import(why, "write over it")));
        }
        let remark = (!is_own).then(|| Met::WRITES_OVER.into());
        Ok(Prior::Met(Met { file: Some(file), is_older: !is_own, remark, ..Met::default() }))
    }

    /// Whether an earlier record has written a file that its physical id does not name: its answer was
    /// lost, or the working folder has moved.
    async fn has_led_to(&self, cx: &dyn Context, other: &Peer, file: &str) -> Result<bool> {
        let it = &other.instance;
        if other.implementation != self.descriptor.name || it.physical_id.is_none() {
            return Ok(false);
        }
        let is_there = self.kind.file_of(it, &self.kind.config(&it.properties)?);
        Ok(is_there.as_deref() == Some(file)
            && (matches!(Stored::read(&it.data)?, Stored::Unanswered { .. })
                || refresh(&mut self.open(cx, &it.properties, Sharing::All).await?, it)
                    .await?
                    .is_some()))
    }

    /// Whether what a resource's file holds is from another resource of the tree, as it is in a rollback.
    pub(super) async fn is_written_over(&self, cx: &dyn Context, own: &Instance) -> Result<bool> {
        let Some(file) = self.kind.recorded_file(own) else { return Ok(false) };
        for other in [cx.namesakes(own).await?, cx.peers(file).await?].concat() {
            let kind = cx.provider(&other.implementation);
            if let Some(kind) =
                kind.filter(|_| other.instance.id != own.id && has_file(&other, file))
                && let Observed::Differs(drift) =
                    kind.extensions().observer.observe(cx, &other.instance).await?
                && drift.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Has the plug-in delete a file that a create would write over, since that would keep its mode.
    pub(super) async fn clear_file(
        &self,
        session: &mut Session,
        run: &Run,
        file: String,
    ) -> Result<()> {
        let there = Instance { physical_id: Some(file), ..Instance::default() };
        let state = self.kind.config(&run.instance.properties)?;
        let old = self.kind.located(&there, Object { state, private: Vec::new() });
        let plan = session.plan_delete(&old);
        mend(session, plan, run.time_left).await
    }
}

fn exists_already(file: &str, why: &str) -> Failure {
    Failure::new("AlreadyExists", format!("the file {file} exists already, and {why}"))
}

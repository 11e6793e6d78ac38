//! Objects that are files on this machine.
//!
//! A plug-in knows a file only by a path that may be relative, and by its contents. It writes over any
//! file, and takes one that has been edited for gone. So a file's physical id is its full path, and
//! Settle looks there itself.

use std::env::current_dir;
use std::path::{Path, absolute};

use settle_resources::{Claim, Context, Failure, Fields, Instance, Peer, Result, Run, is_unknown};
use settle_template::{Map, Value};

use super::ResourceType;
use super::existing::{Met, Prior};
use super::overlap::mend;
use crate::address::has_word;
use crate::plugin::Kind;
use crate::session::Session;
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

/// The folder from which a relative path has led to a file, if its full path shows that.
fn folder_of<'a>(file: &'a str, path: &str) -> Option<&'a Path> {
    let path = Path::new(path.trim_start_matches("./"));
    let file = Some(Path::new(file)).filter(|it| path.is_relative() && it.ends_with(path))?;
    file.ancestors().nth(path.components().count())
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
    let (mut now, mut has_contents) = (held.clone(), false);
    for it in kind.block.attributes.iter().filter(|it| it.is_settable) {
        if has_word(&it.name, &CONTENTS) && now.state[&it.name].is_string() {
            (now.state[&it.name], has_contents) = (EDITED.into(), true);
        }
    }
    Ok(has_contents.then_some(now))
}

impl ResourceType {
    /// The path that a resource has, or will have once it is made.
    pub(super) fn claim_on_file(&self, it: &Instance) -> Option<Claim> {
        let path = it.property(self.kind.path_attribute()?).value();
        let path = path.as_str().filter(|_| !is_unknown(path))?;
        if !it.data.is_empty() && !it.data.contains_key(STATE) {
            return None;
        }
        let file = self.kind.recorded_file(it).map(str::to_owned).or_else(|| locate(path));
        let file = file.or_else(|| Some(absolute(path).ok()?.to_str()?.to_owned()))?;
        Some(Claim::new(format!("the file {file}")).inseparable())
    }

    /// Refuses a replacement that would move a file only because the working folder is another.
    pub(super) fn require_same_folder(&self, old: &Instance, wanted: &Map) -> Result<()> {
        let Some((attribute, file)) = self.kind.path_attribute().zip(old.physical_id.as_deref())
        else {
            return Ok(());
        };
        let path = old.property(attribute).str();
        let would_move = match (self.kind.recorded_file(old), locate(path)) {
            (Some(_), here) => here.as_deref() != Some(file),
            // It has moved along with its folder.
            (None, Some(_)) => false,
            (None, None) => folder_of(file, path)
                .is_some_and(|it| it.is_dir() && current_dir().is_ok_and(|here| here != it)),
        };
        if !would_move || wanted.field(attribute).str() != path {
            return Ok(());
        }
        Err(Failure::unsupported(format!(
            "its file is {file}, and from this folder its {attribute} leads elsewhere. Run this in the \
             folder where it was made, or give it a full path"
        )))
    }

    /// For a create whose path leads to this file. A resource of the tree that gives it up has
    /// [deleted it](Self::claim_on_file) by then, but not in a preview.
    pub(super) async fn find_prior_file(
        &self,
        cx: &dyn Context,
        own: &Instance,
        file: String,
    ) -> Result<Prior> {
        let (mut is_own, mut is_held, mut is_retained) = (false, false, false);
        for old in cx.namesakes(own).await? {
            let it = &old.instance;
            let is_alike = old.implementation == self.descriptor.name;
            if has_file(&old, &file)
                || (is_alike
                    && self.kind.file_of(it, &self.kind.config(&it.properties)?).as_ref()
                        == Some(&file))
            {
                is_own |= matches!(Stored::read(&it.data)?, Stored::Unanswered { .. });
                is_held |= it.data.contains_key(STATE);
                is_retained |= old.is_retained;
            }
        }
        if let Some(other) = other_writer(cx, own, &file).await? {
            let failure = belongs_to(&file, &other);
            return if other.other_stack.is_some() {
                Err(failure)
            } else {
                Ok(Prior::Held(failure))
            };
        } else if !is_own && !Self::may_import(own) {
            let why = if is_held { "is the old one" } else { "this stack has not made it" };
            let failure = exists_already(&file, &Self::with_way_to_import(why, "write over it"));
            return if is_held { Ok(Prior::Held(failure)) } else { Err(failure) };
        }
        let remark = (!is_own && (is_retained || !is_held)).then(|| Met::WRITES_OVER.into());
        Ok(Prior::Met(Met { file: Some(file), is_older: !is_own, remark, ..Met::default() }))
    }

    /// Of two resources that write one file at once, the later one finds the other here.
    pub(super) async fn require_sole_writer(&self, cx: &dyn Context, own: &Instance) -> Result<()> {
        let Some(file) = self.kind.recorded_file(own) else { return Ok(()) };
        other_writer(cx, own, file).await?.map_or(Ok(()), |other| Err(belongs_to(file, &other)))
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

/// Another resource of the project that stays, and has this file.
async fn other_writer(cx: &dyn Context, own: &Instance, file: &str) -> Result<Option<Peer>> {
    let (all, namesakes) = (cx.staying_peers(file).await?, cx.namesakes(own).await?);
    // In a preview, the one that it replaces still stays.
    let is_own = |it: &Peer| {
        it.instance.id == own.id || namesakes.iter().any(|old| old.instance.id == it.instance.id)
    };
    Ok(all.into_iter().find(|it| !is_own(it) && has_file(it, file)))
}

fn belongs_to(file: &str, other: &Peer) -> Failure {
    exists_already(file, &format!("belongs to {}", other.place()))
}

fn exists_already(file: &str, why: &str) -> Failure {
    Failure::new("AlreadyExists", format!("the file {file} exists already, and {why}"))
}

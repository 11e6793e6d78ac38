//! What every operation is given, and what it answers.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use settle_openstack::Credentials;
use settle_schema::{Position, Requester, Stack, TraversalId, User};

use crate::text::MAX_NAME;
use crate::{Error, Result};

pub(crate) const DEFAULT_TIMEOUT_SECS: u64 = 60 * 60;
const MAX_REQUEST_ID: usize = 128;
const MAX_TAG: usize = 80;
const MAX_TAGS: usize = 100;
const MAX_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// Who asks.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The project to act in.
    pub project: String,
    /// Makes a repeat count once, and ties log lines together.
    pub id: String,
    /// The user who asks, if Keystone has confirmed one. The credentials are then that
    /// user's token, for which a trust is made, and the process's own never stand in for them.
    pub user: Option<User>,
    /// What the operator's policy says of that user and resource types.
    pub types: TypeRules,
    /// The cloud credentials to act with from now on.
    pub credentials: Option<Credentials>,
}

/// The resource types for which a policy has a rule, by how that comes out for one user.
#[derive(Clone, Debug, Default)]
pub struct TypeRules {
    /// These need no role besides, whatever their descriptors say.
    pub allowed: BTreeSet<String>,
    /// No stack of the tree may have these.
    pub denied: BTreeSet<String>,
}

/// Refuses the first of some types that is denied.
pub(crate) fn require_allowed<'a>(
    mut types: impl Iterator<Item = &'a String>,
    denied: &BTreeSet<String>,
) -> Result<()> {
    match types.find(|name| denied.contains(*name)) {
        Some(name) => Err(Error::Forbidden(format!("You are not authorized to use {name}."))),
        None => Ok(()),
    }
}

impl Request {
    pub(crate) fn requester(&self) -> Requester {
        Requester { request: self.id.clone(), user: self.user.clone() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(1..=MAX_NAME).contains(&self.project.chars().count()) {
            return Err(Error::Invalid(format!("A project has 1 to {MAX_NAME} characters.")));
        }
        let visible = self.id.bytes().all(|byte| byte.is_ascii_graphic());
        if !visible || !(1..=MAX_REQUEST_ID).contains(&self.id.len()) {
            let rule = format!("A request id has 1 to {MAX_REQUEST_ID} visible ASCII characters.");
            return Err(Error::Invalid(rule));
        }
        Ok(())
    }
}

/// How a stack's operations run. What is `None` has its default in a create, and stays in an update.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// How long each operation may take, rounded up to seconds. The default is an hour.
    pub timeout: Option<Duration>,
    /// Whether a failed create or update is rolled back. The default is not.
    pub rollback: Option<bool>,
    /// Labels by which lists can be filtered. The default is none. The empty tag may stand alone,
    /// for a REST client that wants it back.
    pub tags: Option<Vec<String>>,
    /// Whether this update compares the template with the cloud, and not only with the records.
    pub observe: bool,
    /// The resources that this update replaces whatever their properties are, each as the names
    /// that lead to it joined by `/`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replace: Vec<String>,
    /// The tokens, from a preview, of all that this update may destroy. `None` sets no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<Vec<String>>,
    /// Whether this update is refused while another operation runs, instead of superseding that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub if_idle: bool,
    /// The revision whose definition this update goes back to, in place of the one that it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
}

impl Policy {
    /// Nothing said.
    pub const DEFAULT: Self = Self {
        timeout: None,
        rollback: None,
        tags: None,
        observe: false,
        replace: Vec::new(),
        consent: None,
        if_idle: false,
        revision: None,
    };

    /// Whether it asks for nothing. Consent and `if_idle` only limit what an update does.
    pub fn is_empty(&self) -> bool {
        let Self { timeout, rollback, tags, observe, replace, revision, consent: _, if_idle: _ } =
            self;
        (timeout, rollback, tags, revision) == (&None, &None, &None, &None)
            && !observe
            && replace.is_empty()
    }

    /// The tags, each once.
    pub(crate) fn tags(&self) -> Result<Option<Vec<String>>> {
        let Some(given) = &self.tags else { return Ok(None) };
        let fit = |tag: &String| (1..=MAX_TAG).contains(&tag.chars().count()) && !tag.contains(',');
        if given.len() > MAX_TAGS || !(given.iter().all(fit) || *given == [""]) {
            return Err(Error::Invalid(format!(
                "A stack has at most {MAX_TAGS} tags, each of 1 to {MAX_TAG} characters and no comma."
            )));
        }
        let mut seen = HashSet::new();
        Ok(Some(given.iter().filter(|tag| seen.insert(*tag)).cloned().collect()))
    }

    pub(crate) fn timeout_secs(&self) -> Result<Option<u64>> {
        match self.timeout {
            Some(timeout) if timeout.is_zero() || timeout > MAX_TIMEOUT => {
                Err(Error::Invalid("A timeout is more than zero, and at most 366 days.".into()))
            }
            timeout => Ok(timeout.map(|t| t.as_secs() + u64::from(t.subsec_nanos() > 0))),
        }
    }
}

/// An operation that is committed, and will end.
#[derive(Clone, Debug)]
pub struct Accepted {
    /// The stack.
    pub stack: Stack,
    /// The operation.
    pub traversal: TraversalId,
    /// The position after which its events lie.
    pub after: Position,
}

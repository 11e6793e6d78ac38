//! The `hooks` and `restricted_actions` that the registry sets on a resource.

use super::Environment;
use super::registry::{RESOURCES, glob};
use crate::document::{Content, Node};
use crate::error::quoted;
use crate::{Error, ErrorKind, Value};

pub(super) const HOOKS: &str = "hooks";
pub(super) const RESTRICTED: &str = "restricted_actions";

const HOOK_NAMES: &[&str] =
    &["pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete"];
const ACTION_NAMES: &[&str] = &[RestrictedAction::Update.name(), RestrictedAction::Replace.name()];

/// What `restricted_actions` can forbid.
#[derive(Clone, Copy, Debug)]
pub enum RestrictedAction {
    /// An update in place.
    Update,
    /// A replacement.
    Replace,
}

impl RestrictedAction {
    /// Its name in an environment.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Update => "update",
            Self::Replace => "replace",
        }
    }
}

/// Checks the value of either key, which is one name or a list of them.
pub(super) fn read(key: &str, node: &Node) -> Result<Value, Error> {
    let (allowed, kind) = match key {
        HOOKS => (HOOK_NAMES, ErrorKind::InvalidBreakPointHook),
        _ => (ACTION_NAMES, ErrorKind::InvalidRestrictedAction),
    };
    let check = |node: &Node| {
        let name = node.to_text();
        if allowed.contains(&name.as_str()) {
            return Ok(());
        }
        let message = format!("{key} has {}; choose from {}", quoted(&name), allowed.join(", "));
        Err(Error::new(kind, message).at(node.position))
    };
    match &node.content {
        Content::List(items) => items.iter().try_for_each(|item| check(item))?,
        _ => check(node)?,
    }
    Ok(node.to_value())
}

impl Environment {
    /// The hooks at which a resource's actions pause, such as `pre-create`.
    pub fn hooks(&self, resource_name: &str) -> Vec<&'static str> {
        self.listed(resource_name, HOOKS, HOOK_NAMES)
    }

    /// Whether this must not be done to a resource.
    pub fn restricts(&self, resource_name: &str, action: RestrictedAction) -> bool {
        !self.listed(resource_name, RESTRICTED, &[action.name()]).is_empty()
    }

    fn listed(&self, resource: &str, key: &str, names: &[&'static str]) -> Vec<&'static str> {
        let levels = self.resource_registry.get(RESOURCES).and_then(Value::as_object);
        let given: Vec<_> = (levels.into_iter().flatten())
            .filter_map(|(pattern, level)| level.get(key).filter(|_| glob(pattern, resource)))
            .flat_map(|given| given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice))
            .collect();
        names.iter().copied().filter(|name| given.iter().any(|given| given == name)).collect()
    }
}

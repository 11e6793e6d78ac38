//! A stack's revisions, and how each differs from the one before.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use settle_schema::{Definition, Map, Revision, Stack, State};
use settle_template::{Marks, Redactor, Version, parse_document};

use super::mask::Hidden;
use crate::difference::differences;
use crate::transition::revisions;
use crate::{BoxResult, Difference, Engine, Error, Result, Retry};

/// A revision as it is shown.
#[derive(Clone, Debug)]
pub struct RevisionView {
    /// What is stored of it.
    pub revision: Revision,
    /// The state in which it has left the stack, or has it now.
    pub state: State,
    /// Whether a later operation took over before it had ended.
    pub is_superseded: bool,
    /// How its definition differs from that of the revision before. `None` if that is not kept.
    pub differences: Option<Vec<Difference>>,
}

/// A root stack, with what any of its revisions hides. That is masked in all of them, since a
/// parameter is often marked as hidden only after it has been used.
pub struct History<'a> {
    root: &'a Stack,
    hidden: Hidden,
    secrets: Redactor,
}

impl Engine {
    /// Opens the history of a root stack.
    pub fn history<'a>(&'a self, root: &'a Stack) -> BoxResult<'a, History<'a>> {
        Box::pin(async move {
            let (mut hidden, mut secrets) = (Hidden::default(), BTreeSet::new());
            let mut all = vec![root.clone()];
            for revision in revisions(root) {
                all.push(self.as_of(root, &revision).await?);
            }
            for stack in all {
                hidden =
                    hidden.and(Hidden::of(self.blueprint_of(&stack, Retry::Brief).await?.source()));
                secrets.extend(stack.definition.secrets.0);
            }
            Ok(History { root, hidden, secrets: Redactor::new(secrets) })
        })
    }

    /// The numbers of the revisions that a root stack keeps.
    pub fn revision_numbers(&self, root: &Stack) -> Result<Vec<u64>> {
        if root.parent.is_some() {
            let message = format!(
                "{} is a nested stack. Its root, {}, has the history.",
                root.name, root.root
            );
            return Err(Error::Precondition(message));
        }
        Ok(revisions(root).iter().map(|it| it.number).collect())
    }

    /// One of them.
    pub fn revision<'a>(
        &'a self,
        history: &'a History<'a>,
        number: u64,
    ) -> BoxResult<'a, RevisionView> {
        Box::pin(async move {
            let root = history.root;
            let mut revision = find(root, number)?;
            let new = self.as_of(root, &revision).await?;
            let old = match find(root, number.saturating_sub(1)) {
                Ok(before) => Some(self.as_of(root, &before).await?),
                Err(_) => None,
            };
            let differences = match &old {
                None if number > 1 => None,
                _ => Some(self.compare_definitions(history, old.as_ref(), &new).await?),
            };
            let is_superseded = revision.result.as_ref().is_some_and(State::is_in_progress);
            let mut state = revision.result.take().unwrap_or_else(|| root.state.clone());
            self.mask_status(root.id, &mut state.status).await?;
            // What a guest has sent may be in it, and its kind is not kept.
            revision.rollback_cause.take_if(|_| self.is_for_reader());
            Ok(RevisionView { revision, state, is_superseded, differences })
        })
    }

    /// A root's record, with the definition of one of its revisions.
    pub(crate) async fn as_of(&self, root: &Stack, revision: &Revision) -> Result<Stack> {
        let mut stack = root.clone();
        if let Some(definition) = self.archived(root, revision).await? {
            (stack.definition, stack.traversal.id) = (definition, revision.traversal);
        }
        Ok(stack)
    }

    /// A revision's definition, unless that is the root's own.
    pub(crate) async fn archived(
        &self,
        root: &Stack,
        revision: &Revision,
    ) -> Result<Option<Definition>> {
        let Some(key) = revision.definition else { return Ok(None) };
        let text = self.text_of(root.id, key, Retry::Brief).await?;
        serde_json::from_str(&text)
            .map_err(|_| Error::Internal(format!("the stored definition {key} is unreadable")))
    }

    async fn compare_definitions(
        &self,
        History { hidden, secrets, .. }: &History<'_>,
        old: Option<&Stack>,
        new: &Stack,
    ) -> Result<Vec<Difference>> {
        let same_files = old.is_some_and(|old| old.definition.files == new.definition.files);
        let new = self.parts(new, !same_files).await?;
        let old = match old {
            Some(old) => self.parts(old, !same_files).await?,
            None => Map::new(),
        };
        // The text of a file that is no template is not shown.
        let is_secret = |part: &String| {
            let name = part.rsplit_once(": ").map_or(&**part, |(_, name)| name);
            let sections = ["parameters.", "parameter_defaults.", "default of "];
            part.starts_with("file ")
                || sections
                    .iter()
                    .filter_map(|it| name.strip_prefix(it))
                    .any(|it| hidden.contains(it))
        };
        let parts = old.keys().chain(new.keys());
        let marks = Marks::of(parts.filter(|it| is_secret(it)).map(|it| (it, Marks::Whole)));
        let mut found = differences(&old, &new, &marks);
        for side in found.iter_mut().flat_map(|it| it.old.iter_mut().chain(&mut it.new)) {
            secrets.mask(side);
            self.for_reader().mask_urls_in(side);
        }
        Ok(found)
    }

    /// The parts of a definition by name, such as `resources.web`.
    async fn parts(&self, stack: &Stack, with_files: bool) -> Result<Map> {
        let stored = self.stored_spec(stack).await?;
        crate::definition::blocking(move || {
            let mut values = Map::new();
            let environment = &stored.environment;
            let given = environment.parameters.iter().chain(&stored.parameters);
            values.extend(given.map(|(name, it)| (format!("parameters.{name}"), it.clone())));
            let sections = [
                ("parameter_defaults", &environment.parameter_defaults),
                ("resource_registry", environment.resource_registry()),
            ];
            for (section, entries) in sections {
                values.extend(
                    entries.iter().map(|(name, it)| (format!("{section}.{name}"), it.clone())),
                );
            }
            add_template(&mut values, "", parse_document("", &stored.template.text)?);
            for (name, text) in BTreeMap::from_iter(stored.files.iter().filter(|_| with_files)) {
                let is_template =
                    |it: &Value| Version::ALL.iter().any(|v| it.get(v.section()).is_some());
                match parse_document(name, text).ok().filter(is_template) {
                    Some(template) => add_template(&mut values, &format!("{name}: "), template),
                    None => drop(values.insert(format!("file {name}"), text.as_ref().into())),
                }
            }
            Ok(values)
        })
        .await
    }
}

/// The revision with this number.
pub(crate) fn find(root: &Stack, number: u64) -> Result<Revision> {
    let all = revisions(root);
    let [first, last] = [all.first(), all.last()].map(|it| it.map_or(0, |it| it.number));
    all.into_iter().find(|it| it.number == number).ok_or_else(|| {
        Error::NotFound(format!(
            "Stack {} has no revision {number}. It keeps {first} to {last}.",
            root.name
        ))
    })
}

/// Adds each entry of a template's sections. A parameter's default is a part of its own.
fn add_template(values: &mut Map, prefix: &str, template: Value) {
    let Value::Object(sections) = template else { return };
    for (section, content) in sections {
        let Value::Object(entries) = content else {
            values.insert(format!("{prefix}{section}"), content);
            continue;
        };
        for (name, mut entry) in entries {
            if !section.eq_ignore_ascii_case("parameters") {
                values.insert(format!("{prefix}{section}.{name}"), entry);
                continue;
            }
            let mut take = |key| entry.as_object_mut().and_then(|it| it.shift_remove(key));
            let default = take("default").or(take("Default"));
            values.insert(format!("{prefix}declaration of {name}"), entry);
            values.extend(default.map(|it| (format!("{prefix}default of {name}"), it)));
        }
    }
}

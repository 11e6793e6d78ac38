//! Taking an object that exists under management, for `import_id`.
//!
//! The object gets a record first, as in an adoption, and is then converged like any other. Until an
//! operation completes the root lists it, and it is retained: a failure costs nobody an object that
//! was theirs before.

use std::sync::Arc;

use settle_resources::{Change, Exported, Failure, Finding, Observed, has_unknown};
use settle_schema::{
    Action, Contents, EntryKind, EntryQuery, Map, Object, Resource, ResourceId, State, Status,
    TraversalId,
};

use super::StackContext;
use super::owners::belongs_to;
use crate::plan::{self, Node, Target};
use crate::tree::subjects;
use crate::{BoxResult, Result, instance};

impl StackContext {
    /// The record with which a name would import its object, unless it has nothing to import. Its
    /// former properties are those that the cloud shows. `index` names the operation or the preview.
    pub fn to_import<'a>(
        &'a self,
        (name, named): (&'a str, &'a [Arc<Resource>]),
        target: &'a Target<'a>,
        index: TraversalId,
    ) -> BoxResult<'a, Option<Resource>, Failure> {
        Box::pin(async move {
            let Some(id) = &target.options.import_id else { return Ok(None) };
            let existing = plan::existing(named);
            let is_it = |it: &&Arc<Resource>| it.object.physical_id.as_ref() == Some(id);
            if let Some(old) = existing.filter(|it| it.options.external_id.is_none()) {
                // After that it may be replaced like any other.
                let is_done = old.options.import_id.as_ref() == Some(id) || is_it(&old);
                let is_unfinished = old.state.action == Action::Adopt && !old.is_made();
                if is_done && !is_unfinished {
                    return Ok(None);
                }
                if old.is_made() && self.observe(&mut Resource::clone(old)).await? {
                    return Err(refusal(
                        "the resource has another object. Import it under a new name",
                    ));
                }
            }
            let unbuilt = named.iter().find(|it| it.current && it.state.action == Action::Init);
            let reused = existing.filter(is_it).or(unbuilt);
            let record_id = reused.map_or_else(ResourceId::generate, |it| it.id);
            let record = self.examine(self.new_record(name, record_id, target), target).await?;
            self.refuse_owned(&record, self.with_same_id(&record, index).await?).await?;
            self.require_sole_import(&record).await?;
            let moves = existing.map(|it| it.moves.clone()).unwrap_or_default();
            Ok(Some(Resource { moves, ..record }))
        })
    }

    fn new_record(&self, name: &str, id: ResourceId, target: &Target<'_>) -> Resource {
        let node = Node::new(name, target.type_name, &target.implementation.descriptor().name);
        Resource {
            state: State { action: Action::Adopt, status: Status::Complete },
            properties: target.properties.clone(),
            options: target.options.clone(),
            requires: target.requires.clone(),
            object: Object { physical_id: target.options.import_id.clone(), ..Object::default() },
            ..plan::unbuilt(id, self.stack.root, self.stack.id, &node, self.stack.created_at)
        }
    }

    /// Asks the cloud, and refuses an object that could not be kept.
    async fn examine(
        &self,
        mut record: Resource,
        target: &Target<'_>,
    ) -> Result<Resource, Failure> {
        self.committed().await;
        let (kind, mut own) = (target.implementation, instance(&record));
        kind.extensions().adoption.import(&mut own, Exported::new(&Map::new(), &[]))?;
        // A plug-in cannot plan without a property, and has its own way to take one on trust.
        if kind.descriptor().plugin.is_none() {
            Arc::make_mut(&mut own.properties).retain(|_, value| !has_unknown(value));
        }
        let identified = kind.extensions().observer.identify(self, &own).await;
        let fixed = match identified
            .map_err(|it| Failure { message: refusal(&it.message).message, ..it })?
        {
            Observed::Gone => return Err(refusal("the cloud has no such object")),
            Observed::Differs(fixed) => fixed,
        };
        let unchangeable = |names: Vec<&str>| {
            let names = names.join(", ");
            refusal(&format!(
                "it would have to be replaced, since no update can give it the template's {names}"
            ))
        };
        if !fixed.is_empty() {
            return Err(unchangeable(fixed.keys().map(String::as_str).collect()));
        }
        (record.object.data, record.properties) = (own.data, own.properties.clone());
        let (mut named, mut known) = ([Arc::new(record)], Map::clone(&own.properties));
        let findings = self.compare(&mut named, kind, &mut known, true, &[]).await?;
        let [record] = named;
        match (findings.of(record.id), plan::change(&record, kind, &known)?) {
            (Finding::Gone | Finding::NeverWorked, _) => {
                return Err(refusal("it is broken or going"));
            }
            (Finding::Planned { forcing, .. }, _) if !forcing.is_empty() => {
                return Err(unchangeable(forcing.iter().map(String::as_str).collect()));
            }
            (Finding::Erased(what), _) => {
                return Err(refusal(&format!("to match the template it would lose data: {what}")));
            }
            (_, Change::Replace) => return Err(refusal("it would have to be replaced")),
            _ => {}
        }
        // What a preview does not know yet is taken on trust too.
        let mut record = Arc::unwrap_or_clone(record);
        let unknown = target.properties.iter().filter(|(name, _)| !known.contains_key(*name));
        for properties in record.former_properties.iter_mut().chain([&mut record.properties]) {
            Arc::make_mut(properties).extend(unknown.clone().map(|(k, v)| (k.clone(), v.clone())));
        }
        Ok(record)
    }

    /// Refuses an object that another resource imports too. Each asks once its own record is
    /// committed, so at least one of two finds the other.
    pub async fn require_sole_import(&self, record: &Resource) -> Result<(), Failure> {
        self.committed().await;
        let id = record.object.physical_id.as_deref().unwrap_or_default();
        let subject = subjects::imported(self.engine.store().keyring(), id);
        let query = EntryQuery::new(Some(&self.stack.project), EntryKind::Import).about(&subject);
        let entries = self.retry.run(|| self.engine.store().entries(&query)).await?;
        let holder = |contents| match contents {
            Contents::Resource(id) => Some(id),
            Contents::Own(_) => None,
        };
        self.refuse_owned(
            record,
            entries.into_iter().filter_map(|it| holder(it.contents)).collect(),
        )
        .await
    }

    async fn refuse_owned(
        &self,
        record: &Resource,
        others: Vec<ResourceId>,
    ) -> Result<(), Failure> {
        match self.owner(record, others, |_| true).await? {
            Some((path, root)) if root.id == record.root => {
                Err(refusal(&format!("{path} has that object. Use moved to give it another name")))
            }
            Some((path, root)) => Err(refusal(&belongs_to(&path, &root))),
            None => Ok(()),
        }
    }
}

fn refusal(why: &str) -> Failure {
    Failure::new("ImportRefused", format!("its import_id cannot be imported: {why}"))
}

//! What a preview finds outside its tree: an object to import, another stack's outputs, and what a
//! plug-in plans.

use std::sync::Arc;

use settle_resources::reference::{OUTPUTS, STACK, STACK_ID};
use settle_resources::{Blueprint, Failure, Fields, Instance};
use settle_schema::{Action, Map, Resource, ResourceId};
use settle_template::MASK;

use super::resource::Wanted;
use super::values::Kept;
use super::walk::Walk;
use super::{Effect, ResourcePreview};
use crate::instance;
use crate::plan::{self, Findings, Node};
use crate::sensitivity::{IMPORT_ID, Sensitivity};

impl Walk<'_> {
    /// Gives a name the record that its import would, and answers with the object's id as it may be shown.
    pub(super) async fn import(
        &self,
        blueprint: &Blueprint,
        wanted: &Wanted<'_>,
        named: &mut Vec<Arc<Resource>>,
    ) -> Result<Option<String>, Failure> {
        if wanted.options.import_id.is_none() || blueprint.is_undecided(wanted.name) {
            return Ok(None);
        }
        let mut target = wanted.target(Findings::default());
        target.options.sensitive = Some(wanted.secret.clone().into());
        let found = self.context().to_import((wanted.name, named), &target, self.settings.index);
        let Some(record) = found.await? else { return Ok(None) };
        named.retain(|it| it.id != record.id && it.state.action != Action::Init);
        named.iter_mut().for_each(|it| Arc::make_mut(it).current = false);
        named.push(record.into());
        let is_secret = wanted.secret.marks.part(IMPORT_ID).any();
        Ok(if is_secret { Some(MASK.to_owned()) } else { target.options.import_id })
    }

    /// Adds to a reference's properties what its worker would.
    pub(super) async fn read_reference(
        &self,
        properties: &mut Map,
        held: Option<&Arc<Resource>>,
    ) -> Result<Sensitivity, Failure> {
        if !properties.field(STACK).has_unknown() {
            return self.context().read_reference(properties, held.map(Arc::as_ref)).await;
        }
        let unknown = properties.field(STACK).value().clone();
        properties.extend([STACK_ID, OUTPUTS].map(|name| (name.to_owned(), unknown.clone())));
        Ok(Sensitivity::default())
    }

    /// The record that a reference would have, if the stack that it reads is known.
    pub(super) fn foreseen_reference(&self, wanted: &Wanted<'_>) -> Option<Resource> {
        let kind = wanted.planned.implementation.descriptor();
        let properties = wanted.properties.as_ref().filter(|_| kind.reads_stack)?;
        let record = self.foreseen_record(
            wanted,
            Instance {
                properties: properties.clone().into(),
                physical_id: properties.field(STACK_ID).text().map(str::to_owned),
                ..Instance::default()
            },
        );
        properties[OUTPUTS].is_object().then_some(record)
    }

    /// The record that a plug-in's resource would have. Parts of its attributes may be unknown.
    pub(super) async fn foreseen_of_plugin(
        &self,
        wanted: &Wanted<'_>,
        previewed: &mut ResourcePreview,
        kept: Option<&Kept>,
    ) -> Result<Option<Resource>, Failure> {
        let kind = &wanted.planned.implementation;
        let properties = wanted.properties.as_ref().filter(|_| kind.descriptor().plugin.is_some());
        let Some(properties) = properties.filter(|_| !previewed.uncertain) else { return Ok(None) };
        let kept = kept.map(|it| &it.resource);
        if previewed.effect == Effect::Unchanged {
            return Ok(kept.cloned());
        }
        // A new password does not change where a configuration leads.
        if wanted.is_read_later() && !(kept.is_some() && kind.descriptor().is_configuration()) {
            return Ok(None);
        }
        let (cx, held) = (self.context(), kept.map(instance));
        let observer = kind.extensions().observer;
        // What is there now may go with an object that it depends on.
        if held.is_none() && wanted.knows_options && !wanted.is_undermined {
            let own = Instance {
                name: wanted.name.to_owned(),
                properties: properties.clone().into(),
                update_policy: wanted.options.update_policy.clone(),
                ..Instance::default()
            };
            let remark = observer.foresee_create(cx, &own).await?;
            previewed.remarks.extend(remark.map(|it| self.redact(it)));
        }
        let foreseen = observer.foresee(cx, held.as_ref(), properties).await;
        Ok(foreseen?.map(|it| self.foreseen_record(wanted, it)))
    }

    fn foreseen_record(&self, wanted: &Wanted<'_>, own: Instance) -> Resource {
        let (stack, kind) = (self.context().record(), wanted.planned.implementation.descriptor());
        let node = Node::new(wanted.name, &wanted.planned.type_name, &kind.name);
        let mut record =
            plan::unbuilt(ResourceId::generate(), stack.root, stack.id, &node, stack.created_at);
        (record.state.action, record.properties) = (Action::Create, own.properties);
        (record.object.physical_id, record.object.data) = (own.physical_id, own.data);
        record.options.sensitive = Some(wanted.secret.clone().into());
        record
    }
}

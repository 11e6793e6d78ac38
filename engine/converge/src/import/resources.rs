//! From the rows of one stack's resources to records.
//!
//! A name may have several rows, after an update that did not end. Each is read with the template that
//! it was made from, so that it keeps its own type and its own policy for deletion.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use serde_json::json;
use settle_resources::guest::server::SETTINGS;
use settle_resources::{Exported, HeatRecord, Provider, TEMPLATE, shorten_name};
use settle_schema::{
    Action, Hook, Map, Resource, ResourceId, ResourceOptions, Stack, State, Status, Timestamp, heat,
};
use settle_template::{Answers, Evaluated};
use uuid::Uuid;

use super::software;
use super::stacks::{Conversion, Holder};
use super::state::{self, time};
use crate::definition::Compiled;
use crate::plan::{self, Node};
use crate::text::{MAX_NAME, path};
use crate::{Error, Result, instance};

/// A record, with the row and the definition that it was made from.
struct Converted<'a> {
    row: &'a heat::Resource,
    from: Arc<Compiled>,
    resource: Resource,
    is_backup: bool,
}

impl<'a> Conversion<'a> {
    pub(super) fn resources(
        &mut self,
        stack: &Stack,
        own: &'a heat::Stack,
        latest: Arc<Compiled>,
        holder: Option<Holder<'_>>,
    ) -> Result<()> {
        let owned = self.by_owner.get(&*own.id).cloned().unwrap_or_default();
        let parts =
            Vec::from_iter([own].into_iter().chain(owned.into_iter().filter(|it| it.backup)));
        let mut templates = HashMap::from([(own.raw_template_id, latest.clone())]);
        let (mut all, mut listed_at) = (Vec::new(), HashMap::new());
        for part in &parts {
            for row in self.resources_of.get(&*part.id).cloned().unwrap_or_default() {
                let is_gone = (&*row.action, &*row.status) == ("DELETE", "COMPLETE");
                if is_gone || (row.action == "INIT" && row.nova_instance.is_none()) {
                    listed_at.insert(&row.name, row.created_at);
                    continue;
                }
                let template = row.current_template_id.filter(|_| part.convergence);
                let from = match templates.entry(template.unwrap_or(part.raw_template_id)) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(new) => {
                        let compiled = self.compile(own, *new.key(), holder)?;
                        new.insert(compiled).clone()
                    }
                };
                let resource = self.resource(stack, row, &from)?;
                all.extend(resource.map(|resource| Converted {
                    row,
                    from,
                    resource,
                    is_backup: part.backup,
                }));
            }
        }
        choose_current(&mut all, &latest);
        link(&mut all, &latest, own.convergence);

        let children = parts.iter().flat_map(|it| self.by_owner.get(&*it.id)).flatten();
        let children = Vec::from_iter(children.copied().filter(|it| !it.backup));
        for Converted { from, resource, .. } in &mut all {
            if self.kind(resource)?.descriptor().holds_stack() {
                self.nest(stack, from, resource, &children)?;
            }
        }
        let mut records = Vec::from_iter(all.into_iter().map(|it| it.resource));
        for child in children {
            if !self.placed.contains(&*child.id) {
                records.push(self.hold_orphan(stack, &latest, child)?);
            }
        }
        let built = records.iter().filter(|it| it.current).map(|it| it.name.clone());
        let built: std::collections::HashSet<_> = built.collect();
        // A delete has removed those that have no row.
        let planned =
            latest.blueprint.resources().iter().filter(|_| stack.state.action != Action::Delete);
        for (number, (name, planned)) in (1..).zip(planned).filter(|(_, it)| !built.contains(it.0))
        {
            let node =
                Node::new(name, &planned.type_name, &planned.implementation.descriptor().name);
            let id = state::derived(stack.id.0, number);
            let since = listed_at.get(name).copied().flatten().unwrap_or(stack.created_at);
            records.push(plan::unbuilt(id, stack.root, stack.id, &node, since));
        }
        self.records.resources.extend(records);
        Ok(())
    }

    fn kind(&self, resource: &Resource) -> Result<Arc<dyn Provider>> {
        let kind = self.engine.catalog().get(&resource.implementation).cloned();
        kind.ok_or_else(|| Error::Internal(format!("there is no type {}", resource.implementation)))
    }

    /// `None` for a row that stands for nothing.
    fn resource(
        &mut self,
        stack: &Stack,
        row: &heat::Resource,
        from: &Compiled,
    ) -> Result<Option<Resource>> {
        let (name, blueprint) = (&row.name, &from.blueprint);
        let place = [path(stack), std::slice::from_ref(name)].concat().join("/");
        let refuse = |why: String| Error::Invalid(format!("{place}: {why}"));
        let Some(planned) = blueprint.resources().get(name) else {
            let lost = |id| refuse(format!("no template says what its object {id} is"));
            return row.nova_instance.as_ref().map_or(Ok(None), |id| Err(lost(id)));
        };
        let (kind, state) = (&planned.implementation, resource_state(row)?);
        let has_worked = state.action != Action::Create || state.failure().is_none();
        let properties = match blueprint.imported_properties(name, row.properties_data.clone()) {
            Ok(properties) => without_made_up(properties, name, from),
            // They may be why it has failed.
            Err(_) if !has_worked => row.properties_data.clone(),
            Err(error) => return Err(error.into()),
        };
        let deployment = row.nova_instance.as_ref().and_then(|id| self.heat.deployments.get(id));
        let deployment = deployment.filter(|_| kind.descriptor().secrets.is_deployment());
        let config = deployment.map(|it| &it.config_id).or(row.nova_instance.as_ref());
        let config =
            config.and_then(|id| self.heat.configs.get(id)).map(software::config).transpose()?;
        let deployment = deployment.map(software::deployment).transpose()?;

        // A deployment is known by the id of its record.
        let id = deployment.as_ref().map_or_else(|| record_id(row), |it| Ok(it.id.into()))?;
        let node = Node::new(name, &planned.type_name, &kind.descriptor().name);
        let mut resource = plan::unbuilt(id, stack.root, stack.id, &node, time(row.created_at));
        let physical_name = format!("{}-{name}-{}", stack.name, short_id(state::id(&row.uuid)?));
        resource.object.physical_id.clone_from(&row.nova_instance);
        (resource.properties, resource.options) = (properties.into(), options(row, from)?);
        resource.updated_at = time(row.updated_at.or(row.created_at));
        resource.remark = Some(row.status_reason.clone()).filter(|_| state.failure().is_none());
        if state.failure().is_some() && state.action == Action::Update {
            // Heat stores the new properties only after the update, so the object may have either.
            (resource.former_properties, resource.must_observe) =
                (vec![resource.properties.clone()], true);
        }
        resource.state = state;
        self.records.cached.insert(id, row.attributes.clone());

        if resource.options.external_id.is_none() {
            let (config, deployment) = (config.as_ref(), deployment.as_ref());
            let short_name = shorten_name(&physical_name, MAX_NAME);
            let record = Some(HeatRecord { physical_name: &short_name, config, deployment });
            let (metadata, mut instance) = (Some(&row.rsrc_metadata), instance(&resource));
            let exported =
                Exported { metadata, has_worked, record, ..Exported::new(&row.data, &[]) };
            match kind.extensions().adoption.import(&mut instance, exported) {
                Err(failure) if has_worked => return Err(refuse(failure.message)),
                _ => {}
            }
            self.import_guest(stack, row, kind.descriptor(), &mut instance);
            (resource.object.physical_id, resource.object.data) =
                (instance.physical_id, instance.data);
            resource.inbox = instance.inbox;
        }
        let is_unanswered =
            !has_worked && row.status == "IN_PROGRESS" && row.nova_instance.is_none();
        if is_unanswered && kind.descriptor().acts_outside() {
            self.records.remarks.push(format!(
                "{place}: Heat stopped before it had an id. If it had made an object, that has the \
                 name that the template gives, or else {physical_name}, and belongs to no stack"
            ));
        }
        let is_inert = self.engine.catalog().refusal(&planned.type_name).is_some()
            && !kind.descriptor().reads_properties();
        if is_inert {
            let remark = format!(
                "{place}: {} is retired, and stays as a record that does nothing",
                planned.type_name
            );
            self.records.remarks.push(remark);
        }
        Ok(Some(Resource { physical_name: Some(physical_name), ..resource }))
    }

    /// Converts the stack that a resource holds. Heat may have made it without storing its id.
    fn nest(
        &mut self,
        stack: &Stack,
        outer: &Compiled,
        resource: &mut Resource,
        children: &[&'a heat::Stack],
    ) -> Result<()> {
        let is_free = |it: &&heat::Stack| !self.placed.contains(&*it.id);
        let child = match &resource.object.physical_id {
            Some(id) => self.by_id.get(&**id).copied().filter(is_free),
            None if resource.current => children
                .iter()
                .rev()
                .copied()
                .filter(is_free)
                .find(|it| it.parent_resource_name == resource.name),
            None => None,
        };
        resource.object.physical_id = child.map(|it| it.id.clone());
        let Some(child) = child else {
            if resource.state.failure().is_none() {
                let action = resource.state.action;
                resource.state.status = state::failed(action, "Its nested stack is gone".into());
            }
            return Ok(());
        };
        resource.physical_name = Some(child.name.clone());
        let child = self.stack(child, Some(Holder { stack, outer, resource }))?;
        self.records.stacks.push(child);
        Ok(())
    }

    /// A record that holds a stack which no resource does, so that the next clean-up deletes it.
    fn hold_orphan(
        &mut self,
        stack: &Stack,
        outer: &Compiled,
        child: &'a heat::Stack,
    ) -> Result<Resource> {
        let name = &child.parent_resource_name;
        let id = state::derived(state::id(&child.id)?, u32::MAX);
        let node = Node::new(name, &child.name, TEMPLATE);
        let status =
            state::failed(Action::Create, "Heat has lost track of its nested stack".into());
        let mut resource = Resource {
            current: false,
            removed: !outer.blueprint.resources().contains_key(name),
            state: State { action: Action::Create, status },
            ..plan::unbuilt(id, stack.root, stack.id, &node, time(child.created_at))
        };
        resource.object.physical_id = Some(child.id.clone());
        self.nest(stack, outer, &mut resource, &[]).map(|()| resource)
    }
}

/// For a null, Heat stores the empty value of the property's type. An update would see that as a change.
fn without_made_up(mut stored: Map, name: &str, from: &Compiled) -> Map {
    if let Ok(Some(given)) = from.blueprint.preview_properties(name, &Answers::default()) {
        let is_given = |key: &str| given.get(key).is_some_and(|it| !it.is_null());
        let empty = [json!(""), json!({}), json!([])];
        stored.retain(|key, value| !empty.contains(value) || is_given(key));
    }
    stored
}

/// A failed check becomes a finding, which the next update looks into. Any other reason is a user's mark.
fn resource_state(row: &heat::Resource) -> Result<State> {
    let action = if row.action == "INIT" { "CREATE" } else { &row.action };
    let mut state = state::state(action, &row.status, &row.status_reason)?;
    if let (Action::Check, Status::Failed(failure)) = (state.action, &mut state.status)
        && row.status == "FAILED"
    {
        Resource::UNHEALTHY.clone_into(&mut failure.kind);
        if let Some((_, message)) =
            row.status_reason.split_once(&format!(": resources.{}: ", row.name))
        {
            (failure.path, failure.message) = (vec![row.name.clone()], message.to_owned());
        } else if row.status_reason.contains(": resources") {
            failure.path = vec![row.name.clone()];
        }
    }
    Ok(state)
}

/// Keys that need other resources are as Heat has evaluated them.
fn options(row: &heat::Resource, from: &Compiled) -> Result<ResourceOptions> {
    let (name, blueprint) = (&row.name, &from.blueprint);
    let keys = match blueprint.keys(name, &Answers::default())? {
        Evaluated::Value(keys) => keys,
        Evaluated::Needs(_) => {
            let is_own = |(key, _): &(String, _)| key != "deployments" && key != SETTINGS;
            let metadata = Map::from_iter(row.rsrc_metadata.clone().into_iter().filter(is_own));
            settle_resources::Keys { metadata, ..blueprint.keys_without_lookups(name)? }
        }
    };
    let hooks = blueprint.source().environment.hooks(name).into_iter().filter_map(Hook::named);
    Ok(plan::options(keys, hooks.collect()))
}

/// Leaves each name one current record: the one from the latest template, that nothing has replaced.
fn choose_current(all: &mut [Converted<'_>], latest: &Arc<Compiled>) {
    let mut best = HashMap::new();
    for it in all.iter().filter(|it| !it.is_backup) {
        let rank = (Arc::ptr_eq(&it.from, latest), it.row.replaced_by.is_none(), it.row.id);
        best.entry(&it.row.name).and_modify(|best| *best = rank.max(*best)).or_insert(rank);
    }
    for Converted { row, resource, .. } in all {
        resource.current = best.get(&row.name).is_some_and(|best| best.2 == row.id);
        resource.removed = !latest.blueprint.resources().contains_key(&row.name);
        // Before a replacement Heat takes ports and addresses from the old object.
        resource.must_observe |= !resource.current || row.replaced_by.is_some();
        resource.replaced_at = (!resource.current).then_some(resource.updated_at);
    }
}

/// Gives each record those that must outlive it. Before convergence, Heat stored no such edges.
fn link(all: &mut [Converted<'_>], latest: &Arc<Compiled>, has_edges: bool) {
    let by_number: HashMap<_, _> = all.iter().map(|it| (it.row.id, it.resource.id)).collect();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for it in all.iter() {
        by_name.entry(&it.row.name).or_default().push((it.resource.id, it.resource.current));
    }
    for Converted { row, from, resource, .. } in all {
        let names = from.blueprint.resources().get(&row.name).map_or(&[][..], |it| &it.depends_on);
        let names = names.iter().filter(|_| !has_edges || Arc::ptr_eq(from, latest));
        let named = names.filter_map(|name| by_name.get(name)).flatten();
        let named = named.filter(|(_, current)| *current || !has_edges).map(|(id, _)| *id);
        let stored = row.requires.iter().filter_map(|number| by_number.get(number).copied());
        resource.requires =
            Vec::from_iter(std::collections::BTreeSet::from_iter(named.chain(stored)));
    }
}

/// A UUIDv7, so that records sort by their age as ours do.
fn record_id(row: &heat::Resource) -> Result<ResourceId> {
    let (Timestamp(millis), own) = (time(row.created_at), state::id::<Uuid>(&row.uuid)?);
    let [.., a, b, c, d] = row.id.to_be_bytes();
    let [e, f, g, ..] = *own.as_bytes();
    let rest = [0, 0, 0, a, b, c, d, e, f, g];
    Ok(uuid::Builder::from_unix_timestamp_millis(millis.unsigned_abs(), &rest).into_uuid().into())
}

/// How Heat ends a name that it makes up: the time field of a row's UUID, in base32.
fn short_id(id: Uuid) -> String {
    let (low, middle, high, _) = id.as_fields();
    let bits = u64::from(high & 0xfff) << 48 | u64::from(middle) << 32 | u64::from(low);
    crate::text::base32((0..12).rev().map(|place| (bits >> (5 * place)) as usize))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_made_up_name_ends_as_heats_does() {
        assert_eq!(
            super::short_id("852ef2a8-f442-4497-b5a5-159e4ce37ac5".parse().unwrap()),
            "jf7uikcs54vi"
        );
    }
}

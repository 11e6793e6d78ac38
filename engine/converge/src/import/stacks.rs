//! From Heat's stacks to ours, from the root down.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use settle_resources::{Child, ChildTemplate, GENERATED, generated_from_heat};
use settle_schema::{
    Definition, Digest, FromHeat, Map, Parent, Resource, Stack, StackId, State, heat,
};
use settle_template::Partial;

use super::state::{self, time};
use super::{HeatSettings, Records};
use crate::definition::{Compiled, identity};
use crate::request::DEFAULT_TIMEOUT_SECS;
use crate::text::path;
use crate::transition::{self, NewStack, Start};
use crate::{Document, Engine, Error, Result, Site, Spec};

/// The request that the log and the events name.
const REQUEST: &str = "import-heat";

/// One tree on its way.
pub(super) struct Conversion<'a> {
    pub(super) engine: &'a Engine,
    pub(super) heat: &'a heat::Tree,
    pub(super) settings: &'a HeatSettings,
    pub(super) records: Records,
    /// Heat's stacks, by id and by owner, and their resources.
    pub(super) by_id: HashMap<&'a str, &'a heat::Stack>,
    pub(super) by_owner: HashMap<&'a str, Vec<&'a heat::Stack>>,
    pub(super) resources_of: HashMap<&'a str, Vec<&'a heat::Resource>>,
    /// The stacks that have found their place in the tree.
    pub(super) placed: HashSet<&'a str>,
    /// The signed URLs that its resources hold, by their access keys.
    pub(super) signed_urls: HashMap<String, String>,
    retired: Site,
    inert: BTreeSet<String>,
}

/// The resource that holds a nested stack, with its own stack and the definition that it was made from.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub(super) stack: &'a Stack,
    pub(super) outer: &'a Compiled,
    pub(super) resource: &'a Resource,
}

impl<'a> Conversion<'a> {
    pub(super) fn run(
        engine: &'a Engine,
        heat: &'a heat::Tree,
        settings: &'a HeatSettings,
        state: Digest,
    ) -> Result<Records> {
        let (records, by_owner, resources_of, placed, inert) = Default::default();
        let mut this = Self {
            engine,
            heat,
            settings,
            records,
            by_id: heat.stacks.iter().map(|it| (&*it.id, it)).collect(),
            by_owner,
            resources_of,
            placed,
            signed_urls: super::guests::signed_urls(heat),
            retired: Site::inert(engine.catalog().emptied()),
            inert,
        };
        for stack in &heat.stacks {
            this.by_owner
                .entry(stack.owner_id.as_deref().unwrap_or_default())
                .or_default()
                .push(stack);
        }
        for resource in &heat.resources {
            this.resources_of.entry(&resource.stack_id).or_default().push(resource);
        }
        let (row, _) = super::root_of(heat)?;
        let mut root = this.stack(row, None)?;
        if let Some(previous) = row.prev_raw_template_id.filter(|_| root.state.failure().is_some())
        {
            root.previous = Some(this.compile(row, previous, None)?.definition.clone());
        }
        this.snapshots(&mut root)?;
        let inert = Vec::from_iter(std::mem::take(&mut this.inert));
        root.from_heat = Some(Box::new(FromHeat { state, inert }));
        root.is_adopted = heat.events.iter().any(|it| it.resource_action == "ADOPT");
        this.records.stacks.push(root);
        this.events();
        Ok(this.records)
    }

    /// A stack's record. Those of all that is within it are added to the others.
    pub(super) fn stack(
        &mut self,
        row: &'a heat::Stack,
        holder: Option<Holder<'_>>,
    ) -> Result<Stack> {
        self.placed.insert(&row.id);
        let compiled = self.compile(row, row.raw_template_id, holder)?;
        let (id, minutes) = (state::id(&row.id)?, row.timeout);
        let new = match holder {
            Some(Holder { stack, resource, .. }) => {
                let path = [path(stack), std::slice::from_ref(&resource.name)].concat();
                NewStack::below(stack, id, &row.name, path)
            }
            None => NewStack {
                id,
                parent: None::<Parent>,
                project: &row.tenant,
                name: &row.name,
                owner: row.username.as_deref(),
                tags: &row.tags,
                timeout_secs: if minutes == 0 {
                    DEFAULT_TIMEOUT_SECS
                } else {
                    minutes.saturating_mul(60)
                },
                rollback_on_failure: !row.disable_rollback,
            },
        };
        let root = holder.map_or(id, |it| it.stack.root);
        let state = state::state(&row.action, &row.status, &row.status_reason)?;
        let stack = record(new, root, compiled.definition.clone(), state, row.created_at);
        let stack = Stack { updated_at: row.updated_at, ..stack };
        self.resources(&stack, row, compiled, holder)?;
        Ok(stack)
    }

    /// One of the templates that a stack has or has had.
    pub(super) fn compile(
        &mut self,
        row: &heat::Stack,
        template: i64,
        holder: Option<Holder<'_>>,
    ) -> Result<Arc<Compiled>> {
        let stored = self.heat.templates.get(&template);
        let stored =
            stored.ok_or_else(|| Error::Invalid(format!("{} has lost a template", row.name)))?;
        let identity = identity(state::id(&row.id)?, &row.name, &row.tenant);
        let Some(Holder { stack, outer, resource }) = holder else {
            return self.compile_own(stored, "template", None, &identity, None);
        };
        let (file, parameters) = template_of(outer, resource);
        let members = file.is_none().then(|| generated_from_heat(&stored.template));
        let files = outer.blueprint.source().library.files();
        let is_as_its_holder_says = template == row.raw_template_id
            && row.status == "COMPLETE"
            && resource.state.failure().is_none()
            && file.as_ref().is_none_or(|key| files.contains_key(key));
        if !is_as_its_holder_says {
            let name = file.unwrap_or_else(|| format!("{GENERATED}{}>", resource.name));
            let outer = Some((&outer.definition, resource));
            return self.compile_own(stored, &name, members, &identity, outer);
        }
        let template =
            members.map_or(ChildTemplate::File(file.unwrap_or_default()), ChildTemplate::Generated);
        let child = (Child { template, parameters, timeout: None }, stack.timeout_secs);
        Ok(self.keep(self.engine.compile_imported_child(outer, resource, child, &identity)?))
    }

    /// A stack from what Heat has stored for it alone.
    pub(super) fn compile_own(
        &mut self,
        stored: &heat::Template,
        name: &str,
        text: Option<String>,
        identity: &settle_template::Identity,
        outer: Option<(&Definition, &Resource)>,
    ) -> Result<Arc<Compiled>> {
        let text = text.unwrap_or_else(|| format!("{:#}", stored.template));
        let spec = Spec::from_heat(stored, Document { name: name.to_owned(), text });
        let spec = self.settings.site.beneath(&spec);
        self.inert.extend(self.retired.used_by(&spec));
        let spec = self.retired.beneath(&spec).into_owned();
        Ok(self.keep(self.engine.compile_imported(spec, identity, outer)?))
    }

    fn keep(&mut self, mut compiled: Compiled) -> Arc<Compiled> {
        self.records.contents.extend(compiled.contents.drain(..));
        Arc::new(compiled)
    }
}

/// The file and the parameters of a resource's nested stack. A group's has neither.
fn template_of(outer: &Compiled, holder: &Resource) -> (Option<String>, Map) {
    let properties = Map::clone(&holder.properties);
    let Some(planned) = outer.blueprint.resources().get(&holder.name) else {
        return (Some(holder.type_name.clone()), Map::new());
    };
    if planned.template.is_some() {
        return (planned.template.clone(), properties);
    }
    let nesting = planned.implementation.extensions().nesting;
    let Some(named) = nesting.named_template(&Partial::Known(properties.into())) else {
        return (None, Map::new());
    };
    let parameters = named.parameters.into_known().and_then(|it| it.as_object().cloned());
    (Some(named.key), parameters.unwrap_or_default())
}

/// A stack at rest.
pub(super) fn record(
    new: NewStack<'_>,
    root: StackId,
    definition: Definition,
    state: State,
    created_at: Option<settle_schema::Timestamp>,
) -> Stack {
    let start = Start { id: state::derived(new.id.0, 0), ..Start::bare() };
    let traversal = transition::traversal(&start, REQUEST, time(created_at));
    Stack { state, ..new.into_record(root, definition, traversal, time(created_at)) }
}

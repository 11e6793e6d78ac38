//! Going through one stack, dependencies first, as a traversal would.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use settle_openstack::Cloud;
use settle_resources::{Blueprint, Names};
use settle_schema::{Action, Map, Replacement, Resource, Stack, TraversalId, TraversalMode, Work};
use settle_template::MASK;

use super::hand_over::Survey;
use super::moves::{Existing, Moves, bound_for};
use super::resource::{Wanted, refusal};
use super::values::{Foreseen, Known};
use super::{Effect, ResourcePreview};
use crate::difference::{all_shown, masked};
use crate::memory::{Level, reserve};
use crate::plan::{self, Destruction};
use crate::sensitivity::{Evaluation, Sensitivity};
use crate::{BoxResult, Difference, Engine, Error, Result, Retry, StackContext, instance};

/// What is the same for all stacks of a preview.
pub(super) struct Settings<'a> {
    pub(super) engine: &'a Engine,
    pub(super) project: &'a str,
    /// The login that the operation would use, if it needs a cloud.
    pub(super) login: Option<Arc<Cloud>>,
    /// How long the operation may take.
    pub(super) timeout: Duration,
    /// Whether it asks the cloud what each object is like.
    pub(super) observe: bool,
    pub(super) replace: Vec<Replacement>,
    /// The root's context. It stands in for that of a stack that has yet to be made.
    pub(super) root: StackContext,
    /// Names this preview's reading of the project.
    pub(super) index: TraversalId,
    pub(super) moves: Moves,
    /// `None` for a create.
    pub(super) survey: Option<Survey>,
    /// The objects that resources of the tree would stand for.
    pub(super) external_ids: &'a BTreeSet<String>,
}

pub(super) struct Walk<'a> {
    pub(super) settings: &'a Settings<'a>,
    /// `None` for a stack that is being deleted.
    blueprint: Option<Arc<Blueprint>>,
    /// `None` for a stack that has yet to be made.
    pub(super) stack: Option<StackContext>,
    /// What is secret in all that its parent would give the stack.
    pub(super) inherited: Arc<Sensitivity>,
    /// The same for the stack that it is about to go down into.
    handed: Arc<Sensitivity>,
    pub(super) depth: usize,
    /// The names that lead to the stack, or to the one that it is about to go down into, each with a `/`.
    pub(super) path: String,
    /// The records that have been moved to that stack.
    pub(super) arriving: Arc<[Arc<Resource>]>,
    /// Whether that stack is within a protected resource.
    protect: bool,
    /// Whether a resource that holds that stack is [undermined](ResourcePreview::undermines).
    is_undermined: bool,
    /// `Abandoning` within a nested stack that is retained.
    mode: TraversalMode,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) resources: Vec<ResourcePreview>,
    /// For a root, the outputs that would change.
    pub(super) outputs: Vec<Difference>,
    /// In an update that moves resources, a nested stack's outputs that can be told.
    pub(super) foreseen: Foreseen,
    /// Whether the stack's outputs would stay as they are.
    pub(super) quiet: bool,
    /// For a group that changes in batches, the names of the members in each.
    pub(super) batches: Vec<Vec<String>>,
}

impl<'a> Walk<'a> {
    pub(super) fn root(
        settings: &'a Settings<'a>,
        blueprint: Arc<Blueprint>,
        stack: Option<Stack>,
    ) -> Self {
        let (inherited, handed, mode, depth, path, arriving, protect) = Default::default();
        let top = Self {
            settings,
            blueprint: None,
            stack: None,
            inherited,
            handed,
            mode,
            depth,
            path,
            arriving,
            protect,
            is_undermined: false,
        };
        Self { depth: 0, ..top.below(Some(blueprint), stack) }
    }

    pub(super) fn below(&self, blueprint: Option<Arc<Blueprint>>, stack: Option<Stack>) -> Self {
        let (inherited, handed) = (self.handed.clone(), Arc::default());
        let stack = stack.map(|stack| {
            let mut context = StackContext::new(self.settings.engine, stack.into(), Retry::Brief);
            context.login.clone_from(&self.settings.login);
            context.preview_source = blueprint.as_ref().map(|blueprint| blueprint.source().clone());
            context
        });
        let (path, arriving) = (self.path.clone(), self.arriving.clone());
        Self { blueprint, stack, inherited, handed, depth: self.depth + 1, path, arriving, ..*self }
    }

    /// The stack's context, or the root's if the stack has yet to be made.
    pub(super) fn context(&self) -> &StackContext {
        self.stack.as_ref().unwrap_or(&self.settings.root)
    }

    /// The same walk, about to go down into the stack of a resource, with the records that move there.
    pub(super) fn at_holder(
        &self,
        outer: &Blueprint,
        holder: &Wanted<'_>,
        arriving: &[Arc<Resource>],
    ) -> Self {
        let flow = &holder.planned.implementation.descriptor().secrets;
        Self {
            blueprint: self.blueprint.clone(),
            stack: self.stack.as_ref().map(StackContext::share),
            inherited: self.inherited.clone(),
            handed: Arc::new(self.inherited.below(outer, &holder.secret, flow)),
            path: self.path_to(holder.name) + "/",
            arriving: arriving.into(),
            protect: holder.options.protect,
            is_undermined: holder.is_undermined,
            ..*self
        }
    }

    pub(super) fn run(self) -> BoxResult<'a, Outcome> {
        async move { self.go().await.map_err(|error| masked(error, |text| self.redact(text))) }
            .boxed()
    }

    /// Masks the secrets of the stack, as it is and as it would be, in a message.
    pub(super) fn redact(&self, message: String) -> String {
        let new = Vec::from_iter(self.blueprint.iter().flat_map(|it| it.parameters().secrets()));
        self.context().redact_with(message, &new)
    }

    /// What is secret in a resource that is on record.
    pub(super) async fn sensitivity(&self, resource: &Resource) -> Result<Sensitivity> {
        self.context().sensitivity(resource).await
    }

    async fn go(&self) -> Result<Outcome> {
        let level = Level::now();
        let mut existing = Existing::new();
        if let Some(stack) = &self.stack {
            for resource in self.records_of(stack.record().id).await? {
                existing.entry(resource.name.clone()).or_default().push(resource);
            }
        }
        let standing = existing.values().flatten().filter(|it| it.current);
        let standing = HashSet::<_>::from_iter(standing.map(|it| it.id));
        let mut outcome = match &self.blueprint {
            Some(blueprint) => self.converge(blueprint, &mut existing).await?,
            None => Outcome::default(),
        };
        let mut removed: Vec<_> = existing.into_values().flatten().collect();
        removed.retain(|resource| resource.state.action != Action::Init);
        removed.sort_by_key(|resource| resource.id);
        let open = outcome.resources.iter().filter(|it| it.uncertain).map(|it| it.name.clone());
        let open = BTreeSet::from_iter(open);
        let blueprint = self.blueprint.as_ref().filter(|_| !removed.is_empty());
        let safeguards = blueprint.map(|it| it.safeguards()).unwrap_or_default();
        let records = outcome.resources.iter().filter_map(|it| it.existing.as_ref());
        let protected = HashSet::<_>::from_iter(
            records.filter(|it| it.is_protected()).map(|it| it.name.clone()),
        );
        for mut resource in removed {
            outcome.quiet &= !resource.current;
            // A key that is added after half a replacement is meant for the old object too.
            let is_left_over = !resource.current && plan::is_intact(&resource);
            let safeguard = safeguards.get(&resource.name).filter(|_| is_left_over);
            if let Some(it) = safeguard {
                let policy = plan::policy_under(&resource, plan::deletion(it.deletion_policy));
                Arc::make_mut(&mut resource).options.deletion = policy;
            }
            let gets_protected = is_left_over
                && (self.protect || safeguard.is_some_and(|it| it.protect))
                && !protected.contains(&resource.name)
                && !resource.retains_object();
            let own = self.sensitivity(&resource).await?;
            let mut previewed = ResourcePreview {
                effect: Effect::Deleted,
                // Its name may turn out to want it back.
                uncertain: open.contains(&resource.name),
                is_protected: resource.is_protected() || gets_protected,
                reason: (!resource.current).then(|| match standing.contains(&resource.id) {
                    true => "another object takes its name",
                    false => "an earlier operation has left it",
                }),
                properties: all_shown(Map::clone(&resource.properties), &own.held(&resource)),
                nested: self.nested_deletions(&resource, true).await?,
                old_names: self.names_of(&resource),
                existing: Some(as_shown(self.settings.engine.catalog(), &resource, &own)),
                ..self.untouched(&resource.name, &resource.type_name, &resource.implementation)
            };
            self.announce_deletion(&mut previewed, &resource).await?;
            if previewed.destroys && self.blueprint.is_some() {
                previewed.remarks =
                    self.make_way_for_delete(&resource).await.map_err(refusal(&resource.name))?;
            }
            if is_left_over {
                previewed.name_old_object();
            }
            reserve(previewed.own_footprint()).await?;
            outcome.resources.push(previewed);
        }
        if self.depth > 0 {
            level.keep_only(outcome.resources.iter().map(ResourcePreview::footprint).sum());
        }
        Ok(outcome)
    }

    async fn converge(
        &self,
        blueprint: &Arc<Blueprint>,
        existing: &mut Existing,
    ) -> Result<Outcome> {
        self.make_moves(blueprint, existing).await?;
        let planned = blueprint.resources();
        let removed = self.removed(blueprint, existing);
        let (mut known, mut seen) = (Known::default(), vec![None; planned.len()]);
        for at in plan::Graph::from(&**blueprint).order() {
            let Some((name, planned)) = planned.get_index(at) else { continue };
            let evaluation = &mut Evaluation::new(&self.inherited);
            self.answer(&known, evaluation, |it| blueprint.properties(name, it)).await?;
            let mut properties = blueprint.preview_properties(name, &evaluation.answers)?;
            let keys = self.answer(&known, evaluation, |it| blueprint.keys(name, it)).await?;
            let mut secret =
                evaluation.of_resource(blueprint, name, properties.as_ref().unwrap_or(&Map::new()));
            let knows_options = keys.is_some();
            let keys = match keys {
                Some(keys) => keys,
                None => blueprint.keys_without_lookups(name)?,
            };
            let mut options = plan::options(keys, Vec::new());
            options.protect |= self.protect;
            if let Some(properties) = &mut properties
                && planned.implementation.descriptor().reads_stack
            {
                let held = existing.get(name).and_then(|named| plan::existing(named));
                let read = self.read_reference(properties, held).await.map_err(refusal(name))?;
                secret = secret.and(read);
            }
            let waits = planned.depends_on.iter().any(|it| !known.ready.contains(it.as_str()));
            let is_undermined = self.is_undermined
                || planned.depends_on.iter().any(|it| known.undermining.contains(it.as_str()));
            let mut wanted = Wanted {
                name,
                planned,
                properties,
                options,
                knows_options,
                secret,
                waits,
                is_undermined,
            };
            known.records.extend(self.foreseen_reference(&wanted).map(|it| (name.as_str(), it)));
            let old_name =
                self.take_over(&wanted, &removed, existing).await.map_err(refusal(name))?;
            let arriving = bound_for(name, existing);
            let named = existing.entry(name.clone()).or_default();
            let import_id = self.import(blueprint, &wanted, named).await.map_err(refusal(name))?;
            let moved_from = plan::existing(named).and_then(|it| self.settings.moves.origin(it.id));
            let (mut previewed, keeps, foreseen) =
                self.resource(blueprint, &mut wanted, named, &arriving).await?;
            let record = self.foreseen_of_plugin(&wanted, &mut previewed, keeps.as_ref()).await;
            known.records.extend(record.map_err(refusal(name))?.map(|it| (name.as_str(), it)));
            let kind = planned.implementation.descriptor();
            let is_ready = match &kind.plugin {
                Some(_) if !kind.acts_outside() => !waits,
                Some(_) => previewed.effect == Effect::Unchanged,
                None => keeps.as_ref().is_some_and(|it| it.quiet),
            };
            known.undermining.extend(previewed.undermines.then_some(name.as_str()));
            known.ready.extend(is_ready.then_some(name.as_str()));
            let mut previewed = ResourcePreview { import_id, moved_from, ..previewed };
            if previewed.effect == Effect::Unchanged
                && (old_name.is_some()
                    || previewed.import_id.is_some()
                    || previewed.moved_from.is_some())
            {
                previewed.effect = Effect::Updated;
            }
            known.foreseen.extend((!foreseen.is_empty()).then_some((name.as_str(), foreseen)));
            if let Some(old_name) = old_name {
                previewed.remarks.insert(0, format!("it takes over the object of {old_name}"));
            }
            let reused = keeps.as_ref().map(|kept| kept.resource.id);
            named.retain(|other| !other.current && Some(other.id) != reused);
            known.kept.extend(keeps.map(|keeps| (name.as_str(), keeps)));
            reserve(previewed.own_footprint()).await?;
            seen[at] = Some(previewed);
            tokio::task::consume_budget().await;
        }
        let mut resources: Vec<ResourcePreview> = seen.into_iter().flatten().collect();
        for (name, dependent) in planned {
            for at in dependent.depends_on.iter().filter_map(|n| planned.get_index_of(n)) {
                resources[at].required_by.push(name.clone());
            }
        }
        let quiet = known.kept.len() == planned.len() && known.kept.values().all(|kept| kept.quiet);
        let mut outcome = Outcome { resources, quiet, ..Outcome::default() };
        if self.depth == 0 {
            outcome.outputs = self.outputs(blueprint, &known).await?;
        } else if self.settings.moves.count() > 0
            || !self.arriving.is_empty()
            || !known.foreseen.is_empty()
            || planned.values().any(|it| it.implementation.descriptor().plugin.is_some())
        {
            outcome.foreseen = self.foresee(blueprint, &known).await;
        }
        Ok(outcome)
    }

    /// The resources that would go with a resource's nested stack. A policy to retain it spares them
    /// only if it `goes` itself.
    pub(super) async fn nested_deletions(
        &self,
        resource: &Resource,
        goes: bool,
    ) -> Result<Vec<ResourcePreview>> {
        let Some(stack) = self.stack_of(resource).await? else { return Ok(Vec::new()) };
        let is_retained = goes && plan::leaves_object(&self.as_deleted(resource), self.mode);
        let mode = if is_retained { TraversalMode::Abandoning } else { self.mode };
        Ok(Self { mode, ..self.below(None, Some(stack)) }.run().await?.resources)
    }

    /// A resource as its clean-up would find it.
    fn as_deleted(&self, resource: &Resource) -> Resource {
        let mut resource = resource.clone();
        let imported = &self.settings.root.record().history.imported;
        resource.options.deletion =
            plan::deletion_policy(&resource, self.settings.external_ids, imported);
        resource
    }

    /// Says what becomes of the object of a resource that goes.
    pub(super) async fn announce_deletion(
        &self,
        previewed: &mut ResourcePreview,
        resource: &Resource,
    ) -> Result<()> {
        let kind = self.settings.engine.catalog().stored(&resource.implementation);
        let (Some(kind), stack) = (kind, self.context()) else { return Ok(()) };
        let intent = plan::delete(self.as_deleted(resource), &*kind, self.mode);
        previewed.retains = intent.work == Work::Abandon;
        if intent.outside {
            previewed.destroys = true;
            let is_a_loss = plan::is_worth_keeping(resource, &*kind);
            previewed.consent.extend(is_a_loss.then(|| Destruction::Delete.token(resource)));
            let others = kind.extensions().cascade.deleted_with(stack, &instance(resource)).await;
            for other in others.map_err(Error::from_cloud)? {
                previewed.deleted_with.push(self.redact(other.words));
                previewed.takes_along.extend(other.id);
            }
        }
        Ok(())
    }

    /// The names of a plug-in's object.
    pub(super) fn names_of(&self, resource: &Resource) -> Option<Box<Names>> {
        let kind = self.settings.engine.catalog().get(&resource.implementation)?;
        kind.descriptor().plugin.as_ref()?;
        kind.extensions()
            .cascade
            .names(&instance(resource))
            .filter(|it| it.id.is_some())
            .map(Box::new)
    }

    /// A resource to which nothing would happen.
    pub(super) fn untouched(
        &self,
        name: &str,
        type_name: &str,
        implementation: &str,
    ) -> ResourcePreview {
        let kind = self.settings.engine.catalog().get(implementation).into_iter();
        let attributes =
            kind.flat_map(|kind| &kind.descriptor().attributes).map(|it| it.name.clone()).collect();
        let [name, type_name, implementation] =
            [name, type_name, implementation].map(str::to_owned);
        ResourcePreview {
            name,
            type_name,
            implementation,
            attributes,
            ..ResourcePreview::default()
        }
    }
}

/// A record whose physical id may be shown.
pub(super) fn as_shown(
    catalog: &settle_resources::Catalog,
    resource: &Resource,
    own: &Sensitivity,
) -> Resource {
    let mut shown = resource.clone();
    if own.hides_id(catalog, resource) {
        shown.object.physical_id = Some(MASK.to_owned());
    }
    shown
}

//! What happens to one resource of the template. A worker carries the decision out and a preview
//! shows it, so the two cannot disagree.

use std::sync::Arc;

use settle_resources::{Change, Failure, Finding, Instance, Provider, Run, lost};
use settle_schema::{Action, Map, Ownership, Resource, ResourceId, ResourceOptions, Work};
use settle_template::{Environment, RestrictedAction};

use super::action::{adopt, change, create, has_object, instance, is_revised, keep, update};
use super::{Destruction, Intent, as_replaced};

/// What a name should stand for.
pub struct Target<'a> {
    /// The type as the template spells it.
    pub type_name: &'a str,
    /// The type that carries it out.
    pub implementation: &'a dyn Provider,
    /// The resolved properties.
    pub properties: Arc<Map>,
    /// Its other keys, and its hooks.
    pub options: ResourceOptions,
    /// The current resources that it depends on.
    pub requires: Vec<ResourceId>,
    /// What is known of the objects that the name has.
    pub findings: Findings,
    /// In which circumstances it is decided.
    pub occasion: Occasion,
}

/// The circumstances of a decision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A create or an update, or a preview that knows all that they would.
    Update,
    /// A rollback, which wants the resource that is nearest to what it goes back to.
    Rollback,
    /// An update in place or a create has been tried, and a new object is needed.
    NewObjectNeeded,
    /// A preview that lacks some values. It refuses nothing that may depend on them.
    PartlyKnown,
}

/// What has been found out about the resources that share a name.
#[derive(Clone, Default)]
pub struct Findings {
    pub(crate) compared: Vec<(ResourceId, Finding)>,
    /// Those that the user has asked to replace.
    pub(crate) to_replace: Vec<ResourceId>,
    /// Those to return to, although their successors would do.
    pub(crate) to_restore: Vec<ResourceId>,
}

impl Findings {
    /// Prefers these to their successors, unless they have made way for those.
    pub fn restore<'a>(&mut self, all: impl Iterator<Item = &'a Arc<Resource>>) {
        self.to_restore.extend(all.filter(|it| it.ownership == Ownership::Held).map(|it| it.id));
    }
    /// The finding about one of them.
    pub fn of(&self, id: ResourceId) -> &Finding {
        self.compared.iter().find(|(own, _)| *own == id).map_or(&Finding::Usable, |(_, it)| it)
    }
}

/// Why a resource cannot be used, whatever its properties are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unusable {
    Gone,
    Requested,
    OtherType,
    MarkedUnhealthy,
    NeverWorked,
    NoObject,
}

impl<'a> Target<'a> {
    /// The target of an update that requires nothing, and has found nothing out.
    pub fn new(
        type_name: &'a str,
        implementation: &'a dyn Provider,
        properties: Arc<Map>,
        options: ResourceOptions,
    ) -> Self {
        let (requires, findings, occasion) = (Vec::new(), Findings::default(), Occasion::Update);
        Self { type_name, implementation, properties, options, requires, findings, occasion }
    }

    pub(crate) fn rules_out(&self, resource: &Resource) -> Option<Unusable> {
        Some(match self.findings.of(resource.id) {
            Finding::Gone => Unusable::Gone,
            _ if self.findings.to_replace.contains(&resource.id) => Unusable::Requested,
            _ if resource.implementation != self.implementation.descriptor().name => {
                Unusable::OtherType
            }
            _ if resource.is_marked_unhealthy() => Unusable::MarkedUnhealthy,
            Finding::NeverWorked => Unusable::NeverWorked,
            _ if !has_object(resource) => Unusable::NoObject,
            _ => return None,
        })
    }
}

/// Where a name gets its object.
#[derive(Clone, Copy)]
pub(crate) enum Choice<'a> {
    /// This resource's object is right as it is.
    Keep(&'a Arc<Resource>),
    /// This resource's object is changed in place.
    Update(&'a Arc<Resource>),
    /// A new one is made.
    Create,
    /// It is the one that `external_id` names.
    UseExternal,
}

/// All that happens to a name.
pub struct Decision<'a> {
    pub(crate) target: Target<'a>,
    pub(crate) choice: Choice<'a>,
    /// The resource that the name stands for now, unless it has never been built.
    existing: Option<&'a Arc<Resource>>,
    /// Every resource that has the name.
    named: &'a [Arc<Resource>],
}

/// What a worker does next about a decision.
pub enum NextStep {
    /// It stores this record, since the object needs nothing.
    Keep(Arc<Resource>),
    /// It begins an action.
    Act(Box<Intent>),
}

/// Decides what happens to a name, given every resource that has it.
pub fn decide<'a>(named: &'a [Arc<Resource>], target: Target<'a>) -> Result<Decision<'a>, Failure> {
    let existing = existing(named);
    let with_object = existing.filter(|it| has_object(it));
    // A return to the definition before an import lets go of the object again.
    let is_let_go = |it: &Resource| {
        it.options.import_id.is_some() && it.object.physical_id == target.options.external_id
    };
    if with_object
        .is_some_and(|it| it.options.external_id != target.options.external_id && !is_let_go(it))
    {
        let message = "the external_id of a resource that exists cannot be changed";
        return Err(Failure::new("NotSupported", message));
    }
    let is_external = target.options.external_id.is_some();
    let choice = match is_external {
        true => with_object
            .filter(|it| it.implementation == target.implementation.descriptor().name)
            .map_or(Choice::UseExternal, Choice::Keep),
        false => choose(named, &target)?,
    };
    // It would send the placeholder to a cloud.
    if matches!(choice, Choice::Create | Choice::Update(_))
        && target.implementation.descriptor().acts_outside()
        && let Some((name, _)) = target.properties.iter().find(|(_, value)| lost::is_in(value))
    {
        return Err(lost::failure(&format!("Its property {name}")));
    }
    Ok(Decision { target, choice, existing, named })
}

/// The resource that a name stands for, unless it has never been built.
pub(crate) fn existing(named: &[Arc<Resource>]) -> Option<&Arc<Resource>> {
    named.iter().find(|it| it.current && it.state.action != Action::Init)
}

/// Picks a resource that can be brought to the target without replacement, if there is one.
fn choose<'a>(named: &'a [Arc<Resource>], target: &Target<'_>) -> Result<Choice<'a>, Failure> {
    if target.occasion == Occasion::NewObjectNeeded {
        return Ok(Choice::Create);
    }
    let (mut options, mut refusal) = (Vec::new(), None);
    for resource in named.iter().filter(|it| target.rules_out(it).is_none()) {
        let change = match target.findings.of(resource.id) {
            Finding::Planned { change, .. } | Finding::Exchanged { change, .. } => Ok(*change),
            _ => change(resource, target.implementation, &target.properties),
        };
        match change {
            Ok(Change::Replace) => {}
            Ok(change) => options.push((resource, change)),
            Err(failure) => refusal = refusal.or(resource.current.then_some(failure)),
        }
    }
    // Outside a rollback the current resource stays if it can, since it may hold users' data by now.
    let rolls_back = target.occasion == Occasion::Rollback;
    let best = options.into_iter().min_by_key(|&(resource, change)| {
        let is_restored = target.findings.to_restore.contains(&resource.id);
        (
            rolls_back.then_some(change),
            !is_restored,
            !resource.current,
            std::cmp::Reverse(resource.id),
        )
    });
    match (refusal, best) {
        (Some(failure), _) if !(rolls_back && best.is_some()) => Err(failure),
        (_, Some((resource, Change::None))) => Ok(Choice::Keep(resource)),
        (_, Some((resource, _))) => Ok(Choice::Update(resource)),
        (_, None) => Ok(Choice::Create),
    }
}

impl<'a> Decision<'a> {
    /// The resource that the name goes on with, if it gets no new one.
    pub(crate) fn reused(&self) -> Option<&'a Arc<Resource>> {
        match self.choice {
            Choice::Keep(resource) | Choice::Update(resource) => Some(resource),
            Choice::Create | Choice::UseExternal => None,
        }
    }

    /// The resource that loses the name, and so is cleaned up.
    pub(crate) fn replaced(&self) -> Option<Arc<Resource>> {
        let old = self.existing.filter(|old| self.reused().is_none_or(|it| it.id != old.id))?;
        Some(as_replaced(old, &self.target.options))
    }

    /// The resource whose update erases data, and what is erased in words.
    pub(crate) fn erased(&self) -> Option<(&'a Arc<Resource>, &str)> {
        let Choice::Update(resource) = self.choice else { return None };
        let Finding::Erased(what) = self.target.findings.of(resource.id) else { return None };
        Some((resource, what))
    }

    /// The resource that may come to mean another object unasked. A rollback only gives it back its own.
    pub(crate) fn exchanged(&self) -> Option<&'a Arc<Resource>> {
        let resource = self.reused().filter(|_| self.target.occasion != Occasion::Rollback)?;
        let finding = self.target.findings.of(resource.id);
        matches!(finding, Finding::Exchanged { is_asked: false, .. }).then_some(resource)
    }

    /// The other resources of the name, as they would be cleaned up.
    pub(crate) fn others(&self) -> impl Iterator<Item = Arc<Resource>> {
        let others = self.named.iter().filter(|it| self.reused().is_none_or(|own| own.id != it.id));
        others.map(|other| as_replaced(other, &self.target.options))
    }

    /// Whether an object is made or changed, or has claims to take back.
    pub(crate) fn acts(&self) -> bool {
        match self.choice {
            Choice::Keep(resource) => resource.ownership != Ownership::Held,
            Choice::Update(_) | Choice::Create => true,
            Choice::UseExternal => false,
        }
    }

    /// What the first step of the create or the update would be given.
    pub(crate) fn first_run(&self) -> Run {
        let (properties, reused) = (self.target.properties.clone(), self.reused());
        let held = reused.iter().flat_map(|it| it.former_properties.iter().chain([&it.properties]));
        let own = reused.map(|it| instance(it)).unwrap_or_default();
        let update_policy = self.target.options.update_policy.clone();
        let is_replaced = |it: &&Arc<Resource>| {
            reused.is_none()
                && has_object(it)
                && it.implementation == self.target.implementation.descriptor().name
                && *self.target.findings.of(it.id) != Finding::Gone
        };
        // After a replacement that has failed, the object is with an earlier record.
        let replaced = self.named.iter().filter(is_replaced).max_by_key(|it| (it.current, it.id));
        Run {
            former_properties: held.cloned().collect(),
            instance: Instance { properties, update_policy, ..own },
            replaces: replaced.map(|it| instance(it).into()),
            ..Run::default()
        }
    }

    /// What needs consent before the next step begins. A replacement that could not be cleaned up
    /// after is not begun.
    pub fn losses(&self) -> Vec<(Destruction, Arc<Resource>)> {
        if matches!(self.choice, Choice::Keep(_)) && !self.acts() && self.exchanged().is_none() {
            return Vec::new();
        }
        let erased = self.erased().map(|(it, _)| (Destruction::Erase, it.clone()));
        let replaced = self.replaced().map(|it| (Destruction::Delete, it));
        let exchanged = self.exchanged().map(|it| (Destruction::Exchange, it.clone()));
        replaced.into_iter().chain(erased).chain(exchanged).collect()
    }

    /// Refuses what the environment's `restricted_actions` forbid.
    pub fn check_restrictions(&self, environment: &Environment) -> Result<(), Failure> {
        let is_known = self.target.occasion != Occasion::PartlyKnown;
        let Some(existing) = self.existing.filter(|_| is_known) else { return Ok(()) };
        let action = match self.choice {
            Choice::Keep(_) if !is_revised(&existing.options, &self.target.options) => {
                return Ok(());
            }
            Choice::Keep(_) => RestrictedAction::Update,
            _ if self.replaced().is_some() => RestrictedAction::Replace,
            _ => RestrictedAction::Update,
        };
        if environment.restricts(&existing.name, action) {
            let message = format!("{} is restricted for resource.", action.name());
            return Err(Failure::new("ResourceActionRestricted", message));
        }
        Ok(())
    }

    /// The first step. `current` is the name's current record, and `new_id` goes to its replacement.
    pub fn into_step(self, current: &Resource, new_id: ResourceId) -> NextStep {
        let Self { target, choice, .. } = self;
        NextStep::Act(match choice {
            Choice::Keep(resource) if resource.ownership != Ownership::Held => {
                Intent::new(Resource::clone(resource), Work::Reclaim, true).into()
            }
            Choice::Keep(resource) => return NextStep::Keep(keep(resource, target)),
            Choice::Update(resource) => {
                let work = if resource.ownership == Ownership::Held {
                    Work::Update
                } else {
                    Work::Acquire
                };
                Intent { work, ..update(Resource::clone(resource), target) }.into()
            }
            Choice::Create => create(new_id, current, target).into(),
            Choice::UseExternal => {
                let id = target.options.external_id.clone();
                adopt(new_id, current, target, id).into()
            }
        })
    }
}

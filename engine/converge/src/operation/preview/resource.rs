//! What a preview says of one resource of the template.

use std::sync::Arc;

use serde_json::{Value, json};
use settle_resources::{
    Blueprint, Descriptor, Failure, Finding, Instance, Names, Planned, has_unknown, is_unknown,
};
use settle_schema::{Map, Resource, ResourceOptions};
use settle_template::{MASK, Marks};

use super::values::{Foreseen, Kept, not_known_yet};
use super::walk::{Outcome, Settings, Walk, as_shown};
use super::{Effect, ResourcePreview};
use crate::difference::{all_shown, as_far_as_known, differences, mark_replacing};
use crate::plan::{self, Choice, Decision, Destruction, Findings, Occasion, Target, Unusable};
use crate::sensitivity::{EXTERNAL_ID, METADATA, PROPERTIES, Sensitivity};
use crate::{Difference, Error, Result, instance};

const EXCHANGE: &str = "its new provider has an object with its id; if that is another one, the old one is left behind, and a later delete takes the other";

/// What the template asks of a resource, as far as that is known.
pub(super) struct Wanted<'a> {
    pub(super) name: &'a str,
    pub(super) planned: &'a Planned,
    /// `None` if not even their names are known.
    pub(super) properties: Option<Map>,
    pub(super) options: ResourceOptions,
    /// Whether `options` has the real metadata and update policy.
    pub(super) knows_options: bool,
    pub(super) secret: Sensitivity,
    /// Whether the operation has work to do on something that it depends on.
    pub(super) waits: bool,
    /// Whether something that it depends on [undermines](ResourcePreview::undermines) it.
    pub(super) is_undermined: bool,
}

impl Walk<'_> {
    pub(super) async fn resource(
        &self,
        blueprint: &Blueprint,
        wanted: &mut Wanted<'_>,
        named: &mut [Arc<Resource>],
        arriving: &[Arc<Resource>],
    ) -> Result<(ResourcePreview, Option<Kept>, Foreseen)> {
        // Before the comparison, which writes what the cloud shows into the records.
        let (old_secret, old_marks, existing_as_shown) = match plan::existing(named) {
            Some(it) => {
                let own = self.sensitivity(it).await?;
                let shown = as_shown(self.settings.engine.catalog(), it, &own);
                (own.clone(), own.held(it), Some(shown))
            }
            None => Default::default(),
        };
        let as_stored = plan::existing(named).cloned();
        let findings = self.compare(wanted, named).await?;
        let wanted = &*wanted;
        let Wanted { name, planned, ref properties, ref options, .. } = *wanted;
        let kind = &*planned.implementation;
        let existing = plan::existing(named);
        let target = wanted.target(findings);
        let finding = existing.map(|it| target.findings.of(it.id).clone());
        let unusable = existing.and_then(|old| target.rules_out(old));
        let is_protected = existing.is_some_and(|old| target.protects(old));
        let decision =
            self.decide(blueprint, wanted, named, target).await.map_err(refusal(name))?;
        let undecided = decision.is_none();
        let mut remarks = match &decision {
            Some(decision) => {
                self.make_way(blueprint, name, decision).await.map_err(refusal(name))?
            }
            None => Vec::new(),
        };
        let goes_first = !remarks.is_empty();
        let may_go_along = existing.is_some() && wanted.may_go_along();
        let mut effect = match decision.as_ref().map(|it| (it.replaced(), it.choice)) {
            Some((None, Choice::Keep(_))) => Effect::Unchanged,
            Some((None, Choice::Update(_))) => Effect::Updated,
            _ if existing.is_some() => Effect::Replaced,
            _ => Effect::Added,
        };
        let reused = decision.as_ref().and_then(Decision::reused).map(Arc::as_ref);
        let doubt = match (reused, properties) {
            _ if undecided => Some("its properties are not known yet"),
            _ if blueprint.is_undecided(name) => Some("its condition is not known yet"),
            (Some(_), _) if may_go_along => Some("it may be lost with what it depends on"),
            (Some(held), Some(wanted)) if effect == Effect::Updated => {
                let may_replace = kind.extensions().observer.may_replace(&instance(held), wanted);
                may_replace.then_some("only its update can tell")
            }
            _ => None,
        };
        if doubt.is_some() && existing.is_some() {
            effect = Effect::Replaced;
        }
        let properties = properties.clone().unwrap_or_default();
        let at_holder = || self.at_holder(blueprint, wanted, arriving);
        let holder = kind.descriptor().holds_stack().then(at_holder);
        let walk = holder.as_ref().unwrap_or(self);
        let child = walk.child(blueprint, name, planned, &properties, reused).await?;
        // The attributes of a plug-in's resource follow what the comparison has read.
        let is_refreshed = kind.descriptor().plugin.is_some()
            && as_stored.as_ref().map(|it| &it.object.data) != reused.map(|it| &it.object.data);
        let is_still = effect == Effect::Unchanged && !is_refreshed;
        let quiet = child.as_ref().map_or(is_still, |child| child.quiet);
        let is_told = child.is_some();
        let Outcome { resources: mut nested, batches, mut foreseen, .. } =
            child.unwrap_or_default();
        foreseen.retain(|_, _| doubt.is_none() && planned.template.is_some());
        for resource in arriving.iter().filter(|it| it.current && !is_told) {
            nested.push(ResourcePreview {
                effect: Effect::Replaced,
                moved_from: self.settings.moves.origin(resource.id),
                is_protected: resource.is_protected(),
                ..self.untouched(&resource.name, &resource.type_name, &resource.implementation)
            });
            if let Some(previewed) = nested.last_mut() {
                self.announce_deletion(previewed, resource).await?;
                mark_uncertain(previewed);
            }
        }
        if let Some(old) = existing.filter(|_| effect == Effect::Replaced || !is_told) {
            let may_stay = undecided || reused.is_some_and(|reused| reused.id == old.id);
            let mut to_delete =
                self.nested_deletions(&plan::as_replaced(old, options), !may_stay).await?;
            if may_stay {
                to_delete.iter_mut().for_each(mark_uncertain);
            }
            nested.extend(to_delete);
        }

        let none = Map::new();
        let held =
            existing.map_or(&none, |it| it.former_properties.last().unwrap_or(&it.properties));
        let mut marks = old_marks.and(wanted.secret.marks.part(PROPERTIES));
        if let Some(old) = existing.filter(|_| self.settings.observe || options.import_id.is_some())
        {
            marks = marks.and(&self.context().quoted_in(&old_secret, old, held));
        }
        let key_marks = old_secret.marks.and(&wanted.secret.marks);
        let mut changed = differences(held, &properties, &marks);
        let replaced = existing.filter(|_| effect == Effect::Replaced);
        if let Some(Finding::Planned { forcing, remark, .. }) = finding {
            changed.iter_mut().for_each(|it| it.forces_replacement = forcing.contains(&it.name));
            remarks.extend(remark);
        } else if replaced.is_some_and(|old| old.implementation == kind.descriptor().name) {
            mark_replacing(&mut changed, kind, held, &properties);
        }
        let forcing = || changed.iter().filter(|it| it.forces_replacement);
        let is_put_back = doubt.is_none() && reused.is_some_and(|it| !it.current);
        let reason = replaced.and_then(|old| match unusable {
            _ if is_put_back => Some("the one that it was to replace is kept in its place"),
            Some(Unusable::Gone) => Some("it is gone from the cloud"),
            Some(Unusable::Requested) => Some("you asked for that"),
            Some(Unusable::OtherType) => Some("its type changes"),
            Some(Unusable::MarkedUnhealthy) => Some("it is marked as unhealthy"),
            Some(Unusable::NeverWorked) => Some("it has never worked"),
            Some(Unusable::NoObject) | None if forcing().count() > 0 => None,
            Some(Unusable::NoObject) | None => old.state.failure().map(|_| "it has failed"),
        });
        let hangs_on_unknown = forcing().count() > 0 && forcing().all(|it| !it.unknown.is_empty());
        let key_differences =
            existing.map(|it| key_differences(it, wanted, &key_marks)).unwrap_or_default();
        if effect == Effect::Unchanged && !key_differences.is_empty() {
            effect = Effect::Updated;
        }
        let looks_again = effect == Effect::Updated
            && !kind.descriptor().holds_stack()
            && reused.is_some_and(plan::is_damaged);
        let is_deferred = effect == Effect::Updated && changed.is_empty() && wanted.is_read_later();
        let mut previewed = ResourcePreview {
            effect,
            uncertain: reason.is_none() && (doubt.is_some() || hangs_on_unknown),
            reason: (reason.or(doubt).or(looks_again.then_some("its last action or check failed")))
                .or(is_deferred.then_some("it is read again after what it depends on")),
            differences: changed,
            key_differences,
            external_id: (options.external_id.clone())
                .map(|id| if key_marks.part(EXTERNAL_ID).any() { MASK.to_owned() } else { id }),
            unmasked: (effect != Effect::Unchanged && marks.any()).then(|| {
                let keyring = self.settings.engine.store().keyring();
                keyring.digest(json!(properties).to_string().as_bytes())
            }),
            properties: all_shown(properties, &marks),
            existing: existing_as_shown,
            is_protected,
            is_deleted_first: goes_first,
            old_names: as_stored.as_ref().and_then(|it| self.names_of(it)),
            names: wanted.names(existing.map(Arc::as_ref)).map(Box::new),
            remarks,
            batches,
            nested,
            ..self.untouched(name, &planned.type_name, &kind.descriptor().name)
        };
        if let Some(old) = replaced.filter(|_| unusable != Some(Unusable::Gone)) {
            self.announce_deletion(&mut previewed, &plan::as_replaced(old, options)).await?;
        }
        if is_put_back
            && existing.is_some()
            && !previewed.destroys
            && !kind.descriptor().holds_stack()
        {
            // The replacement has left no object, so nothing is lost with it.
            previewed.effect = Effect::Updated;
            previewed.differences.iter_mut().for_each(|it| it.forces_replacement = false);
        } else if is_put_back {
            previewed.name_old_object();
        }
        let sure = doubt.is_none();
        let own = kind.descriptor();
        previewed.undermines = may_go_along
            || previewed.nested.iter().any(|it| it.undermines)
            || decision.as_ref().is_some_and(|it| it.erased().is_some())
            || (!previewed.consent.is_empty() && (goes_first || own.plugin.is_none()))
            || (wanted.is_undermined && !own.acts_outside() && previewed.differences.is_empty());
        let Some(mut resource) = reused.cloned() else { return Ok((previewed, None, foreseen)) };
        let quiet = !self.mark_disturbed(&mut previewed, resource.id) && quiet;
        if let Some((stack, survey)) =
            self.stack.as_ref().zip(self.settings.survey.as_ref()).filter(|_| self.settings.observe)
        {
            previewed.undeclared =
                stack.undeclared(&resource, survey.index).await.map_err(refusal(name))?;
        }
        if !sure && !resource.current {
            self.announce_deletion(&mut previewed, &resource).await?;
        }
        if let Some((_, what)) = decision.as_ref().and_then(Decision::erased) {
            previewed.uncertain |= previewed.differences.iter().any(|it| !it.unknown.is_empty());
            (previewed.destroys, previewed.erases) = (true, Some(self.redact(what.to_owned())));
            previewed.consent.push(Destruction::Erase.token(&resource));
        }
        if decision.as_ref().and_then(Decision::exchanged).is_some() {
            if previewed.effect == Effect::Unchanged {
                previewed.effect = Effect::Updated;
            }
            previewed.may_exchange = true;
            previewed.remarks.push(EXCHANGE.to_owned());
            previewed.consent.push(Destruction::Exchange.token(&resource));
        }
        // Its dependents must mask what is secret only from now on, too.
        let own = self.sensitivity(&resource).await?;
        let own = Sensitivity { marks: own.marks.and(&wanted.secret.marks), ..own };
        resource.options.sensitive = Some(own.into());
        let same_reference = !self.is_named_by_output(blueprint, planned, &resource).await?;
        Ok((
            previewed,
            Some(Kept { resource, sure, quiet: quiet && sure, same_reference }),
            foreseen,
        ))
    }

    /// Decides as a worker would, and refuses what it would. `None` if the decision depends on what
    /// is not known yet.
    async fn decide<'a>(
        &self,
        blueprint: &Blueprint,
        wanted: &Wanted<'_>,
        named: &'a [Arc<Resource>],
        target: Target<'a>,
    ) -> Result<Option<Decision<'a>>, Failure> {
        let Some(properties) = &wanted.properties else { return Ok(None) };
        let findings = target.findings.clone();
        let decision = match (plan::decide(named, target), plan::existing(named)) {
            // What may not change is refused only if it is known to change.
            (Err(_), Some(held)) => {
                let mut known = wanted.target(findings);
                known.properties = as_far_as_known(&held.properties, properties).into();
                if !wanted.knows_options {
                    known.options.external_id.clone_from(&held.options.external_id);
                }
                return plan::decide(named, known).map(|_| None);
            }
            (decision, _) => decision?,
        };
        decision.check_restrictions(&blueprint.source().environment)?;
        let (name, kind) = (wanted.name, &*wanted.planned.implementation);
        if let (Choice::UseExternal, Some(id)) =
            (decision.choice, wanted.options.external_id.as_deref())
            && kind.descriptor().acts_outside()
            && !(blueprint.is_undecided(name) || is_unknown(&id.into()))
            && let Err(mut failure) = self.look_for_external(blueprint, kind, (name, id)).await
        {
            if wanted.secret.marks.part(EXTERNAL_ID).any() {
                failure.message = failure.message.replace(id, MASK);
            }
            return Err(failure);
        }
        Ok(Some(decision))
    }

    /// Asks the cloud what a worker would ask it.
    async fn compare(
        &self,
        wanted: &mut Wanted<'_>,
        named: &mut [Arc<Resource>],
    ) -> Result<Findings> {
        if wanted.is_read_later() {
            let to_replace = self.settings.replace.iter().map(|it| it.resource).collect();
            return Ok(Findings { to_replace, ..Findings::default() });
        }
        let (Some(properties), None) = (&mut wanted.properties, &wanted.options.external_id) else {
            return Ok(Findings::default());
        };
        let (kind, Settings { observe, replace, .. }) =
            (&*wanted.planned.implementation, self.settings);
        let findings = self.context().compare(named, kind, properties, *observe, replace).await;
        findings.map_err(refusal(wanted.name))
    }
}

impl<'a> Wanted<'a> {
    /// Whether it is a plug-in's data source or configuration, and what it leads to may not be there yet.
    pub(super) fn is_read_later(&self) -> bool {
        let kind = self.planned.implementation.descriptor();
        self.waits && kind.plugin.is_some() && !kind.acts_outside()
    }

    /// Whether its object may lie within one that is lost. A plug-in does not tell what contains what,
    /// but one that needs no configuration has no server to keep things in.
    fn may_go_along(&self) -> bool {
        let kind = self.planned.implementation.descriptor();
        let is_configured =
            self.properties.as_ref().is_none_or(|it| it.contains_key(Descriptor::PROVIDER));
        self.is_undermined && kind.plugin.is_some() && kind.acts_outside() && is_configured
    }

    /// The names of the object that it would have. Until its configuration is known, that is the old one.
    fn names(&self, held: Option<&Resource>) -> Option<Names> {
        let kind = &self.planned.implementation;
        kind.descriptor().plugin.as_ref()?;
        let held = held.filter(|it| it.implementation == kind.descriptor().name).map(instance);
        let mut own: Instance = held.unwrap_or_default();
        if let Some(mut properties) = self.properties.clone() {
            let provider = properties.get_mut(Descriptor::PROVIDER).filter(|it| is_unknown(it));
            if let Some((new, old)) = provider.zip(own.properties.get(Descriptor::PROVIDER)) {
                new.clone_from(old);
            }
            own.properties = properties.into();
        }
        kind.extensions().cascade.names(&own)
    }

    pub(super) fn target(&self, findings: Findings) -> Target<'a> {
        let properties = self.properties.clone().unwrap_or_default();
        let is_known = self.knows_options && !properties.values().any(has_unknown);
        let occasion = if is_known { Occasion::Update } else { Occasion::PartlyKnown };
        let (type_name, kind) = (&self.planned.type_name, &*self.planned.implementation);
        Target {
            findings,
            occasion,
            ..Target::new(type_name, kind, properties.into(), self.options.clone())
        }
    }
}

/// How a resource's metadata and its policies would change.
fn key_differences(held: &Resource, wanted: &Wanted<'_>, marks: &Marks) -> Vec<Difference> {
    let keys = |options: &ResourceOptions| {
        let given = |map: &Map| (!map.is_empty()).then(|| Value::Object(map.clone()));
        let keys = [
            (METADATA, given(&options.metadata)),
            ("update_policy", given(&options.update_policy)),
            ("deletion_policy", Some(json!(format!("{:?}", options.deletion)))),
            ("protect", Some(options.protect.into())),
        ];
        Map::from_iter(keys.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?))))
    };
    let mut found = differences(&keys(&held.options), &keys(&wanted.options), marks);
    if !wanted.knows_options {
        found.retain(|it| it.name != "update_policy" && it.name != METADATA);
        let old = Some(held.options.metadata.clone().into());
        found.push(not_known_yet(METADATA, old, marks.part(METADATA)));
    }
    found
}

/// Names the resource in what its type or the planner refuses.
pub(super) fn refusal(name: &str) -> impl Fn(Failure) -> Error {
    move |mut failure| {
        failure.message = format!("resources.{name}: {}", failure.message);
        Error::from_cloud(failure)
    }
}

/// For what a stack holds now, when nothing can be told of what it is to hold.
pub(super) fn mark_uncertain(previewed: &mut ResourcePreview) {
    (previewed.uncertain, previewed.reason) =
        (true, Some("the new contents of its stack are not known yet"));
    previewed.nested.iter_mut().for_each(mark_uncertain);
}

//! A type that is another type under other names, as `AWS::EC2::Volume` is `OS::Cinder::Volume`.
//!
//! A record holds the properties as they were written. Each call hands them to the other type in its
//! terms, and what that writes into them, or finds to differ, is put back into ours. The physical id,
//! the data and the stored attributes are the other type's own.

use std::sync::Arc;

use async_trait::async_trait;
use settle_resources::guest::{Entry, Stored};
use settle_resources::{
    Adoption, AlsoDeleted, Before, Cascade, Change, Claim, Context, Descriptor, Existing, Exported,
    Extensions, Field, Fields, Finding, Goal, GuestAccess, HandOver, Health, Instance, Observe,
    Observed, Provider, Result, Run, Step, Suspend, is_unknown,
};
use settle_template::{Map, Partial, Value, select};

use super::compare::all_mut;
use super::steps::{note, noted};

/// Makes the other type's value from our properties. Null leaves it out.
type Forth = fn(&Map) -> Value;
/// Makes one of our properties from its name, its value and the other type's actual value.
type Back = fn(&str, &Value, &Value) -> Value;

/// How some of our properties make one of the other type's.
struct Rule {
    ours: Vec<&'static str>,
    theirs: &'static str,
    convert: Option<(Forth, Back)>,
}

/// What a type does besides, in its own terms. Each step may be taken again.
#[async_trait]
pub(crate) trait Companion: Sync {
    /// One step after the other type's create or update.
    async fn follow(&self, _: &dyn Context, _: &Run) -> Result<Step> {
        Ok(Step::Done)
    }

    /// One step before its delete.
    async fn leave(&self, _: &dyn Context, _: &Run) -> Result<Step> {
        Ok(Step::Done)
    }
}

impl Companion for () {}

/// A note that the other type's create or update is done, or that its delete may begin.
const HALFWAY: &str = "halfway";

/// The declaration of such a type.
pub(crate) struct Translated {
    descriptor: Descriptor,
    inner: Arc<dyn Provider>,
    rules: Vec<Rule>,
    /// The other type's properties that ours do not bear on.
    fixed: Map,
    /// Each attribute, with the path of its value among the other type's.
    attributes: Vec<(&'static str, &'static [&'static str])>,
    validate: fn(Field<'_>) -> Result<()>,
    companion: &'static dyn Companion,
}

impl From<Translated> for Arc<dyn Provider> {
    fn from(kind: Translated) -> Self {
        Arc::new(kind)
    }
}

impl Translated {
    /// Of `own`, only the name, the schema and the implicit dependencies count.
    pub(crate) fn new(inner: impl Into<Arc<dyn Provider>>, own: Descriptor) -> Self {
        let inner = inner.into();
        let defaults = inner.descriptor().describe_properties().into_iter();
        let fixed = defaults.filter_map(|it| Some((it.name, it.default?))).collect();
        let Descriptor { name, description, properties, attributes, implicit_dependencies, .. } =
            own;
        let descriptor = Descriptor {
            name,
            description,
            properties,
            attributes,
            implicit_dependencies,
            aliases: Vec::new(),
            provides: Vec::new(),
            ..inner.descriptor().clone()
        };
        let (rules, attributes) = Default::default();
        Self { descriptor, inner, rules, fixed, attributes, validate: |_| Ok(()), companion: &() }
    }

    /// A property is one of the other type's under another name.
    pub(crate) fn rename(mut self, ours: &'static str, theirs: &'static str) -> Self {
        self.rules.push(Rule { ours: vec![ours], theirs, convert: None });
        self
    }

    /// These properties make one of the other type's, in another form.
    pub(crate) fn convert(
        mut self,
        ours: &[&'static str],
        theirs: &'static str,
        forth: Forth,
        back: Back,
    ) -> Self {
        self.rules.push(Rule { ours: ours.to_vec(), theirs, convert: Some((forth, back)) });
        self
    }

    /// One of the other type's properties always has this value.
    pub(crate) fn fix(mut self, theirs: &str, value: impl Into<Value>) -> Self {
        self.fixed.insert(theirs.to_owned(), value.into());
        self
    }

    /// An attribute is a part of one of the other type's. A number in the path is an index.
    pub(crate) fn attribute(mut self, ours: &'static str, path: &'static [&'static str]) -> Self {
        self.attributes.push((ours, path));
        self
    }

    /// Checks rules that span our properties.
    pub(crate) fn validated_by(self, validate: fn(Field<'_>) -> Result<()>) -> Self {
        Self { validate, ..self }
    }

    pub(crate) fn accompanied_by(self, companion: &'static dyn Companion) -> Self {
        Self { companion, ..self }
    }

    /// Passes on a step of the other type's, and after its last takes the companion's.
    async fn then(&self, cx: &dyn Context, run: &mut Run, step: Step) -> Result<Step> {
        if step != Step::Done {
            return Ok(step);
        }
        note(run, HALFWAY);
        self.companion.follow(cx, run).await
    }

    fn properties(&self, ours: &Map) -> Arc<Map> {
        let mut theirs = self.fixed.clone();
        for rule in &self.rules {
            let mut given = rule.ours.iter().map(|key| ours.field(key).value());
            let value = match (given.find(|it| is_unknown(it)), rule.convert) {
                (Some(unknown), _) => unknown.clone(),
                (None, Some((forth, _))) => forth(ours),
                (None, None) => ours.field(rule.ours[0]).value().clone(),
            };
            theirs.extend((!value.is_null()).then(|| (rule.theirs.to_owned(), value)));
        }
        theirs.into()
    }

    fn all(&self, ours: &[Arc<Map>]) -> Vec<Arc<Map>> {
        ours.iter().map(|it| self.properties(it)).collect()
    }

    fn instance(&self, ours: &Instance) -> Instance {
        Instance { properties: self.properties(&ours.properties), ..ours.clone() }
    }

    fn run(&self, ours: &Run) -> Run {
        let former_properties = self.all(&ours.former_properties);
        Run { instance: self.instance(&ours.instance), former_properties, ..ours.clone() }
    }
}

/// Takes one of the other type's steps, and keeps all that it has written into the run.
macro_rules! step {
    ($self:ident, $run:ident, $theirs:ident => $step:expr) => {{
        let mut $theirs = $self.run($run);
        let step = $step.await;
        $theirs.instance.properties = $run.instance.properties.clone();
        *$run = Run { former_properties: std::mem::take(&mut $run.former_properties), ..$theirs };
        step
    }};
}

#[async_trait]
impl Provider for Translated {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions {
            observer: self,
            cascade: self,
            hand_over: self,
            suspension: self,
            adoption: self,
            guest: self,
            ..Extensions::NONE
        }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        (self.validate)(properties.into())
    }

    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let theirs = Before { properties: &self.all(before.properties), ..before };
        let theirs = self.inner.change(theirs, &self.properties(properties))?;
        Ok(self.descriptor.change(before, properties)?.max(theirs))
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = match noted(run, HALFWAY) {
            true => Step::Done,
            false => step!(self, run, theirs => self.inner.create(cx, &mut theirs))?,
        };
        self.then(cx, run, step).await
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>> {
        self.inner.find(cx, &self.run(run)).await
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        let step = match noted(run, HALFWAY) {
            true => Step::Done,
            false => step!(self, run, theirs => self.inner.update(cx, &mut theirs))?,
        };
        self.then(cx, run, step).await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if !noted(run, HALFWAY) {
            match self.companion.leave(cx, run).await? {
                Step::Done => note(run, HALFWAY),
                step => return Ok(step),
            }
        }
        step!(self, run, theirs => self.inner.delete(cx, &mut theirs))
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map> {
        self.inner.read_attributes(cx, &self.run(run)).await
    }

    async fn attribute(&self, cx: &dyn Context, ours: &Instance, path: &[Value]) -> Result<Value> {
        let theirs = self.instance(ours);
        if path.first().is_some_and(|name| name == "show") {
            return self.inner.attribute(cx, &theirs, path).await;
        }
        let mut all = Map::new();
        for (name, at) in
            self.attributes.iter().filter(|it| path.first().is_none_or(|name| name == it.0))
        {
            let at = Vec::from_iter(
                at.iter().map(|key| key.parse::<u64>().map_or(Value::from(*key), Value::from)),
            );
            all.insert((*name).to_owned(), self.inner.attribute(cx, &theirs, &at).await?);
        }
        Ok(select(&all.into(), path))
    }
}

impl Translated {
    fn in_our_terms(&self, ours: &Instance, observed: Observed) -> Observed {
        let Observed::Differs(actual) = observed else { return observed };
        let mut drift = Map::new();
        for rule in &self.rules {
            let Some(actual) = actual.get(rule.theirs) else { continue };
            let is_open = rule.ours.iter().all(|key| ours.property(key).is_unset());
            let given = rule.ours.iter().filter(|key| is_open || ours.property(key).is_set());
            for key in given.take(if is_open { 1 } else { usize::MAX }) {
                let given = ours.property(key).value();
                let value =
                    rule.convert.map_or(actual.clone(), |(_, back)| back(key, given, actual));
                drift.extend((value != *given).then(|| ((*key).to_owned(), value)));
            }
        }
        Observed::Differs(drift)
    }
}

#[async_trait]
impl Observe for Translated {
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        let mut theirs = Existing {
            instance: self.instance(&held.instance),
            former_properties: self.all(&held.former_properties),
            ..*held
        };
        let asked = self.properties(wanted);
        let finding = self.inner.extensions().observer.compare(cx, &mut theirs, &asked).await?;
        for (ours, theirs) in all_mut(held).zip(all_mut(&mut theirs)) {
            let is_same = |key: &str| {
                let mut made = self.rules.iter().filter(|rule| rule.ours.contains(&key));
                made.all(|Rule { theirs: key, .. }| {
                    theirs.get(*key) == asked.get(*key) && !asked.field(key).has_unknown()
                })
            };
            for key in self.rules.iter().flat_map(|rule| &rule.ours).filter(|key| is_same(key)) {
                match wanted.get(*key) {
                    Some(value) => Arc::make_mut(ours).insert((*key).to_owned(), value.clone()),
                    None => Arc::make_mut(ours).shift_remove(*key),
                };
            }
        }
        held.instance.data = theirs.instance.data;
        Ok(finding)
    }

    async fn observe(&self, cx: &dyn Context, ours: &Instance) -> Result<Observed> {
        let observed = self.inner.extensions().observer.observe(cx, &self.instance(ours)).await?;
        Ok(self.in_our_terms(ours, observed))
    }

    async fn is_same_place(&self, a: &Instance, b: &Instance) -> bool {
        self.inner.extensions().observer.is_same_place(&self.instance(a), &self.instance(b)).await
    }

    async fn identify(&self, cx: &dyn Context, ours: &Instance) -> Result<Observed> {
        let found = self.inner.extensions().observer.identify(cx, &self.instance(ours)).await?;
        Ok(self.in_our_terms(ours, found))
    }

    async fn undeclared(&self, cx: &dyn Context, ours: &Instance) -> Result<Vec<Claim>> {
        self.inner.extensions().observer.undeclared(cx, &self.instance(ours)).await
    }

    async fn check(&self, cx: &dyn Context, ours: &Instance) -> Result<Health> {
        self.inner.extensions().observer.check(cx, &self.instance(ours)).await
    }
}

#[async_trait]
impl Cascade for Translated {
    async fn deleted_with(&self, cx: &dyn Context, ours: &Instance) -> Result<Vec<AlsoDeleted>> {
        self.inner.extensions().cascade.deleted_with(cx, &self.instance(ours)).await
    }

    async fn delete_leftovers(&self, cx: &dyn Context, run: &Run) -> Result<()> {
        self.inner.extensions().cascade.delete_leftovers(cx, &self.run(run)).await
    }
}

#[async_trait]
impl HandOver for Translated {
    fn claims(&self, ours: &Instance) -> Vec<Claim> {
        self.inner.extensions().hand_over.claims(&self.instance(ours))
    }

    async fn needs(&self, cx: &dyn Context, run: &Run) -> Result<Vec<Claim>> {
        self.inner.extensions().hand_over.needs(cx, &self.run(run)).await
    }

    async fn blockers(&self, cx: &dyn Context, run: &Run, goal: Goal) -> Result<Vec<Claim>> {
        self.inner.extensions().hand_over.blockers(cx, &self.run(run), goal).await
    }

    async fn release(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        step!(self, run, theirs => self.inner.extensions().hand_over.release(cx, &mut theirs))
    }

    async fn reclaim(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        step!(self, run, theirs => self.inner.extensions().hand_over.reclaim(cx, &mut theirs))
    }
}

#[async_trait]
impl Suspend for Translated {
    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        step!(self, run, theirs => self.inner.extensions().suspension.suspend(cx, &mut theirs))
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        step!(self, run, theirs => self.inner.extensions().suspension.resume(cx, &mut theirs))
    }
}

impl Adoption for Translated {
    fn export(&self, ours: &Instance) -> Map {
        self.inner.extensions().adoption.export(&self.instance(ours))
    }

    fn import(&self, ours: &mut Instance, exported: Exported<'_>) -> Result<()> {
        let mut theirs = self.instance(ours);
        self.inner.extensions().adoption.import(&mut theirs, exported)?;
        *ours = Instance { properties: ours.properties.clone(), ..theirs };
        Ok(())
    }
}

#[async_trait]
impl GuestAccess for Translated {
    fn entries(&self, stored: Stored<'_>) -> Vec<Entry> {
        self.inner.extensions().guest.entries(stored)
    }

    async fn metadata(&self, cx: &dyn Context, ours: &Instance) -> Result<Map> {
        self.inner.extensions().guest.metadata(cx, &self.instance(ours)).await
    }
}

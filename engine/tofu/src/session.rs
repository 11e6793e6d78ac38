//! The calls that one step makes to a plug-in, during one turn at one of its processes.
//!
//! A process serves several resources, and a call about any of them may crash it. So a call that only
//! reads is tried again at a process of its own, and only the resource at fault fails.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use settle_resources::gate::{self, Access};
use settle_resources::{Context, Failure, Result, has_unknown, queue};
use settle_template::{Map, Redactor, Value, redact};
use tokio::time::{sleep, timeout};

use crate::plugin::{Configuration, Kind, Plugin, Started};
use crate::pool::{Key, Turn};
use crate::process::Process;
use crate::protocol::messages::{self, Diagnostic, Empty, Found, Named, Packed, Verdict};
use crate::protocol::{Method, check};
use crate::state::{Known, Object, Stored};

/// How long a call may take that only reads, unless the operation's timeout is shorter.
const LONGEST_READ: Duration = Duration::from_secs(300);
/// How often a long call looks whether it is still wanted.
const LOOK: Duration = Duration::from_secs(2);
/// How long a plug-in that is told to stop has, to say what it has done.
const STOP_GRACE: Duration = Duration::from_secs(10);

/// With whom a session shares its process.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    All,
    /// With none, after a crash that may have been another resource's.
    Alone,
    /// With those that read states which the plug-in has not written. Should it crash on one, it
    /// cuts off no create.
    Guesses,
}

pub(crate) struct Session {
    pub(crate) kind: Arc<Kind>,
    key: Key,
    /// `None` only while it changes to another process.
    turn: Option<Turn<Started>>,
    is_alone: bool,
    /// See [`messages::Applied::is_legacy`]. It is known after a change.
    pub(crate) is_legacy: bool,
    longest_read: Duration,
    /// The secrets that have passed through it, which a plug-in may quote.
    secrets: BTreeSet<String>,
}

/// A change that a plug-in has planned.
pub(crate) struct Plan {
    /// The state that it expects.
    pub(crate) state: Value,
    /// The attributes that change, and that no update can change.
    pub(crate) forcing: Vec<String>,
    request: messages::Change,
}

/// What has come of a change.
pub(crate) enum Outcome {
    /// The plug-in has answered, with the object as it now is if there is one.
    Answered(Option<Object>, Result<()>),
    /// Nothing was sent.
    Unsent(Failure),
    /// Anything may have happened.
    Lost(Failure),
}

impl Session {
    /// Without a configuration it can only validate.
    pub(crate) async fn open(
        kind: &Arc<Kind>,
        cx: &dyn Context,
        configuration: Option<&Configuration>,
        sharing: Sharing,
    ) -> Result<Self> {
        let is_alone = sharing == Sharing::Alone;
        let (stack, mut secrets) = (cx.stack(), BTreeSet::new());
        let key = Key {
            project: stack.project.clone(),
            root: stack.root.clone(),
            plugin: kind.plugin.name().to_owned(),
            configuration: configuration
                .map(|it| kind.plugin.encode(it, &mut secrets))
                .transpose()?,
            is_for_guesses: sharing == Sharing::Guesses,
        };
        let turn = Some(queue::wait(kind.plugin.pool.turn(&key, is_alone)).await);
        gate::pass(Access::Read).await?;
        let longest_read = LONGEST_READ.min(stack.timeout);
        Ok(Self {
            kind: kind.clone(),
            key,
            turn,
            is_alone,
            is_legacy: false,
            longest_read,
            secrets,
        })
    }

    async fn process(&self) -> Result<&Process> {
        let turn = self.turn.as_ref().ok_or_else(|| self.fault("has no process"))?;
        let start = || self.kind.plugin.start(self.key.configuration.as_deref());
        turn.place.process.get_or_init(start).await.as_ref().map_err(Clone::clone)
    }

    fn retire(&self) {
        self.turn.iter().for_each(Turn::retire);
    }

    fn fault(&self, what: &str) -> Failure {
        self.masked(self.kind.plugin.fault(what))
    }

    fn masked(&self, failure: Failure) -> Failure {
        Failure { message: redact(failure.message, &self.secrets, Redactor::SHORTEST), ..failure }
    }

    fn check(&self, diagnostics: &[Diagnostic]) -> Result<()> {
        check(diagnostics).map_err(|it| self.masked(it))
    }

    /// Makes a call that changes nothing.
    async fn ask<Q, A>(&mut self, method: Method, request: Q) -> Result<A>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        loop {
            let call = async {
                let process = self.process().await?;
                process.call(method, request.clone()).await.map_err(|what| self.fault(&what))
            };
            let watched = async {
                tokio::select! {
                    outcome = call => outcome.map_err(|it| (it.kind == Plugin::FAULT, it)),
                    why = self.end_of_patience(self.longest_read) => Err((false, why)),
                }
            };
            let (may_pass, failure) = match queue::wait(watched).await {
                Ok(answer) => return Ok(answer),
                Err(failed) => failed,
            };
            self.retire();
            if !may_pass || std::mem::replace(&mut self.is_alone, true) {
                return Err(self.masked(failure));
            }
            self.turn = None;
            self.turn = Some(queue::wait(self.kind.plugin.pool.turn(&self.key, true)).await);
        }
    }

    /// Ends when a call has taken too long, or is no longer wanted.
    async fn end_of_patience(&self, limit: Duration) -> Failure {
        let unwanted = async {
            loop {
                sleep(LOOK).await;
                if let Err(failure) = gate::pass(Access::Read).await {
                    return failure;
                }
            }
        };
        let late = || Failure::new("Timeout", self.fault("has not answered in time").message);
        timeout(limit, unwanted).await.unwrap_or_else(|_| late())
    }

    fn pack(&mut self, value: &Value) -> Packed {
        self.kind.block.secrets(value, &mut self.secrets);
        self.kind.block.kind.encode(value).into()
    }

    fn unpack(&mut self, packed: &Packed) -> Result<Value> {
        let value =
            self.kind.block.kind.decode(&packed.bytes).filter(|it| it.is_object() || it.is_null());
        let value =
            value.ok_or_else(|| self.fault("has answered with what its schema does not allow"))?;
        self.kind.block.secrets(&value, &mut self.secrets);
        Ok(value)
    }

    /// The object in an answer, which must be wholly known.
    fn object(&mut self, state: Option<&Packed>, private: Vec<u8>) -> Result<Option<Object>> {
        let state = self.unpack(state.unwrap_or(&Packed::default()))?;
        if has_unknown(&state) {
            return Err(self.fault("has answered with a value that it does not know"));
        }
        Ok((!state.is_null()).then_some(Object { state, private }))
    }

    fn named(&mut self, value: &Value, private: &[u8]) -> Named {
        Named { name: self.kind.name.clone(), value: self.pack(value), private: private.to_vec() }
    }

    async fn find<Q: Message + Clone + 'static>(
        &mut self,
        method: Method,
        request: Q,
    ) -> Result<Option<Object>> {
        let Found { value, diagnostics, private } = self.ask(method, request).await?;
        self.check(&diagnostics)?;
        self.object(value.as_ref(), private)
    }

    pub(crate) async fn validate(&mut self, method: Method, config: &Value) -> Result<()> {
        let request = self.named(config, &[]);
        let Verdict { diagnostics } = self.ask(method, request).await?;
        self.check(&diagnostics)
    }

    pub(crate) async fn read_data(&mut self, config: &Value) -> Result<Object> {
        self.validate(Method::VALIDATE_DATA, config).await?;
        let request = self.named(config, &[]);
        self.find(Method::READ_DATA, request).await?.ok_or_else(|| self.fault("has read nothing"))
    }

    /// The object as it is now, unless it is gone.
    pub(crate) async fn read(&mut self, object: &Object) -> Result<Option<Object>> {
        let request = self.named(&object.state, &object.private);
        self.find(Method::READ, request).await
    }

    /// A stored object in the form of the plug-in's present schema.
    pub(crate) async fn upgrade(&mut self, known: Known) -> Result<Object> {
        self.kind.require_new_enough(&known)?;
        let Known { object: Object { state, private }, schema_version: version, .. } = known;
        self.kind.block.secrets(&state, &mut self.secrets);
        let (name, state) =
            (self.kind.name.clone(), messages::RawState { json: state.to_string() });
        let upgraded =
            self.find(Method::UPGRADE, messages::Upgrade { name, version, state }).await?;
        Ok(Object { private, ..upgraded.ok_or_else(|| self.fault("has lost the stored state"))? })
    }

    /// The object with this id, if there is one.
    pub(crate) async fn import(&mut self, id: &str) -> Result<Option<Object>> {
        let request = messages::Import { name: self.kind.name.clone(), id: id.into() };
        let messages::Imported { objects, diagnostics } = self.ask(Method::IMPORT, request).await?;
        self.check(&diagnostics)?;
        let Some(own) = objects.into_iter().find(|it| it.name == self.kind.name) else {
            return Ok(None);
        };
        let Some(outline) = self.object(Some(&own.value), own.private)? else { return Ok(None) };
        self.read(&outline).await
    }

    /// Plans the change of an object, or without one a create.
    pub(crate) async fn plan(&mut self, prior: Option<&Object>, config: &Value) -> Result<Plan> {
        self.validate(Method::VALIDATE, config).await?;
        let (kind, none) = (self.kind.clone(), Object::default());
        let (block, prior) = (&kind.block, prior.unwrap_or(&none));
        let request = self.change(prior, &block.propose(&prior.state, config), config);
        let answer: messages::Planned = self.ask(Method::PLAN, request.clone()).await?;
        self.check(&answer.diagnostics)?;
        let state = self.unpack(&answer.state)?;
        if state.is_null() {
            return Err(self.fault("has planned no object"));
        }
        // A plug-in may name attributes that stay as they are.
        let [old, new] = [&prior.state, &state].map(|it| block.kind.plain(it));
        let paths = answer.requires_replace.iter().map(messages::Path::keys);
        let mut forcing = Vec::from_iter(
            paths.filter(|it| differs(&old, &new, it)).filter_map(|it| it.into_iter().next()),
        );
        forcing.sort();
        forcing.dedup();
        let request = messages::Change { next: answer.state, private: answer.private, ..request };
        Ok(Plan { state, forcing, request })
    }

    pub(crate) fn plan_delete(&mut self, object: &Object) -> Plan {
        let request = self.change(object, &Value::Null, &Value::Null);
        Plan { state: Value::Null, forcing: Vec::new(), request }
    }

    fn change(&mut self, prior: &Object, next: &Value, config: &Value) -> messages::Change {
        let [state, next, config] = [&prior.state, next, config].map(|it| self.pack(it));
        let (name, private) = (self.kind.name.clone(), prior.private.clone());
        messages::Change { name, prior: state, next, config, private }
    }

    /// Carries out a plan. One that is no longer wanted is stopped, so that the plug-in still tells
    /// how far it has come.
    pub(crate) async fn apply(&mut self, plan: Plan, time_left: Duration) -> Outcome {
        let ready = async {
            let process = self.process().await?;
            gate::pass(Access::Write).await?;
            let ended = || Failure { transient: true, ..self.fault("has crashed") };
            if process.has_ended() { Err(ended()) } else { Ok(process) }
        };
        let process = match ready.await {
            Ok(process) => process,
            Err(failure) => return Outcome::Unsent(failure),
        };
        let watched = async {
            let mut call = pin!(process.call(Method::APPLY, plan.request));
            let why = tokio::select! {
                answer = &mut call => return answer.map(|it| (it, None)).map_err(|what| self.fault(&what)),
                why = self.end_of_patience(time_left) => why,
            };
            self.retire();
            let stop = async {
                _ = process.call::<_, Empty>(Method::STOP, Empty {}).await;
                sleep(STOP_GRACE).await;
            };
            let answer = timeout(STOP_GRACE, async {
                tokio::select! { it = call => it.ok(), () = stop => None }
            });
            answer.await.ok().flatten().map(|it| (it, Some(why.clone()))).ok_or(why)
        };
        let (messages::Applied { state, private, diagnostics, is_legacy }, stopped) =
            match queue::wait(watched).await {
                Ok(answer) => answer,
                Err(failure) => {
                    self.retire();
                    return Outcome::Lost(failure);
                }
            };
        self.is_legacy = is_legacy;
        let is_refused = check(&diagnostics).is_err();
        let object = match &state {
            None if is_refused => Ok(None),
            // What a failed change has left may be partly unknown, and is too valuable to drop.
            state => self.unpack(state.as_ref().unwrap_or(&Packed::default())).map(|state| {
                (!state.is_null()).then(|| Object { state: without_unknown(state), private })
            }),
        };
        let outcome = self.check(&diagnostics).map_err(|own| match stopped {
            Some(why) => {
                Failure::new(why.kind, format!("{}, and was stopped: {}", why.message, own.message))
            }
            None => own,
        });
        object.map_or_else(Outcome::Lost, |it| Outcome::Answered(it, outcome))
    }
}

impl Kind {
    /// The data of a record that has this object.
    pub(crate) fn data(&self, object: Object, is_tainted: bool) -> Map {
        let (schema_version, provider_version) =
            (self.version, self.plugin.program.version.clone());
        Stored::Known(Known { object, schema_version, provider_version, is_tainted }).into_data()
    }

    /// Refuses a state of which this release of the plug-in would lose a part.
    pub(crate) fn require_new_enough(&self, known: &Known) -> Result<()> {
        let (own, writer) = (&self.plugin.program.version, &known.provider_version);
        let mut held =
            known.object.state.as_object().into_iter().flatten().filter(|it| !it.1.is_null());
        if known.schema_version <= self.version
            && !(own.is_some()
                && own < writer
                && held.any(|it| self.block.attribute(it.0).is_none()))
        {
            return Ok(());
        }
        let writer = writer.as_ref().map_or("a later release".into(), |it| format!("release {it}"));
        let message = format!(
            "the provider {} is older than this resource's state, which {writer} has written. Put \
             that into --provider-dir",
            self.plugin.name()
        );
        Err(Failure::new("ProviderTooOld", message))
    }
}

/// Whether two states differ at a path. Where that leads nowhere, as into a set, all above it counts.
fn differs(old: &Value, new: &Value, path: &[String]) -> bool {
    let Some((key, rest)) = path.split_first() else { return old != new };
    let [a, b] = [old, new].map(|it| it.get(key).or_else(|| it.get(key.parse::<usize>().ok()?)));
    match (a, b) {
        _ if settle_resources::is_unknown(new) => true,
        (None, None) if old.is_object() || key.parse::<usize>().is_ok() => false,
        (None, None) => old != new,
        _ => differs(a.unwrap_or(&Value::Null), b.unwrap_or(&Value::Null), rest),
    }
}

fn without_unknown(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_unknown).collect(),
        Value::Object(map) => map.into_iter().map(|(key, it)| (key, without_unknown(it))).collect(),
        _ if settle_resources::is_unknown(&value) => Value::Null,
        _ => value,
    }
}

//! A cloud in memory, which remembers its calls, objects to those out of order, and misbehaves on
//! request. A call is named by its verb and its resource, such as `create a`.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard},
};

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) name: String,
    pub(crate) marker: String,
    pub(crate) value: String,
    pub(crate) uses: Vec<String>,
    pub(crate) address: Option<String>,
}

/// What goes wrong with a call, once.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Mishap {
    /// It takes effect, and its reply is lost.
    ReplyLost,
    /// It gets no reply, and takes effect only at [`State::deliver`].
    Delayed,
    /// It is answered "try again".
    Busy,
    /// It is refused for good.
    Refused,
    /// It takes effect, and the type then panics.
    PanicAfter,
    /// It takes effect, and its reply is held up while the call is held.
    SlowReply,
    /// It is held up before it takes effect, while the call is held.
    SlowRequest,
    /// It waits for its turn, while the call is held.
    Queued,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) objects: BTreeMap<String, Object>,
    /// The calls that took effect, in order.
    pub(crate) calls: Vec<String>,
    pub(crate) violations: Vec<String>,
    /// Calls whose work does not end until they are released.
    pub(crate) held: HashSet<String>,
    /// Calls that fail, with their messages.
    pub(crate) failing: HashMap<String, String>,
    pub(crate) mishaps: Vec<(String, Mishap)>,
    pub(crate) delayed: Vec<Object>,
    pub(crate) searches: usize,
    made: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Cloud(Arc<Mutex<State>>);

impl Cloud {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(crate) fn hold(&self, call: &str) {
        self.state().held.insert(call.to_owned());
    }

    pub(crate) fn release(&self, call: &str) {
        self.state().held.remove(call);
    }

    pub(crate) fn fail(&self, call: &str, message: &str) {
        self.state().failing.insert(call.to_owned(), message.to_owned());
    }

    pub(crate) fn mend(&self, call: &str) {
        self.state().failing.remove(call);
    }

    pub(crate) fn spoil(&self, call: &str, mishap: Mishap) {
        self.state().mishaps.push((call.to_owned(), mishap));
    }

    /// The calls since this was last asked.
    pub(crate) fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.state().calls)
    }

    /// Each object as `name=value`, sorted.
    pub(crate) fn contents(&self) -> Vec<String> {
        let state = self.state();
        let mut all: Vec<_> =
            state.objects.values().map(|o| format!("{}={}", o.name, o.value)).collect();
        all.sort();
        all
    }

    /// The id of the one object of this name.
    pub(crate) fn id_of(&self, name: &str) -> String {
        let state = self.state();
        let ids: Vec<_> = state.objects.iter().filter(|(_, o)| o.name == name).collect();
        assert_eq!(ids.len(), 1, "objects named {name}: {ids:?}");
        ids[0].0.clone()
    }
}

impl State {
    pub(crate) fn take_mishap(&mut self, call: &str) -> Option<Mishap> {
        let at = self.mishaps.iter().position(|(spoiled, _)| spoiled == call)?;
        Some(self.mishaps.remove(at).1)
    }

    pub(crate) fn create(&mut self, object: Object) -> String {
        self.made += 1;
        let id = format!("{}#{:04}", object.name, self.made);
        self.put("create", &id, object);
        id
    }

    pub(crate) fn put(&mut self, verb: &str, id: &str, object: Object) {
        for used in object.uses.iter().filter(|used| !self.objects.contains_key(*used)) {
            self.violations.push(format!("{verb} {id} uses {used}, which is not there"));
        }
        let others = self.objects.iter().filter(|(other, _)| *other != id);
        for (other, _) in others.filter(|(_, o)| o.address.is_some() && o.address == object.address)
        {
            self.violations.push(format!("{verb} {id} takes the address of {other}"));
        }
        self.calls.push(format!("{verb} {}", object.name));
        self.objects.insert(id.to_owned(), object);
    }

    pub(crate) fn delete(&mut self, id: &str) {
        let Some(object) = self.objects.remove(id) else { return };
        for (user, _) in self.objects.iter().filter(|(_, o)| o.uses.iter().any(|used| used == id)) {
            self.violations.push(format!("{id} is deleted while {user} uses it"));
        }
        self.calls.push(format!("delete {}", object.name));
    }

    /// Lets the delayed creates take effect.
    pub(crate) fn deliver(&mut self) {
        for object in std::mem::take(&mut self.delayed) {
            self.create(object);
        }
    }
}

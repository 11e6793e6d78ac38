//! What is stored of a deployment, and how clients see it.
//!
//! Its steps write an [`Offer`] and the config that goes with it. The guest writes to its inbox.
//! Whatever the guest writes names the config that it is about, so nothing there is ever cleared
//! and a new action cannot take an old answer for its own.

use serde::{Deserialize, Serialize};
use settle_template::Map;
use uuid::Uuid;

use crate::Instance;
use crate::config::{Config, Deployment, get, put};

/// The latest action that a deployment has put before its server.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) server: String,
    pub(crate) config: Uuid,
    pub(crate) action: String,
    /// Whether an answer is expected.
    pub(crate) awaited: bool,
    /// When the first offer was made.
    pub(crate) since: String,
    /// When this one was, unless it is the first.
    pub(crate) renewed: Option<String>,
}

/// That the server has been handed a config.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fetched {
    pub(crate) config: Uuid,
    pub(crate) time: String,
}

/// What the server said of a config.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) config: Uuid,
    pub(crate) time: String,
    pub(crate) failure: Option<String>,
    /// With those of earlier actions that it did not send again.
    pub(crate) outputs: Map,
}

impl Offer {
    pub(crate) fn of(data: &Map) -> Option<Self> {
        get(data, "offer")
    }

    pub(crate) fn store(&self, data: &mut Map) {
        put(data, "offer", self);
    }

    pub(crate) fn answer(&self, inbox: &Map) -> Option<Answer> {
        Answer::latest(inbox).filter(|answer| answer.config == self.config)
    }

    pub(crate) fn fetched(&self, inbox: &Map) -> Option<Fetched> {
        get::<Fetched>(inbox, "fetched").filter(|fetched| fetched.config == self.config)
    }
}

impl Fetched {
    pub(crate) fn store(&self, inbox: &mut Map) {
        put(inbox, "fetched", self);
    }
}

impl Answer {
    pub(crate) fn latest(inbox: &Map) -> Option<Self> {
        get(inbox, "answer")
    }

    pub(crate) fn store(&self, inbox: &mut Map) {
        put(inbox, "answer", self);
    }
}

/// The config of a deployment that waits for an answer, if its server has not been handed it yet.
pub fn unfetched(data: &Map, inbox: &Map) -> Option<Uuid> {
    let offer = Offer::of(data).filter(|offer| offer.awaited)?;
    (offer.fetched(inbox).is_none() && offer.answer(inbox).is_none()).then_some(offer.config)
}

impl Deployment {
    /// The one that a resource is. `busy` says whether an action on it is under way.
    pub fn of(instance: &Instance, busy: bool) -> Option<Self> {
        let offer = Offer::of(&instance.data)?;
        let latest = Answer::latest(&instance.inbox);
        let answer = latest.as_ref().filter(|answer| answer.config == offer.config);
        let (status, reason) = match answer.map(|answer| answer.failure.as_deref()) {
            Some(None) => ("COMPLETE", "Outputs received"),
            Some(Some(failure)) => ("FAILED", failure),
            None if !offer.awaited => ("COMPLETE", "Not waiting for outputs signal"),
            None if busy => ("IN_PROGRESS", "Deploy data available"),
            None => ("FAILED", "Deployment cancelled."),
        };
        Some(Self {
            id: instance.id.parse().ok()?,
            server_id: offer.server,
            config_id: Config::id_in(&instance.data)?,
            input_values: get(&instance.properties, "input_values"),
            action: offer.action,
            status: status.to_owned(),
            status_reason: reason.to_owned(),
            creation_time: offer.since,
            updated_time: answer.map(|answer| answer.time.clone()).or(offer.renewed),
            output_values: latest.map(|answer| answer.outputs),
        })
    }
}

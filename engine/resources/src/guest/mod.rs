//! What the types that deal with guests share with the engine.
//!
//! A config, a deployment or a server lives in its resource's record, like all else that a type
//! stores. A type only says by which [`Entry`] its project may find it. So a server's metadata is
//! never written: it is put together, when it is read, from the deployments that name the server.

mod deployment;
#[cfg(any(test, feature = "testing"))]
pub(crate) mod fake;
pub mod heat;
pub mod mime;
pub mod published;
pub mod server;

use settle_template::Value;
use uuid::Uuid;

use crate::{Context, Failure, Result};

pub use crate::config::{Config, Deployment, time};
pub(crate) use crate::config::{get, inputs, outputs, put};
pub use crate::provider::guests::{Endpoint, Entry, Found, Guests, NoGuests, Stored};
pub use deployment::unfetched;
pub(crate) use deployment::{Answer, Fetched, Offer};
pub use heat::{HeatGuest, Mailbox};
pub use server::{has_polled, note_fetch, note_poll};

/// The text of the config that has this id, or else this text itself.
pub async fn text_of(cx: &dyn Context, given: &str) -> Result<String> {
    let found = match Uuid::try_parse(given) {
        Ok(_) => cx.guests().config(given).await?,
        Err(_) => None,
    };
    match found.map(|found| found.config) {
        None => Ok(given.to_owned()),
        Some(Value::Null) => Ok(String::new()),
        Some(text) if crate::lost::is_in(&text) => Err(crate::lost::failure("Its config")),
        Some(Value::String(text)) => Ok(text),
        Some(_) => {
            let message = format!("Software config {given} holds data, where text is needed");
            Err(Failure::new("ValueError", message))
        }
    }
}

/// The entry of the config that a resource holds.
pub(crate) fn config_entry(stored: Stored<'_>) -> Option<Entry> {
    Config::id_in(stored.data).map(Entry::Config)
}

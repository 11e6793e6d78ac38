//! A handle whose guest signals through Zaqar, as a user that is made for it. One from Heat may also
//! have its signals in Swift.
//!
//! Several conditions may wait for one handle, so none takes a message out of the queue. Messages
//! expire, so each condition keeps its own copy of them.

use std::time::Duration;

use serde_json::json;
use settle_template::{Map, Value};
use uuid::Uuid;

use crate::guest::{HeatGuest, Mailbox};
use crate::{Context, GuestLogin, Instance, Result, Run, Step, guest};

pub(super) const TRANSPORT: &str = "ZAQAR_SIGNAL";

/// Keys in a handle's data. Stored names.
pub(super) const PASSWORD: &str = "password";
const LOGIN: &str = "login";
/// The key, in a condition's data, of the messages that it has read, by their ids. A stored name.
const MESSAGES: &str = "messages";

const QUEUE: &str = "signals";

fn user_name(handle: &Instance) -> String {
    format!("settle-{}", handle.id)
}

fn login(handle: &Instance) -> Option<GuestLogin> {
    guest::get(&handle.data, LOGIN)
}

/// One step of making the user. The password is stored before any call is made with it.
pub(super) async fn create(cx: &dyn Context, run: &mut Run) -> Result<Step> {
    let handle = &mut run.instance;
    let Some(password) = guest::get::<String>(&handle.data, PASSWORD) else {
        // It has a character of each class, for a Keystone that asks for that.
        guest::put(&mut handle.data, PASSWORD, &format!("Zz9-{}", Uuid::new_v4().simple()));
        return Ok(Step::Wait { pause: Duration::ZERO, on: "its guest's user to be made".into() });
    };
    let login = cx.cloud().await?.make_guest_user(&user_name(handle), &password).await?;
    guest::put(&mut handle.data, LOGIN, &login);
    Ok(Step::Done)
}

pub(super) async fn delete(cx: &dyn Context, handle: &Instance) -> Result<()> {
    if !handle.data.contains_key(PASSWORD) {
        return Ok(());
    }
    let login = login(handle);
    cx.cloud().await?.delete_guest_user(&user_name(handle), login.as_ref(), QUEUE).await
}

/// The handle's attribute `signal`.
pub(super) fn signal(handle: &Instance) -> Value {
    let mut signal = json!(login(handle));
    signal["queue_id"] = QUEUE.into();
    signal
}

/// Copies into a condition's data the messages that have come for its handle. False if the handle's
/// signals do not come that way.
pub(super) async fn read(cx: &dyn Context, handle: &Instance, data: &mut Map) -> Result<bool> {
    let from_heat = HeatGuest::of(&handle.data).unwrap_or_default();
    let new = match (login(handle).or_else(|| from_heat.login()), &from_heat.signals) {
        (_, Some(Mailbox::Object(url))) => cx.cloud().await?.stored_signals(url).await?,
        (Some(login), Some(Mailbox::Queue(queue))) => {
            cx.cloud().await?.guest_messages(&login, queue).await?
        }
        (Some(login), None) if from_heat.user_id.is_none() => {
            cx.cloud().await?.guest_messages(&login, QUEUE).await?
        }
        _ => return Ok(false),
    };
    let mut messages: Map = guest::get(data, MESSAGES).unwrap_or_default();
    messages.extend(new);
    guest::put(data, MESSAGES, &messages);
    Ok(true)
}

/// The bodies of the messages that a condition has read, oldest first.
pub(super) fn bodies(condition: &Instance) -> impl Iterator<Item = &Value> {
    condition.data.get(MESSAGES).and_then(Value::as_object).into_iter().flat_map(Map::values)
}

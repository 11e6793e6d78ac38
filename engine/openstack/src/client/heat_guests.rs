//! What Heat has made in the cloud for its guests: users, their project, objects and queues.

use serde::{Deserialize, Serialize};
use settle_resources::guest::{HeatGuest, Mailbox};
use settle_resources::{Connection, Failure, Result, StoredObject};
use settle_template::Value;

use super::objects::Place;
use super::{Cloud, KEYSTONE, ZAQAR};

/// How long Zaqar keeps a server's metadata, as with Heat.
const TTL_SECS: u64 = 3600;

/// What must go when a stack that has come from Heat is deleted. A stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HeatLeftovers {
    /// The project that Heat has made for the stack's users.
    pub project: Option<String>,
    /// Its guests.
    pub guests: Vec<HeatGuest>,
}

impl HeatLeftovers {
    /// Whether there is nothing to remove.
    pub fn is_empty(&self) -> bool {
        self.project.is_none() && self.guests.is_empty()
    }
}

impl Cloud {
    /// Puts a server's metadata where its agent reads it.
    pub async fn write_to(&self, guest: &HeatGuest, metadata: Value) -> Result<()> {
        match (&guest.metadata, guest.login()) {
            (Some(Mailbox::Object(url)), _) => {
                let Place { container, object } = &place(url)?;
                let object = StoredObject { container, name: object, owns_container: false };
                self.write_object(object, &metadata.to_string()).await
            }
            (Some(Mailbox::Queue(queue)), Some(login)) => {
                self.as_guest(&login).await?.post_messages(queue, TTL_SECS, &[metadata]).await
            }
            _ => Ok(()),
        }
    }

    /// Removes the objects and the queues of these guests.
    pub async fn remove_mailboxes(&self, guests: &[HeatGuest]) -> Result<()> {
        for guest in guests {
            for mailbox in guest.metadata.iter().chain(&guest.signals) {
                match (mailbox, guest.login()) {
                    (Mailbox::Object(url), _) => while !place(url)?.remove_some(self).await? {},
                    (Mailbox::Queue(queue), Some(login)) => {
                        let as_guest = self.as_guest(&login).await?;
                        as_guest.delete(ZAQAR, &["queues", queue]).send_if_present().await?;
                    }
                    (Mailbox::Queue(_), None) => {}
                }
            }
        }
        Ok(())
    }

    /// Removes the guests' users, with their keys, and the project. This login must manage their domain.
    pub async fn remove_stack_users(&self, leftovers: &HeatLeftovers) -> Result<()> {
        for user in leftovers.guests.iter().filter_map(|guest| guest.user_id.as_deref()) {
            self.delete(KEYSTONE, &["users", user]).send_if_present().await?;
        }
        if let Some(project) = &leftovers.project {
            self.delete(KEYSTONE, &["projects", project]).send_if_present().await?;
        }
        Ok(())
    }
}

pub(super) fn place(url: &str) -> Result<Place> {
    Place::of(url).ok_or_else(|| Failure::new("ValueError", "Heat has stored no temporary URL"))
}

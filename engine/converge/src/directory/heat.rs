//! Finding the resources whose guests Heat has set up, and reaching those that do not poll us.

use settle_resources::Failure;
use settle_resources::guest::{Guests, HeatGuest};
use settle_schema::{EntryKind, Resource};

use super::{Directory, holder};
use crate::Result;

impl Directory {
    /// The resource that has this user's id, or this access key.
    pub(crate) async fn with_heat_login(&self, login: &str) -> Result<Option<Resource>> {
        let entries = self.entries(&self.query(EntryKind::HeatLogin).about(login)).await?;
        match entries.first().and_then(holder) {
            Some(id) => self.resource(id).await,
            None => Ok(None),
        }
    }

    /// Others may write at the same time, from an older list. So each reads again after its write, and
    /// the last to write has seen that its list still holds.
    pub(super) async fn write_metadata(&self, id: &str) -> Result<(), Failure> {
        for server in self.servers(id).await? {
            let guest = HeatGuest::of(&server.instance.data).filter(|it| it.metadata.is_some());
            let (Some(guest), Ok(stack)) = (guest, server.stack.parse()) else { continue };
            let stack = self.engine.stack_by_id(stack, self.retry).await?;
            let (cloud, mut written) = (self.engine.cloud_of(&stack, self.retry).await?, None);
            loop {
                let deployed = self.deployed_to(id).await?;
                if written.as_ref() == Some(&deployed) {
                    break;
                }
                cloud
                    .write_to(&guest, guest.metadata_of(&server.instance, &deployed).into())
                    .await?;
                written = Some(deployed);
            }
        }
        Ok(())
    }
}

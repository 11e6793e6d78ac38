//! Guests and alarms that call with what Heat has given them. Each login opens its own resource only.

use std::time::Duration;

use settle_resources::guest::HeatGuest;
use settle_schema::{Resource, Stack, StackId};

use super::endpoint::{MetadataGrant, SIGNAL_TIMEOUT, SignalGrant};
use crate::directory::Directory;
use crate::signature::{ACCESS_KEY, Signed};
use crate::{Engine, Error, Result, Retry};

/// The resource whose login a caller has proved to have.
pub struct HeatCaller {
    /// Its stack.
    pub stack: Stack,
    /// The resource.
    pub resource: Resource,
}

impl HeatCaller {
    /// The stacks and names that Heat's URLs for it may have, since it may have moved.
    pub fn places(&self) -> impl Iterator<Item = (StackId, &str)> {
        let former = self.resource.moves.iter().map(|it| (it.stack, it.name()));
        [(self.stack.id, self.resource.name.as_str())].into_iter().chain(former)
    }

    /// The right to read its metadata.
    pub fn metadata_grant(&self) -> MetadataGrant {
        MetadataGrant(self.resource.id)
    }

    /// The right to signal it.
    pub fn signal_grant(&self) -> SignalGrant {
        SignalGrant { resource: self.resource.id, config: None }
    }
}

impl Engine {
    /// Whose a signed request is, if it is genuine. A signal waits for the database.
    pub async fn signed_by(
        &self,
        request: Signed<'_>,
        is_signal: bool,
    ) -> Result<Option<HeatCaller>> {
        let Some(key) = request.parameter(ACCESS_KEY) else { return Ok(None) };
        self.heat_caller(key, is_signal, |guest| {
            guest.keys.is_some_and(|(access, secret)| {
                access == key && request.is_by(&secret, guest.signed_url.as_deref())
            })
        })
        .await
    }

    /// The resource that Heat has made this Keystone user for.
    pub async fn stack_user(&self, id: &str, is_signal: bool) -> Result<Option<HeatCaller>> {
        self.heat_caller(id, is_signal, |guest| guest.user_id.as_deref() == Some(id)).await
    }

    async fn heat_caller(
        &self,
        login: &str,
        is_signal: bool,
        is_proved: impl Fn(HeatGuest) -> bool,
    ) -> Result<Option<HeatCaller>> {
        let (retry, limit) = match is_signal {
            true => (Retry::Forever, SIGNAL_TIMEOUT),
            false => (Retry::Brief, Duration::MAX),
        };
        let find = async {
            let found = Directory { retry, ..self.directory(None) }.with_heat_login(login).await?;
            let found = found.filter(|it| HeatGuest::of(&it.object.data).is_some_and(is_proved));
            let Some(resource) = found else { return Ok(None) };
            Ok(Some(HeatCaller { stack: self.stack_by_id(resource.stack, retry).await?, resource }))
        };
        let away =
            |_| Error::Unavailable("The database is away, so the signal is not stored.".into());
        tokio::time::timeout(limit, find).await.map_err(away)?
    }
}

//! A tree's cloud credential.
//!
//! It is stored with the tree, so that any worker can carry on with it. It is tied to one account,
//! because a delete takes "not found" as done: with a login to another project, a delete would
//! forget every object and remove none.

use std::{sync::Arc, time::Duration};

use moka::future::Cache;
use serde::{Deserialize, Serialize};
use settle_resources::{
    Failure, Needs,
    openstack::{Account, Cloud, Credentials},
};
use settle_schema::{Digest, Stack, StackId, TraversalId};

use crate::{Engine, Error, Patience};

/// The stored form.
#[derive(Serialize, Deserialize)]
struct Credential {
    credentials: Credentials,
    account: Account,
}

/// This process's logins.
pub(crate) struct Clouds {
    own: Option<Credentials>,
    /// Trees with the same credentials share a token, and a limit on concurrent calls.
    by_credentials: Cache<Digest, Arc<Cloud>>,
    by_traversal: Cache<TraversalId, Arc<Cloud>>,
}

impl Clouds {
    pub(crate) fn new(own: Option<Credentials>) -> Self {
        let minutes = |count: u64| Duration::from_secs(60 * count);
        Self {
            own,
            by_credentials: Cache::builder().max_capacity(1000).time_to_idle(minutes(30)).build(),
            by_traversal: Cache::builder().max_capacity(10_000).time_to_live(minutes(1)).build(),
        }
    }

    pub(crate) async fn tidy(&self) {
        self.by_credentials.run_pending_tasks().await;
        self.by_traversal.run_pending_tasks().await;
    }
}

const NO_CREDENTIALS: &str = "This stack has OpenStack resources, and there are no cloud \
    credentials. Set the OS_* variables, or name an entry of clouds.yaml with OS_CLOUD.";

impl Engine {
    /// Checks a request against the cloud, and answers with the credential to store, if any.
    ///
    /// A tree that has never needed a cloud never logs in to one.
    pub(crate) async fn admit(
        &self,
        tree: Option<StackId>,
        offered: Option<&Credentials>,
        needs: &Needs,
    ) -> Result<Option<Arc<str>>, Error> {
        let stored = match tree {
            Some(root) => self.stored_credential(root, Patience::Brief).await?,
            None => None,
        };
        let needed = !needs.services.is_empty() || !needs.constraints.is_empty();
        let credentials = match (offered, &stored) {
            (_, None) if !needed => return Ok(None),
            (Some(offered), _) => offered,
            (None, Some(stored)) => &stored.credentials,
            (None, None) => {
                let own = self.clouds().own.as_ref();
                own.ok_or_else(|| Error::Invalid(NO_CREDENTIALS.into()))?
            }
        };
        let cloud = self.connect(credentials).await?;
        let account = cloud.account().await.map_err(Error::from_cloud)?;
        if let Some(stored) = stored.as_ref().filter(|stored| stored.account != account) {
            return Err(Error::Precondition(format!(
                "This stack's resources are in {}, and these credentials are for {account}.",
                stored.account
            )));
        }
        cloud.check(needs).await.map_err(Error::from_cloud)?;
        Ok(Some(to_json(&Credential { credentials: credentials.clone(), account })?.into()))
    }

    /// The cloud that a stack's resources are in.
    pub(crate) async fn cloud_of(
        &self,
        stack: &Stack,
        patience: Patience,
    ) -> Result<Arc<Cloud>, Failure> {
        let login = async {
            match self.stored_credential(stack.root, patience).await? {
                Some(stored) => self.connect(&stored.credentials).await,
                None => Err(Error::Invalid(NO_CREDENTIALS.into())),
            }
        };
        let cloud = self.clouds().by_traversal.try_get_with(stack.traversal.id, login).await;
        Ok(cloud.map_err(Error::from)?)
    }

    async fn stored_credential(
        &self,
        root: StackId,
        patience: Patience,
    ) -> Result<Option<Credential>, Error> {
        let text = patience.retry(|| self.store().credential(root)).await?;
        // serde's message may quote the text.
        let unreadable = |_| Error::Internal("the stored cloud credential is unreadable".into());
        text.map(|text| serde_json::from_str(&text).map_err(unreadable)).transpose()
    }

    async fn connect(&self, credentials: &Credentials) -> Result<Arc<Cloud>, Error> {
        let key = self.store().keyring().digest(to_json(credentials)?.as_bytes());
        let cloud =
            async { Cloud::new(credentials.clone()).map(Arc::new).map_err(Error::from_cloud) };
        Ok(self.clouds().by_credentials.try_get_with(key, cloud).await?)
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}

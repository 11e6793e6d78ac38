//! From a stored credential to a login, and the end of a trust.

use std::sync::Arc;

use async_trait::async_trait;
use settle_openstack::{Cloud, Credentials, Secret, Successor, Trust};
use settle_resources::Failure;
use settle_schema::{Stack, StackId, TraversalId, TraversalMode};

use super::{Access, Credential, NO_CREDENTIALS};
use crate::definition::to_json;
use crate::memory::uncharged;
use crate::{BoxResult, Engine, Error, Retry};

/// Finds a tree's credential for the work of one traversal.
struct Finder {
    engine: Engine,
    root: StackId,
    traversal: TraversalId,
    retry: Retry,
}

impl Finder {
    async fn cached(&self) -> Result<Arc<Cloud>, Failure> {
        let Self { engine, root, traversal, retry } = self;
        let login = async {
            match engine.stored_credential(*root, *retry).await? {
                Some(stored) => engine.open(&stored).await,
                None => Err(Error::Invalid(NO_CREDENTIALS.into()).into()),
            }
        };
        let cloud = engine.clouds().by_traversal.try_get_with(*traversal, uncharged(login)).await;
        cloud.map_err(Arc::unwrap_or_clone)
    }
}

/// A later request may store another credential, and delete the trust that an action began with.
#[async_trait]
impl Successor for Finder {
    async fn cloud(&self) -> Result<Arc<Cloud>, Failure> {
        self.engine.clouds().by_traversal.invalidate(&self.traversal).await;
        self.cached().await
    }
}

impl Engine {
    /// The cloud that a stack's resources are in.
    pub(crate) fn cloud_of<'a>(
        &'a self,
        stack: &'a Stack,
        retry: Retry,
    ) -> BoxResult<'a, Arc<Cloud>, Failure> {
        Box::pin(async move {
            let (engine, root, traversal) = (self.clone(), stack.root, stack.traversal.id);
            let finder = Finder { engine, root, traversal, retry };
            Ok(Arc::new(finder.cached().await?.followed_by(finder)))
        })
    }

    /// Deletes the trusts in a tree's credential. One that can be passed on stays if the tree has left
    /// objects in the cloud, since those may act through it. Heat's own stays if the tree is abandoned.
    pub fn revoke_credential(&self, root: StackId) -> BoxResult<'_, (), Failure> {
        Box::pin(async move {
            let Some(stored) = self.stored_credential(root, Retry::Brief).await? else {
                return Ok(());
            };
            let stack = self.stack_by_id(root, Retry::Brief).await?;
            let is_abandoned = stack.traversal.mode == TraversalMode::Abandoning;
            if !stored.leftovers.is_empty() && !is_abandoned {
                self.remove_leftovers(&stored).await?;
            }
            let stays = |it: &Trust| {
                (it.allows_redelegation && !stack.retained.is_empty())
                    || (is_abandoned && stored.is_heats(it))
            };
            let trusts = Vec::from_iter(stored.trusts().filter(|it| !stays(it)));
            futures::future::join_all(trusts.into_iter().map(|it| self.revoke(it)))
                .await
                .into_iter()
                .collect()
        })
    }

    /// Keystone lets an admin delete a trust, or its trustor. The service user may not be the
    /// first, and can act as the second only while the trust works. So both are tried.
    pub(super) async fn revoke(&self, trust: &Trust) -> Result<(), Failure> {
        let trustee = self.trustee()?;
        match self.connect(trustee).await?.delete_trust(trust).await {
            Err(failure) if !failure.transient => {
                Cloud::through(trust, trustee.clone())?.delete_trust(trust).await
            }
            outcome => outcome,
        }
    }

    pub(super) async fn open(&self, credential: &Credential) -> Result<Arc<Cloud>, Failure> {
        let trust = match &credential.access {
            Access::Credentials(credentials) => return self.connect(credentials).await,
            Access::Token(token) => {
                return self.connect_with_token(token, &credential.account.region).await;
            }
            Access::Trust(trust) => trust,
        };
        let user = self.trustee_id().await?;
        if user != trust.trustee {
            let problem = format!("logs in as user {user}, not as {}", trust.trustee);
            return Err(not_the_trustee(&problem));
        }
        let trustee = self.trustee()?.clone().in_region(credential.account.region.clone());
        self.share(to_json(&(trust, &credential.account))?, || Cloud::through(trust, trustee)).await
    }

    pub(super) async fn connect_with_token(
        &self,
        token: &Secret,
        region: &Option<String>,
    ) -> Result<Arc<Cloud>, Failure> {
        let service = self.connect(self.trustee()?).await?;
        let lent = || Cloud::lent(token.clone(), region.clone(), service);
        self.share(to_json(&(token, region))?, lent).await
    }

    pub(super) async fn connect(&self, credentials: &Credentials) -> Result<Arc<Cloud>, Failure> {
        self.share(to_json(credentials)?, || Cloud::new(credentials.clone())).await
    }

    /// The id of the user that this process logs in as.
    pub(super) async fn trustee_id(&self) -> Result<String, Failure> {
        Ok(self.connect(self.trustee()?).await?.identity().await?.user_id)
    }

    pub(super) fn trustee(&self) -> Result<&Credentials, Failure> {
        self.clouds().own.as_ref().ok_or_else(|| not_the_trustee("has no cloud credentials"))
    }

    async fn share(
        &self,
        access: String,
        make: impl FnOnce() -> Result<Cloud, Failure>,
    ) -> Result<Arc<Cloud>, Failure> {
        let key = self.store().keyring().digest(access.as_bytes());
        let cloud = self.clouds().by_access.try_get_with(key, async { make().map(Arc::new) });
        cloud.await.map_err(Arc::unwrap_or_clone)
    }
}

fn not_the_trustee(problem: &str) -> Failure {
    let message = format!(
        "This stack reaches the cloud with the help of the service user, and \
         this process {problem}. Give every server and worker the service user's OS_* variables."
    );
    Failure::new("AuthorizationFailure", message)
}

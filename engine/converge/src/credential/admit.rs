//! Which credential a request leaves with its tree.
//!
//! A template must never run with more rights than the user who sent it. So each request brings
//! its own credential, and a trust is kept only for the very user and roles that made it.

use std::sync::Arc;

use settle_openstack::{Account, Cloud, Login, NamesInUse, Trust};
use settle_resources::{Failure, Needs};
use settle_schema::{Action, Resource, StackId};

use super::{Access, Credential, NO_CREDENTIALS};
use crate::definition::to_json;
use crate::plan::has_object;
use crate::{BoxResult, Engine, Error, Request, Result, Retry};

/// A request's credential, on its way to being committed.
#[must_use = "a trust is left behind unless the commit goes through `conclude`"]
pub(crate) struct Admission<'a> {
    engine: &'a Engine,
    credential: Option<Arc<str>>,
    /// The trust that the tree had.
    old: Option<Trust>,
    /// The trust in `credential`.
    new: Option<Trust>,
}

impl Admission<'_> {
    /// The credential to store, if the tree's is not to stay as it is.
    pub(crate) fn credential(&self) -> Option<&Arc<str>> {
        self.credential.as_ref()
    }

    /// Awaits the commit that stores the credential, and deletes the trusts that it leaves unused.
    pub(crate) async fn conclude<T>(
        &self,
        root: StackId,
        commit: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let outcome = commit.await;
        // A commit that went unanswered may yet land, so neither trust is known to be unused.
        let unknown = matches!(outcome, Err(Error::Unavailable(_)));
        if self.credential.is_some()
            && self.old != self.new
            && !unknown
            && let Err(failure) = self.tidy(root).await
        {
            tracing::warn!(stack = %root, %failure, "a trust that is not needed was not deleted");
        }
        outcome
    }

    /// The database says which is in use: a success may be that of a concurrent repeat.
    async fn tidy(&self, root: StackId) -> Result<(), Failure> {
        let stored = self.engine.stored_credential(root, Retry::Brief).await?;
        let in_use = Vec::from_iter(stored.iter().flat_map(Credential::trusts));
        for trust in self.new.iter().chain(&self.old).filter(|trust| !in_use.contains(trust)) {
            self.engine.revoke(trust).await?;
        }
        Ok(())
    }
}

/// A credential that has passed its checks, and its login.
enum Checked {
    /// The tree has none, and needs none.
    Unneeded,
    /// The stored one stays.
    Stored(Arc<Cloud>),
    /// This one is stored as it is.
    Given(Credential, Arc<Cloud>),
    /// The token of a caller whom Keystone has authenticated.
    Token(Credential, Arc<Cloud>),
}

impl Engine {
    /// Checks a request against the cloud, and gets the credential that its operation will use.
    ///
    /// A tree that has never needed a cloud never logs in to one.
    pub(crate) fn admission<'e: 'a, 'a>(
        &'e self,
        tree: Option<StackId>,
        request: &'a Request,
        needs: &'a Needs,
    ) -> BoxResult<'a, Admission<'e>> {
        Box::pin(async move {
            let stored = self.stored_for(tree).await?;
            let credential = match self.check_request(tree, stored.as_ref(), request, needs).await?
            {
                Checked::Unneeded | Checked::Stored(_) => None,
                Checked::Given(credential, _) => Some(credential),
                Checked::Token(token, cloud) => Some(
                    self.token_to_trust(token, &cloud, stored.as_ref(), needs)
                        .await
                        .map_err(Error::from_cloud)?,
                ),
            };
            self.admit(stored.as_ref(), credential)
        })
    }

    /// The same for a delete. An admin from another project may delete with their own token, once the
    /// tree's credential has stopped working, as it does when its user leaves.
    pub(crate) async fn admission_to_delete(
        &self,
        root: StackId,
        request: &Request,
    ) -> Result<Admission<'_>> {
        let tree = request.credentials.as_ref().map(|_| root);
        let refusal = match self.admission(tree, request, &Needs::default()).await {
            Err(refusal @ Error::Invalid(_)) => refusal,
            outcome => return outcome,
        };
        let is_from_elsewhere =
            request.user.as_ref().is_some_and(|it| it.project != request.project);
        let (Some(stored), Some(Login::Token { token }), true) = (
            self.stored_for(tree).await?,
            request.credentials.as_ref().map(|it| &it.method),
            is_from_elsewhere,
        ) else {
            return Err(refusal);
        };
        self.require_reach_of_admins(root, &request.project).await?;
        let credential = Credential { access: Access::Token(token.clone()), ..stored.clone() };
        self.admit(Some(&stored), Some(credential))
    }

    /// Some services answer "not found" for another project's object, which would then be forgotten.
    /// And an export may name what its sender could only see, which an admin's token would delete.
    async fn require_reach_of_admins(&self, root: StackId, project: &str) -> Result<()> {
        let stack = self.stack_by_id(root, Retry::Brief).await?;
        let (is_adopted, mut beyond) =
            (stack.is_adopted || stack.state.action == Action::Adopt, None);
        let note = |resource: Resource| {
            let kind = self.catalog().get(&resource.implementation).map(|it| it.descriptor());
            let service = kind.filter(|it| it.acts_outside()).and_then(|it| it.service.as_ref());
            if service.is_some_and(|it| is_adopted || !Cloud::shows_admins_every_project(it))
                && resource.object.physical_id.is_some()
                && !resource.retains_object()
            {
                beyond.get_or_insert((resource.name, resource.type_name));
            }
        };
        self.scan_resources(root, Retry::Brief, note).await?;
        beyond.map_or(Ok(()), |(name, kind)| {
            Err(Error::Invalid(format!(
                "The stack's own login has stopped working, and {name} ({kind}) can be deleted only from \
                 within its project. Give yourself a role in project {project}, and use a token for that."
            )))
        })
    }

    fn admit(&self, stored: Option<&Credential>, new: Option<Credential>) -> Result<Admission<'_>> {
        let credential = new.map(|it| it.following(stored));
        Ok(Admission {
            engine: self,
            old: stored.and_then(Credential::trust).cloned(),
            new: credential.as_ref().and_then(Credential::trust).cloned(),
            credential: credential.as_ref().map(to_json).transpose()?.map(Arc::from),
        })
    }

    /// Makes the checks of [`Self::admission`], and changes nothing. Answers with the login that the
    /// operation would use.
    pub(crate) async fn check_needs(
        &self,
        tree: Option<StackId>,
        request: &Request,
        needs: &Needs,
    ) -> Result<Option<Arc<Cloud>>> {
        let stored = self.stored_for(tree).await?;
        Ok(match self.check_request(tree, stored.as_ref(), request, needs).await? {
            Checked::Unneeded => None,
            Checked::Stored(cloud) | Checked::Given(_, cloud) | Checked::Token(_, cloud) => {
                Some(cloud)
            }
        })
    }

    async fn stored_for(&self, tree: Option<StackId>) -> Result<Option<Credential>> {
        match tree {
            Some(root) => self.stored_credential(root, Retry::Brief).await,
            None => Ok(None),
        }
    }

    async fn names_in_use(&self, tree: Option<StackId>) -> Result<NamesInUse, Failure> {
        let mut names = NamesInUse::default();
        let Some(root) = tree else { return Ok(names) };
        let add = |resource: Resource| {
            let kind = self.catalog().get(&resource.implementation);
            let Some(kind) = kind.filter(|_| has_object(&resource)) else { return };
            for properties in resource.former_properties.iter().chain([&resource.properties]) {
                names.add(kind.descriptor(), properties);
            }
        };
        self.scan_resources(root, Retry::Brief, add).await?;
        Ok(names)
    }

    async fn check_request(
        &self,
        tree: Option<StackId>,
        stored: Option<&Credential>,
        request: &Request,
        needs: &Needs,
    ) -> Result<Checked> {
        if stored.is_none() && needs.services.is_empty() && needs.constraints.is_empty() {
            return Ok(Checked::Unneeded);
        }
        // Where users have names, our own login is the service's, and stands in for nobody.
        let authenticated = request.user.is_some();
        let own = self.clouds().own.as_ref().filter(|_| !authenticated && stored.is_none());
        let Some(credentials) = request.credentials.as_ref().or(own) else {
            let stored = stored.ok_or_else(|| Error::Invalid(NO_CREDENTIALS.into()))?;
            return self.check_stored(tree, stored, needs).await;
        };
        let (access, cloud) = match &credentials.method {
            Login::Token { token } if authenticated => (
                Access::Token(token.clone()),
                self.connect_with_token(token, &credentials.region).await,
            ),
            _ => (Access::Credentials(credentials.clone().into()), self.connect(credentials).await),
        };
        let cloud = cloud.map_err(Error::from_cloud)?;
        let account = cloud.account().await.map_err(Error::from_cloud)?;
        if authenticated && account.project_id != request.project {
            // An admin from elsewhere, whose token would make objects in the wrong project.
            let stored = stored.ok_or_else(|| from_elsewhere(request, &account))?;
            return self.check_stored(tree, stored, needs).await;
        }
        if let Some(stored) = stored.filter(|stored| stored.account != account) {
            return Err(Error::Precondition(format!(
                "This stack's resources are in {}, and these credentials are for {account}.",
                stored.account
            )));
        }
        Box::pin(cloud.check(needs, self.names_in_use(tree))).await.map_err(Error::from_cloud)?;
        let credential = Credential::new(access, account);
        Ok(if authenticated {
            Checked::Token(credential, cloud)
        } else {
            Checked::Given(credential, cloud)
        })
    }

    async fn check_stored(
        &self,
        tree: Option<StackId>,
        stored: &Credential,
        needs: &Needs,
    ) -> Result<Checked> {
        let checked = async {
            let cloud = self.open(stored).await?;
            cloud.verify().await?;
            Box::pin(cloud.check(needs, self.names_in_use(tree)))
                .await
                .map(|()| Checked::Stored(cloud))
        };
        checked.await.map_err(Error::from_cloud)
    }

    /// A trust in place of a token: the tree's own if that will do, or else a new one. For a
    /// caller who cannot make one, the token has to do.
    async fn token_to_trust(
        &self,
        token: Credential,
        caller: &Cloud,
        stored: Option<&Credential>,
        needs: &Needs,
    ) -> Result<Credential, Failure> {
        let identity = caller.identity().await?;
        // Every service sees the trust's tokens, so they can be passed on only where one needs that.
        // It stays so: to delete a remote stack, Heat may have to replace its own trust.
        let held = || stored.into_iter().flat_map(Credential::trusts);
        let passes_on = Cloud::passes_trust_on(needs) || held().any(|it| it.allows_redelegation);
        let will_do = |it: &&Trust| it.stands_for(&identity) && it.allows_redelegation == passes_on;
        for trust in Vec::from_iter(held().filter(will_do)) {
            let kept = Credential { access: Access::Trust(trust.clone()), ..token.clone() };
            match async { self.open(&kept).await?.verify().await }.await {
                Ok(()) => return Ok(kept),
                Err(failure) if failure.transient => return Err(failure),
                Err(failure) => tracing::info!(%failure, "replacing a trust that does not work"),
            }
        }
        let trustee = self.trustee_id().await?;
        let trust = match passes_on {
            true => caller.create_trust_to_pass_on(&trustee).await?,
            false => caller.create_trust(&trustee).await?,
        };
        Ok(match trust {
            Some(trust) => Credential { access: Access::Trust(trust), ..token },
            None => token,
        })
    }
}

fn from_elsewhere(request: &Request, account: &Account) -> Error {
    Error::Invalid(format!(
        "OpenStack resources are made in the project of the token, which is {}. Use a token for \
         project {}.",
        account.project_id, request.project
    ))
}

//! The credential of a tree that has come from Heat.
//!
//! Heat's trust is to the service user, so it works on as long as Settle logs in as that user.

use std::sync::Arc;

use settle_openstack::{Account, Cloud, Credentials, HeatLeftovers, Login, Principal, Trust};
use settle_resources::Failure;
use settle_schema::heat;

use super::{Access, Credential};
use crate::definition::to_json;
use crate::{Engine, Error, Result};

/// What is stored, and the login that it gives, or why it gives none.
pub(crate) struct HeatCredential {
    pub(crate) credential: Option<Arc<str>>,
    pub(crate) cloud: Result<Option<Arc<Cloud>>, String>,
}

impl Engine {
    pub(crate) async fn heat_credential(
        &self,
        tree: &heat::Tree,
        leftovers: HeatLeftovers,
        allows_redelegation: bool,
    ) -> Result<HeatCredential> {
        let login = tree.login.as_ref().filter(|it| it.trust_id.is_some() || it.password.is_some());
        let (Some(login), Some(root)) = (login, tree.stacks.first()) else {
            return Ok(HeatCredential { credential: None, cloud: Ok(None) });
        };
        let own = self.clouds().own.as_ref().ok_or_else(|| {
            Error::Invalid(
                "its login needs the service user's: set the OS_* variables or --os-cloud".into(),
            )
        })?;
        let region = async { self.connect(own).await?.account().await }.await;
        let account =
            Account { project_id: root.tenant.clone(), ..region.map_err(Error::from_cloud)? };
        let access = match &login.trust_id {
            Some(id) => Access::Trust(Trust {
                id: id.clone(),
                trustor: login.trustor_user_id.clone(),
                trustee: self.trustee_id().await.map_err(Error::from_cloud)?,
                roles: Default::default(),
                allows_redelegation,
            }),
            None => Access::Credentials(with_password(own, login, &root.tenant).into()),
        };
        let heat_trust = login.trust_id.clone();
        let mut credential =
            Credential { leftovers, heat_trust, ..Credential::new(access, account) };
        let opened = async {
            let cloud = self.open(&credential).await?;
            Ok::<_, Failure>((cloud.identity().await?, cloud))
        };
        let cloud = match opened.await {
            Ok((identity, cloud)) => {
                if let Access::Trust(trust) = &mut credential.access {
                    trust.roles = identity.roles.into_iter().map(|role| role.id).collect();
                }
                Ok(Some(cloud))
            }
            Err(failure) if failure.transient => return Err(Error::from_cloud(failure)),
            Err(failure) => Err(failure.message),
        };
        Ok(HeatCredential { credential: Some(to_json(&credential)?.into()), cloud })
    }

    /// Removes what Heat has made for a tree's guests. What is refused is logged, and left.
    pub(super) async fn remove_leftovers(&self, credential: &Credential) -> Result<(), Failure> {
        let leftovers = &credential.leftovers;
        let mailboxes =
            async { self.open(credential).await?.remove_mailboxes(&leftovers.guests).await };
        let users =
            async { self.connect(self.trustee()?).await?.remove_stack_users(leftovers).await };
        let has_mailboxes =
            leftovers.guests.iter().any(|it| it.metadata.is_some() || it.signals.is_some());
        if has_mailboxes {
            unless_refused(mailboxes.await, leftovers)?;
        }
        unless_refused(users.await, leftovers)
    }
}

fn unless_refused(outcome: Result<(), Failure>, leftovers: &HeatLeftovers) -> Result<(), Failure> {
    match outcome {
        Err(failure) if !failure.transient => {
            tracing::warn!(%failure, stack_user_project = leftovers.project, "what Heat has made for a stack's guests is left");
            Ok(())
        }
        outcome => outcome,
    }
}

/// Heat stores no domain with a user's name.
fn with_password(own: &Credentials, login: &heat::Login, project: &str) -> Credentials {
    let name = login.username.clone().unwrap_or_default();
    let user = Principal::Name { name, domain: settle_openstack::Domain::Id("default".into()) };
    let password = login.password.as_deref().unwrap_or_default().into();
    let project = Some(Principal::Id { id: project.to_owned() });
    Credentials { method: Login::Password { user, password }, project, ..own.clone() }
}

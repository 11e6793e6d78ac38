//! A tree's cloud credential.
//!
//! It is stored with the tree, so that any worker can carry on with it. It is tied to one account,
//! because a delete takes "not found" as done: with a login to another project, a delete would
//! forget every object and remove none.
//!
//! A token ends, perhaps before its operation does. So where Keystone authenticates the caller,
//! the tree holds a trust from the caller to the service user. Each process has that user's login
//! among its own settings: the password is never stored, and can be changed.

mod admit;
mod clouds;
mod heat;
mod project;

use serde::{Deserialize, Serialize};
use settle_openstack::{Account, Credentials, HeatLeftovers, Secret, Trust};
use settle_schema::StackId;

use crate::{Engine, Error, Result, Retry};

pub(crate) use admit::Admission;

const NO_CREDENTIALS: &str = "This stack has OpenStack resources, and there are no cloud \
    credentials. Set the OS_* variables, or name an entry of clouds.yaml with OS_CLOUD.";

/// The stored form.
#[derive(Clone, Serialize, Deserialize)]
struct Credential {
    #[serde(flatten)]
    access: Access,
    account: Account,
    /// The trusts that the tree has had, and that services may have made their own from. Keystone
    /// would delete those too, so these stay for as long as the tree does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Trust>,
    /// What goes when the credential does, if the tree has come from Heat.
    #[serde(default, skip_serializing_if = "HeatLeftovers::is_empty")]
    leftovers: HeatLeftovers,
    /// The id of Heat's own trust for such a tree. Heat needs it on the way back, so only a delete ends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    heat_trust: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Access {
    /// A login that is complete in itself.
    Credentials(Box<Credentials>),
    /// The token of a caller whom Keystone has authenticated.
    Token(Secret),
    /// A trust from such a caller to the service user.
    Trust(Trust),
}

impl Credential {
    fn new(access: Access, account: Account) -> Self {
        let (earlier, leftovers, heat_trust) = Default::default();
        Self { access, account, earlier, leftovers, heat_trust }
    }

    fn is_heats(&self, trust: &Trust) -> bool {
        self.heat_trust.as_ref() == Some(&trust.id)
    }

    fn trust(&self) -> Option<&Trust> {
        match &self.access {
            Access::Credentials(_) | Access::Token(_) => None,
            Access::Trust(trust) => Some(trust),
        }
    }

    fn trusts(&self) -> impl Iterator<Item = &Trust> {
        self.trust().into_iter().chain(&self.earlier)
    }

    /// The same, in place of a stored one.
    fn following(mut self, stored: Option<&Self>) -> Self {
        let all = stored.into_iter().flat_map(Self::trusts);
        self.heat_trust = stored.and_then(|it| it.heat_trust.clone());
        let kept = all.filter(|it| {
            (it.allows_redelegation || self.is_heats(it)) && Some(*it) != self.trust()
        });
        self.earlier = kept.cloned().collect();
        self.leftovers = stored.map(|it| it.leftovers.clone()).unwrap_or_default();
        self
    }
}

impl Engine {
    async fn stored_credential(&self, root: StackId, retry: Retry) -> Result<Option<Credential>> {
        let text = retry.run(|| self.store().credential(root)).await?;
        // serde's message may quote the text.
        let unreadable = |_| Error::Internal("the stored cloud credential is unreadable".into());
        text.map(|text| serde_json::from_str(&text).map_err(unreadable)).transpose()
    }
}

//! Logins that a stack brings itself, to another project or another cloud.
//!
//! A user chooses where such a login goes, and the Keystone there chooses where the later calls go.
//! So besides the stack's own Keystone, only those count that the operator has named.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use settle_resources::{Failure, Result};
use url::Url;

use super::Cloud;
use super::session::keystone_url;
use crate::credentials::Credentials;

/// How many such logins are kept for one of ours.
const MAX_KEPT: usize = 64;

static ALLOWED: OnceLock<Vec<Url>> = OnceLock::new();

impl Cloud {
    /// Lets this process's stacks log in at these Keystones. Only the first call counts.
    pub fn allow_others(keystones: &[Url]) -> Result<()> {
        let roots =
            keystones.iter().map(|url| keystone_url(url.as_str())).collect::<Result<_>>()?;
        ALLOWED.get_or_init(|| roots);
        Ok(())
    }

    /// The login that `key` stands for. `read` is awaited only if it is not kept.
    pub(crate) async fn elsewhere(
        &self,
        key: String,
        read: BoxFuture<'_, Result<Credentials>>,
    ) -> Result<Arc<Self>> {
        if let Some(kept) = self.shared.others.lock().get(&key) {
            return Ok(kept.clone());
        }
        let mut credentials = read.await?;
        let keystone = keystone_url(&credentials.auth_url)?;
        if keystone == self.shared.keystone {
            credentials.ca_pem = credentials.ca_pem.or(self.shared.credentials.ca_pem.clone());
        } else if !ALLOWED.get().is_some_and(|allowed| allowed.contains(&keystone)) {
            return Err(Failure::unsupported(format!(
                "A stack may not log in at {}. Whoever runs Settle can allow that with --allow-cloud",
                keystone.origin().ascii_serialization()
            )));
        }
        let (cloud, mut others) = (Arc::new(Self::new(credentials)?), self.shared.others.lock());
        if others.len() >= MAX_KEPT {
            others.clear();
        }
        Ok(others.entry(key).or_insert(cloud).clone())
    }
}

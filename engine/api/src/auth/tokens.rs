//! What Keystone says about tokens, remembered for a short while.
//!
//! Clients poll, and each poll would otherwise cost Keystone more than it costs us. Entries are
//! found by a hash, so the cache holds no token.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use aws_lc_rs::digest::{SHA256, digest};
use moka::{Expiry, future::Cache};
use settle_resources::openstack::{Cloud, Identity, Secret};

use super::Refusal;

const CAPACITY: u64 = 10_000;
/// How long a token may still be accepted after it is revoked.
const ACCEPTED_FOR: Duration = Duration::from_secs(30);
const REFUSED_FOR: Duration = Duration::from_secs(5);
const UNKNOWN_FOR: Duration = Duration::from_secs(1);

pub(super) type Verdict = Result<Arc<Identity>, Refusal>;

pub(super) struct Tokens {
    service: Cloud,
    verdicts: Cache<Box<[u8]>, Verdict>,
}

impl Tokens {
    pub(super) fn new(service: Cloud) -> Self {
        let verdicts = Cache::builder().max_capacity(CAPACITY).expire_after(Lifetime).build();
        Self { service, verdicts }
    }

    /// Whose token this is. Concurrent callers share one question to Keystone.
    pub(super) async fn identify(&self, token: &Secret) -> Verdict {
        let key = digest(&SHA256, token.expose().as_bytes()).as_ref().into();
        self.verdicts.get_with(key, Box::pin(self.ask(token))).await
    }

    async fn ask(&self, token: &Secret) -> Verdict {
        match self.service.identify(token).await {
            Ok(identity) => identity.map(Arc::new).ok_or_else(bad_token),
            Err(failure) => {
                // The cause is about the service's own login, so it is not for a stranger.
                tracing::error!(%failure, "cannot validate a token");
                Err(Refusal::Unavailable("Keystone cannot check your token now. Try again.".into()))
            }
        }
    }
}

pub(super) fn bad_token() -> Refusal {
    Refusal::Unauthenticated("The token is not valid. It may have expired or been revoked.".into())
}

/// How long a verdict holds.
pub(super) fn lifetime(verdict: &Verdict, now: SystemTime) -> Duration {
    match verdict {
        Ok(identity) => {
            identity.expires_at.duration_since(now).unwrap_or_default().min(ACCEPTED_FOR)
        }
        Err(Refusal::Unavailable(_)) => UNKNOWN_FOR,
        Err(_) => REFUSED_FOR,
    }
}

struct Lifetime;

impl<K> Expiry<K, Verdict> for Lifetime {
    fn expire_after_create(&self, _: &K, verdict: &Verdict, _: Instant) -> Option<Duration> {
        Some(lifetime(verdict, SystemTime::now()))
    }

    // Without this, a verdict that replaces an expired one could inherit its end.
    fn expire_after_update(
        &self,
        key: &K,
        verdict: &Verdict,
        now: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        self.expire_after_create(key, verdict, now)
    }
}

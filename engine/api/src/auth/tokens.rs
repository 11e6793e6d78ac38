//! A short-lived cache of Keystone's token validations.
//!
//! Clients poll, and each poll would otherwise cost Keystone more than it costs us. Entries are
//! found by a hash, so the cache holds no token.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use aws_lc_rs::digest::{SHA256, digest};
use moka::{Expiry, future::Cache};
use settle_openstack::{Cloud, Identity, Secret};

use super::AuthError;

const CAPACITY: u64 = 10_000;
/// How long a token may still be accepted after it is revoked.
const ACCEPTED_FOR: Duration = Duration::from_secs(30);
const REFUSED_FOR: Duration = Duration::from_secs(5);
const UNKNOWN_FOR: Duration = Duration::from_secs(1);

pub(super) type Validation = Result<Arc<Identity>, AuthError>;

pub(super) struct Tokens {
    service: Cloud,
    validations: Cache<Box<[u8]>, Validation>,
}

impl Tokens {
    pub(super) fn new(service: Cloud) -> Self {
        let validations = Cache::builder().max_capacity(CAPACITY).expire_after(Lifetime).build();
        Self { service, validations }
    }

    /// Whose token this is. Concurrent callers share one call to Keystone.
    pub(super) async fn identify(&self, token: &Secret) -> Validation {
        let key = digest(&SHA256, token.expose().as_bytes()).as_ref().into();
        self.validations.get_with(key, Box::pin(self.validate(token))).await
    }

    async fn validate(&self, token: &Secret) -> Validation {
        match self.service.identify(token).await {
            Ok(identity) => identity.map(Arc::new).ok_or_else(bad_token),
            Err(failure) => {
                // The cause is about the service's own login, so the caller must not see it.
                tracing::error!(%failure, "cannot validate a token");
                Err(AuthError::Unavailable(
                    "Keystone cannot check your token now. Try again.".into(),
                ))
            }
        }
    }
}

pub(super) fn bad_token() -> AuthError {
    AuthError::Unauthenticated(
        "The token is not valid. It may have expired or been revoked.".into(),
    )
}

/// How long a validation is cached.
pub(super) fn lifetime(validation: &Validation, now: SystemTime) -> Duration {
    match validation {
        Ok(identity) => {
            identity.expires_at.duration_since(now).unwrap_or_default().min(ACCEPTED_FOR)
        }
        Err(AuthError::Unavailable(_)) => UNKNOWN_FOR,
        Err(_) => REFUSED_FOR,
    }
}

struct Lifetime;

impl<K> Expiry<K, Validation> for Lifetime {
    fn expire_after_create(&self, _: &K, validation: &Validation, _: Instant) -> Option<Duration> {
        Some(lifetime(validation, SystemTime::now()))
    }

    // Without this, a validation that replaces an expired one could inherit its expiry.
    fn expire_after_update(
        &self,
        key: &K,
        validation: &Validation,
        now: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        self.expire_after_create(key, validation, now)
    }
}

//! The live workers, and the order in which a key prefers them.
//!
//! The order is by rendezvous hashing, so every process agrees on it without talking, and a worker
//! that joins or leaves moves only its own share of the trees.

use std::{
    sync::{Arc, Once},
    time::Duration,
};

use settle_proto::worker::v1::worker_client::WorkerClient;
use settle_schema::{Peer, StackId, WorkerId};
use settle_tls::Verifier;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};
use uuid::Uuid;

/// A worker that does not answer in this time is skipped.
pub(super) const REPLY_TIMEOUT: Duration = Duration::from_secs(1);

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Member {
    pub(super) id: WorkerId,
    pub(super) client: WorkerClient<Channel>,
    /// Its first failure is worth a warning, and the rest would flood the log.
    pub(super) first_failure: Arc<Once>,
}

#[derive(Default)]
pub(crate) struct Ring(pub(super) Vec<Member>);

impl Ring {
    /// The ring of these peers, keeping the connections that this one has to them.
    pub(super) fn refreshed(&self, peers: Vec<Peer>, verifier: &Arc<Verifier>) -> Self {
        let member = |peer: Peer| {
            if let Some(known) = self.0.iter().find(|member| member.id == peer.id) {
                return Some(known.clone());
            }
            let mut endpoint =
                Endpoint::from_shared(peer.address?).ok()?.connect_timeout(REPLY_TIMEOUT);
            if endpoint.uri().scheme_str() == Some("https") {
                let config = ClientTlsConfig::new().timeout(HANDSHAKE_TIMEOUT);
                let secured = endpoint.tls_config_with_verifier(config, verifier.clone());
                let report =
                    |error: &_| tracing::warn!(worker = %peer.id, ?error, "cannot use TLS");
                endpoint = secured.inspect_err(report).ok()?;
            }
            let client = WorkerClient::new(endpoint.connect_lazy());
            Some(Member { id: peer.id, client, first_failure: Arc::new(Once::new()) })
        };
        Self(peers.into_iter().filter_map(member).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The workers, the most preferred first.
    pub(super) fn ranked(&self, key: Uuid) -> Vec<&Member> {
        let mut members: Vec<_> = self.0.iter().collect();
        members.sort_by_key(|member| score(key, member.id));
        members
    }

    pub(crate) fn preferred(&self, root: StackId) -> Option<WorkerId> {
        self.0.iter().map(|member| member.id).min_by_key(|id| score(root.0, *id))
    }
}

/// The same in every build, which the standard library's hashers do not promise.
fn score(key: Uuid, worker: WorkerId) -> u64 {
    let ((a, b), (c, d)) = (key.as_u64_pair(), worker.0.as_u64_pair());
    [a, b, c, d].into_iter().fold(0, |state: u64, word| {
        let mixed = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ (mixed >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(29)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ring(ids: impl Iterator<Item = u128>) -> Ring {
        let address = Some("http://127.0.0.1:1".to_owned());
        let peer = |id| Peer { id: Uuid::from_u128(id).into(), address: address.clone() };
        Ring::default().refreshed(ids.map(peer).collect(), &Verifier::system().into())
    }

    #[tokio::test]
    async fn trees_are_shared_evenly_and_stay_put_when_another_worker_leaves() {
        let (four, three) = (ring(1..=4), ring(1..=3));
        let mut shares = [0; 4];
        for root in (0..4000).map(|n| StackId(Uuid::from_u128(n))) {
            let before = four.preferred(root).unwrap();
            shares[before.0.as_u128() as usize - 1] += 1;
            assert!(before.0.as_u128() == 4 || three.preferred(root) == Some(before));
        }
        assert!(shares.iter().all(|share| (850..1150).contains(share)), "{shares:?}");
    }
}

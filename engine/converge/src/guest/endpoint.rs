//! What a guest does with its secret URLs: it polls, and it signals.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use settle_resources::guest::{self, Endpoint};
use settle_schema::{
    Entry, EntryKind, Key, Map, Receipt, Resource, ResourceId, StackId, Timestamp,
};
use uuid::Uuid;

use crate::directory::{Directory, Held};
use crate::sensitivity::url;
use crate::{Abort, Engine, Error, Result, Retry, StackContext, Tree, transition};

/// How long a signal waits for the database. Agents never send one again.
pub(super) const SIGNAL_TIMEOUT: Duration = Duration::from_secs(300);

/// The right to read one resource's metadata.
#[derive(Clone, Copy)]
pub struct MetadataGrant(pub(super) ResourceId);

/// The right to signal one resource.
#[derive(Clone, Copy)]
pub struct SignalGrant {
    pub(super) resource: ResourceId,
    pub(super) config: Option<Uuid>,
}

fn gone() -> Error {
    Error::NotFound("The resource of this URL has been deleted or replaced.".into())
}

impl Engine {
    /// What the token of a metadata URL grants, if it is genuine. This reads no record.
    pub fn metadata_grant(&self, token: &str) -> Option<MetadataGrant> {
        url::open(self.store().keyring(), token, Endpoint::Metadata).map(MetadataGrant)
    }

    /// The same for the token of a signal URL, which may name the config that is answered.
    pub fn signal_grant(&self, token: &str, config: Option<Uuid>) -> Option<SignalGrant> {
        let resource = url::open(self.store().keyring(), token, Endpoint::Signal)?;
        Some(SignalGrant { resource, config })
    }

    /// A resource's metadata, for its guest. Waits that can now say more of the guest are told.
    pub async fn poll(&self, MetadataGrant(id): MetadataGrant) -> Result<Map> {
        let server = self.directory(None).resource(id).await?.ok_or_else(gone)?;
        let stack = self.stack_by_id(server.stack, Retry::Brief).await?;
        let directory = self.directory(Some(&stack.project));
        let context = StackContext::new(self, Arc::new(stack), Retry::Brief);
        let metadata = context.metadata(&server, |_| {}).await?;
        // The guest's work matters more than the record of it, which its next poll makes.
        if let Err(error) = self.note_poll(&directory, &server, &metadata).await {
            tracing::warn!(%error, "could not record a guest's poll");
        }
        Ok(metadata)
    }

    /// Stores a guest's signal, and answers whether anything came of it.
    pub async fn guest_signal(&self, grant: SignalGrant, details: &Value) -> Result<bool> {
        let request = format!("guest-{}", Uuid::now_v7());
        let store = async {
            let directory = Directory { retry: Retry::Forever, ..self.directory(None) };
            let root = directory.resource(grant.resource).await?.ok_or_else(gone)?.root;
            let deliver = |tree: &mut Tree| self.deliver_once(tree, grant, &request, details);
            self.transact(root, Retry::Forever, deliver).await
        };
        let committed = tokio::time::timeout(SIGNAL_TIMEOUT, store).await.map_err(|_| {
            Error::Unavailable("The database is away, so the signal may not be stored.".into())
        })??;
        self.dispatch(committed.ready);
        Ok(committed.value)
    }

    fn deliver_once(
        &self,
        tree: &mut Tree,
        SignalGrant { resource: id, config }: SignalGrant,
        request: &str,
        details: &Value,
    ) -> Result<bool, Abort> {
        let root = tree.stack(tree.root())?;
        // A handle counts every signal that has no id, so a commit whose reply was lost must not
        // be made again.
        if tree.receipt(&root.project, request)?.is_some() {
            return Ok(true);
        }
        let (resource, after) = (tree.find_resource(id)?.ok_or_else(gone)?, tree.position());
        if config.is_some() && config != guest::Config::id_in(&resource.object.data) {
            return Ok(false);
        }
        transition::deliver(tree, self.catalog(), &resource, details)?;
        if tree.position() == after {
            return Ok(false);
        }
        tree.add_receipt(Receipt {
            project: root.project.clone(),
            request: request.to_owned(),
            fingerprint: self.store().keyring().digest(request.as_bytes()),
            stack: root.id,
            traversal: root.traversal.id,
            after,
        });
        Ok(true)
    }

    /// Writes only what is new: a server's first poll, and the first fetch of each config.
    async fn note_poll(
        &self,
        directory: &Directory,
        server: &Resource,
        metadata: &Map,
    ) -> Result<()> {
        let mut new_notes = BTreeMap::<StackId, Vec<(ResourceId, Option<Uuid>)>>::new();
        if !guest::has_polled(&server.inbox) {
            new_notes.entry(server.root).or_default().push((server.id, None));
        }
        let configs = metadata.get("deployments").and_then(Value::as_array).into_iter().flatten();
        let handed: HashSet<Uuid> =
            configs.filter_map(|it| it["id"].as_str()?.parse().ok()).collect();
        if let Some(id) = server.object.physical_id.as_ref().filter(|_| !handed.is_empty()) {
            let query = directory.query(EntryKind::Deployment).about(id);
            let unfetched = |_: &Entry, held: Held<'_>| {
                let Held::By(it) = held else { return None };
                let config = guest::unfetched(&it.object.data, &it.inbox)?;
                handed.contains(&config).then_some((it.root, it.id, config))
            };
            for (root, id, config) in directory.list(query, unfetched).await? {
                new_notes.entry(root).or_default().push((id, Some(config)));
            }
        }
        for (root, notes) in new_notes {
            let committed = self.transact(root, Retry::Brief, |tree| note(tree, &notes)).await?;
            self.dispatch(committed.ready);
        }
        Ok(())
    }
}

/// Each note is a server that has polled, or a deployment with the config that was fetched.
fn note(tree: &mut Tree, notes: &[(ResourceId, Option<Uuid>)]) -> Result<(), Abort> {
    tree.need(notes.iter().map(|(id, _)| Key::Resource(*id)))?;
    let now = tree.now().since(Timestamp(0));
    for &(id, config) in notes {
        let Some(resource) = tree.find_resource(id)? else { continue };
        match config {
            None => guest::note_poll(&mut tree.resource_mut(id)?.inbox, now),
            Some(config)
                if guest::unfetched(&resource.object.data, &resource.inbox) == Some(config) =>
            {
                guest::note_fetch(&mut tree.resource_mut(id)?.inbox, config, now);
                transition::wake_action(tree, &resource)?;
            }
            Some(_) => {}
        }
    }
    Ok(())
}

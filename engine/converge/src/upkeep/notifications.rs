//! Reading the notifications that are still to be sent.

use serde_json::Value;
use settle_schema::{Contents, EntryId};

use crate::{BoxResult, Engine, Retry};

impl Engine {
    /// The oldest of them, each with the description of its stack if that can still be read.
    pub fn unsent_notifications(&self, limit: usize) -> BoxResult<'_, Vec<(EntryId, Value)>> {
        Box::pin(async move {
            let mut unsent = Vec::new();
            for entry in Retry::Brief.run(|| self.store().notifications(limit)).await? {
                let Contents::Own(mut message) = entry.contents else { continue };
                let payload = &mut message["payload"];
                let description = async {
                    let id = payload["stack_identity"].as_str()?.parse().ok()?;
                    let stack = self.stack_by_id(id, Retry::Brief).await.ok()?;
                    self.describe(&stack).await.ok()?.description
                };
                payload["description"] =
                    description.await.unwrap_or("No description".into()).into();
                unsent.push((entry.id, message));
            }
            Ok(unsent)
        })
    }
}

//! Finding the resources that a user asks an update to replace.

use settle_schema::{Key, Replacement, ResourceId, Stack};

use crate::{Engine, Error, Result};

/// How many resources one update may be asked to replace.
const MOST: usize = 1000;

impl Engine {
    /// The records that these paths lead to now. A replacement has another, so each goes only once.
    pub(super) async fn replacements(
        &self,
        root: &Stack,
        paths: &[String],
    ) -> Result<Vec<Replacement>> {
        if paths.len() > MOST {
            let message = format!("An update can be asked to replace at most {MOST} resources.");
            return Err(Error::Invalid(message));
        }
        let mut found = Vec::new();
        for path in paths {
            found.push(Replacement { path: path.clone(), resource: self.at(root, path).await? });
        }
        Ok(found)
    }

    async fn at(&self, root: &Stack, path: &str) -> Result<ResourceId> {
        let (mut stack, mut found) = (Some(root.id), None);
        for name in path.split('/') {
            let keys = Vec::from_iter(stack.map(|id| Key::ResourcesNamed(id, name.to_owned())));
            let named = self.read(&keys).await?.resources;
            found = named.into_iter().find(|it| it.current && it.root == root.id);
            stack = found.as_ref().and_then(|it| it.object.physical_id.as_ref()?.parse().ok());
        }
        let resource = found.ok_or_else(|| Error::no_such_resource(path, &root.name))?;
        if resource.options.external_id.is_some() {
            let message = format!("{path} has an external_id, so it cannot be replaced.");
            return Err(Error::Invalid(message));
        }
        Ok(resource.id)
    }
}

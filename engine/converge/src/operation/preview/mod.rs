//! Previews: what an operation would do. They store nothing, and call no cloud but to read.
//!
//! A preview decides each resource with the code that a worker uses. A value that only the
//! operation itself will bring counts as changed, so a preview may announce more than happens. It
//! announces less only where a type finds out in the cloud that an object must be replaced.

mod difference;
mod nested;
mod walk;

pub use difference::Difference;
pub(crate) use difference::differences;
use futures::future::BoxFuture;
use settle_schema::{Map, Resource, Stack, StackId};
use walk::Walk;

use super::{Patch, Request, check_name, receipt::Ticket};
use crate::{
    Description, Engine, Error, Spec,
    definition::{Prepared, identity},
};

/// What an operation would do.
#[derive(Clone, Debug)]
pub struct Preview {
    /// The stack as it would be.
    pub description: Description,
    /// The resources of the template, in its order, and then those that would be deleted.
    pub resources: Vec<Foreseen>,
}

/// What would happen to one resource.
#[derive(Clone, Debug)]
pub struct Foreseen {
    /// Its name in the template.
    pub name: String,
    /// Its type as the template spells it.
    pub type_name: String,
    /// What would happen.
    pub effect: Effect,
    /// Whether that is only the most that may happen, since it depends on what is not known yet.
    pub uncertain: bool,
    /// Why, if no property tells.
    pub reason: Option<&'static str>,
    /// The properties that would change.
    pub differences: Vec<Difference>,
    /// Whether an object outside the database would be deleted.
    pub destroys: bool,
    /// The properties that it would have. Hidden values are masked, and unknown ones are null.
    pub properties: Map,
    /// The names of its type's attributes.
    pub attributes: Vec<&'static str>,
    /// The resources that would depend on it.
    pub required_by: Vec<String>,
    /// The resource that has its name now.
    pub existing: Option<Resource>,
    /// For a group that changes in batches, the names of the members in each.
    pub batches: Vec<Vec<String>>,
    /// The same for the resources of its nested stack, as far as they can be told.
    pub nested: Vec<Foreseen>,
}

/// What an operation does to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Makes it.
    Added,
    /// Deletes it.
    Deleted,
    /// Makes a new one, and deletes it.
    Replaced,
    /// Changes it in place. A resource that holds a nested stack is always at least updated.
    Updated,
    /// Nothing.
    Unchanged,
}

impl Engine {
    /// What a create would do.
    pub fn preview_create<'a>(
        &'a self,
        request: &'a Request,
        name: &'a str,
        spec: &'a Spec,
    ) -> BoxFuture<'a, Result<Preview, Error>> {
        Box::pin(async move {
            request.check()?;
            check_name(name)?;
            let identity = identity(StackId::generate(), name, &request.project);
            self.foresee(request, self.prepare(spec, identity).await?, None, false).await
        })
    }

    /// What an update would do. With `observe`, one that compares with the cloud.
    pub fn preview_update<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        spec: &'a Spec,
        observe: bool,
    ) -> BoxFuture<'a, Result<Preview, Error>> {
        Box::pin(async move {
            let found = Ticket::new(self, request, &())?.root(stack).await?;
            self.foresee(request, self.prepare_update(&found, spec).await?, Some(found), observe)
                .await
        })
    }

    /// What a patch would do.
    pub fn preview_patch<'a>(
        &'a self,
        request: &'a Request,
        stack: &'a str,
        patch: &'a Patch,
        observe: bool,
    ) -> BoxFuture<'a, Result<Preview, Error>> {
        Box::pin(async move {
            let found = Ticket::new(self, request, &())?.root(stack).await?;
            self.preview_update(request, stack, &self.patched(&found, patch).await?, observe).await
        })
    }

    async fn foresee(
        &self,
        request: &Request,
        Prepared { blueprint, needs, .. }: Prepared,
        stack: Option<Stack>,
        observe: bool,
    ) -> Result<Preview, Error> {
        Box::pin(self.check_needs(stack.as_ref().map(|stack| stack.id), request, &needs)).await?;
        let description = Description {
            description: blueprint.source().template.description.clone(),
            parameters: blueprint.parameters().shown().into_iter().collect(),
        };
        let walk = Walk::root(self, &request.project, blueprint, stack, observe);
        Ok(Preview { description, resources: walk.run().await?.resources })
    }
}

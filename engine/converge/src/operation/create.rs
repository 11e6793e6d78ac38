//! Create.

use std::time::Duration;

use serde_json::Value;
use settle_schema::StackId;

use super::receipt::PendingRequest;
use crate::commit::Opening;
use crate::request::DEFAULT_TIMEOUT_SECS;
use crate::text::MAX_NAME;
use crate::transition::{self, NewStack};
use crate::{Accepted, BoxResult, Engine, Error, Policy, Request, Result, Spec};

impl Engine {
    /// Creates a stack.
    pub fn create<'a>(
        &'a self,
        request: &'a Request,
        name: &'a str,
        spec: &'a Spec,
        policy: Policy,
    ) -> BoxResult<'a, Accepted> {
        Box::pin(async move { self.create_or_adopt(request, name, spec, policy, None).await })
    }

    /// Creates a stack, or with `exported` adopts those resources.
    pub(super) async fn create_or_adopt(
        &self,
        request: &Request,
        name: &str,
        spec: &Spec,
        policy: Policy,
        exported: Option<&Value>,
    ) -> Result<Accepted> {
        let pending =
            PendingRequest::new(self, request, &("create", name, spec, &policy, exported))?;
        pending.once(Box::pin(self.start_create(&pending, name, spec, &policy, exported))).await
    }

    pub(super) async fn start_create(
        &self,
        pending: &PendingRequest<'_>,
        name: &str,
        spec: &Spec,
        policy: &Policy,
        exported: Option<&Value>,
    ) -> Result<Accepted> {
        check_name(name)?;
        let timeout_secs = policy.timeout_secs()?.unwrap_or(DEFAULT_TIMEOUT_SECS);
        let (request, tags) = (pending.request(), policy.tags()?.unwrap_or_default());
        let (id, project) = (StackId::generate(), request.project.as_str());
        self.require_room_for_stack(project).await?;
        let spec = &self.unmasked(spec, None).await?;
        let mut prepared = Box::pin(self.prepare_for(request, (id, name), None, spec)).await?;
        if let Some(resources) = exported {
            self.adopting(&mut prepared.start, &prepared.blueprint, resources)?;
        } else if prepared.needs.calls_for_preview {
            Box::pin(self.preflight(request, &prepared, None, policy)).await?;
        }
        let admission = self.admission(None, request, &prepared.needs).await?;
        let created = pending.commit(Opening::New, id, |tree| {
            let new_stack = NewStack {
                id,
                parent: None,
                project,
                name,
                owner: request.user.as_ref().map(|user| user.name.as_str()),
                tags: &tags,
                timeout_secs,
                rollback_on_failure: policy.rollback.unwrap_or(false),
            };
            let deadline = tree.now() + Duration::from_secs(timeout_secs);
            let traversal = transition::traversal(&prepared.start, &request.id, deadline);
            tree.keep_credential(admission.credential());
            transition::create_stack(tree, new_stack, &prepared.start, traversal)
        });
        admission.conclude(id, created).await.map_err(|error| match error {
            Error::Exists(_) => Error::Exists(format!("The Stack ({name}) already exists.")),
            other => other,
        })
    }
}

/// Checks that a root stack may have this name.
pub fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well && name.len() <= MAX_NAME && name.chars().all(allowed) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "A stack's name starts with a letter, goes on with letters, digits, '_', '.' or '-', and \
         has at most {MAX_NAME} characters."
    )))
}

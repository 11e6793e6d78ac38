//! What a member may do besides reading, and the previews of it.

use serde_json::Value;
use settle_converge::{
    Accepted, DeploymentChange, Document, NewConfig, Patch, Policy, Preview, Protect, Request,
    Spec, Visit, Wish,
};
use settle_openstack::Credentials;
use settle_resources::guest::{Config, Deployment};
use settle_schema::{Stack, StackId};

use super::{
    Context, Definition, Error, Member, RequiredRole,
    context::blocking,
    definition::{fetch_for_adoption, whole},
    required,
};

/// A request to create a stack.
pub(crate) struct Create {
    pub(crate) name: String,
    pub(crate) definition: Definition,
    pub(crate) policy: Policy,
    pub(crate) credentials: Option<Credentials>,
}

/// A request to update a stack.
pub(crate) struct Update {
    pub(crate) definition: Definition,
    pub(crate) policy: Policy,
    pub(crate) mode: UpdateMode,
}

pub(crate) enum UpdateMode {
    /// The definition replaces the stack's. With `join`, a running operation that has the same
    /// definition is returned instead of being superseded.
    Replace { join: bool },
    /// The definition is laid over the stack's. The fields are those of a [`Patch`].
    Patch { clear_parameters: Vec<String>, drop_undeclared: bool },
}

/// An operation on a stack that needs no definition.
pub(crate) enum Operation<'a> {
    Delete { retain: &'a [String] },
    Cancel { rollback: bool },
    Stop,
    Suspend,
    Resume,
    Check,
    Snapshot { name: Option<&'a str> },
    Restore { snapshot: &'a str },
}

/// The stack to change, and on whose behalf. For an admin, it may be in another project.
pub(crate) struct Target {
    request: Request,
    /// Its name or id.
    stack: String,
}

/// The definition that replaces a stack's. A revert needs none.
fn replacing(parts: Patch, policy: &Policy) -> Result<Spec, Error> {
    if policy.revision.is_some() { Ok(Spec::default()) } else { whole(parts) }
}

impl<R: RequiredRole> Context<R> {
    /// A reader may do this, since it looks at no stack.
    pub(crate) async fn preview_create(&self, create: Create) -> Result<Preview, Error> {
        let request = self.request(create.credentials)?;
        let spec = whole(self.fetch(create.definition).await?)?;
        Ok(self.engine.preview_create(&request, &create.name, &spec, &create.policy).await?)
    }

    /// The same, with the plan sealed for [`Context::apply`].
    pub(crate) async fn save_create(&self, create: Create) -> Result<(Preview, Vec<u8>), Error> {
        let request = self.request(create.credentials)?;
        let wish = Wish::Create(&create.name, whole(self.fetch(create.definition).await?)?);
        Ok(self.engine.save_plan(&request, wish, create.policy).await?)
    }

    pub(super) async fn fetch(&self, definition: Definition) -> Result<Patch, Error> {
        definition.fetch(&self.layer.settings.fetch).await
    }

    fn request(&self, offered: Option<Credentials>) -> Result<Request, Error> {
        self.caller.request(self.id.0.clone(), offered).map_err(|error| self.layer.denied(error))
    }
}

impl Context<Member> {
    /// The stack with this name or id, to be changed with these credentials.
    pub(crate) async fn target(
        &self,
        stack: String,
        credentials: Option<Credentials>,
    ) -> Result<Target, Error> {
        let mut request = self.request(credentials)?;
        // The engine looks a name up itself: when a delete is repeated, the name may be gone.
        if required(&stack, "stack")?.parse::<StackId>().is_ok() && self.caller.is_admin() {
            match self.stack(&stack).await {
                Err(error) if error.is_not_found() => {}
                found => request.project = found?.project,
            }
        }
        Ok(Target { request, stack })
    }

    /// A stack that has been found already.
    pub(crate) fn target_of(&self, stack: &Stack) -> Result<Target, Error> {
        let request = Request { project: stack.project.clone(), ..self.request(None)? };
        Ok(Target { request, stack: stack.id.to_string() })
    }

    /// Creates a stack, or with an export adopts one.
    pub(crate) async fn create(
        &self,
        Create { name, definition, policy, credentials }: Create,
        export: Option<Document>,
    ) -> Result<Accepted, Error> {
        let (request, parts) = (self.request(credentials)?, self.fetch(definition).await?);
        Ok(match export {
            Some(export) => {
                let parts = fetch_for_adoption(&self.layer.settings.fetch, &export, parts).await?;
                self.engine.adopt(&request, &name, export, parts, policy).await?
            }
            None => self.engine.create(&request, &name, &whole(parts)?, policy).await?,
        })
    }

    pub(crate) async fn update(&self, target: Target, update: Update) -> Result<Accepted, Error> {
        let (Target { request, stack }, parts) = (&target, self.fetch(update.definition).await?);
        self.require(match &update.mode {
            UpdateMode::Replace { .. } => "stacks:update",
            UpdateMode::Patch { clear_parameters, .. }
                if clear_parameters.is_empty() && parts.is_empty() && update.policy.is_empty() =>
            {
                "stacks:update_no_change"
            }
            UpdateMode::Patch { .. } => "stacks:update_patch",
        })?;
        Ok(match update.mode {
            UpdateMode::Replace { join } => {
                let spec = replacing(parts, &update.policy)?;
                self.engine.update(request, stack, &spec, update.policy, join).await?
            }
            UpdateMode::Patch { clear_parameters, drop_undeclared } => {
                let patch = Patch { clear_parameters, drop_undeclared, ..parts };
                self.engine.patch(request, stack, &patch, update.policy).await?
            }
        })
    }

    pub(crate) async fn preview_update(
        &self,
        on: Target,
        update: Update,
    ) -> Result<Preview, Error> {
        let (engine, request) = (&self.engine, &on.request);
        let (wish, policy) = self.wish(&on.stack, update).await?;
        let preview = match &wish {
            Wish::Create(name, spec) => engine.preview_create(request, name, spec, &policy),
            Wish::Update(stack, spec) => engine.preview_update(request, stack, spec, &policy),
            Wish::Patch(stack, patch) => engine.preview_patch(request, stack, patch, &policy),
        };
        Ok(preview.await?)
    }

    /// The same, with the plan sealed for [`Context::apply`].
    pub(crate) async fn save_update(
        &self,
        on: Target,
        update: Update,
    ) -> Result<(Preview, Vec<u8>), Error> {
        let (wish, policy) = self.wish(&on.stack, update).await?;
        Ok(self.engine.save_plan(&on.request, wish, policy).await?)
    }

    async fn wish<'a>(
        &self,
        stack: &'a str,
        Update { definition, policy, mode }: Update,
    ) -> Result<(Wish<'a>, Policy), Error> {
        let is_patch = matches!(mode, UpdateMode::Patch { .. });
        self.require(if is_patch {
            "stacks:preview_update_patch"
        } else {
            "stacks:preview_update"
        })?;
        let parts = self.fetch(definition).await?;
        let wish = match mode {
            UpdateMode::Replace { .. } => Wish::Update(stack, replacing(parts, &policy)?),
            UpdateMode::Patch { clear_parameters, drop_undeclared } => {
                Wish::Patch(stack, Patch { clear_parameters, drop_undeclared, ..parts })
            }
        };
        Ok((wish, policy))
    }

    pub(crate) async fn apply(
        &self,
        sealed: Vec<u8>,
        credentials: Option<Credentials>,
    ) -> Result<Accepted, Error> {
        let engine = self.engine.clone();
        let plan = blocking(move || engine.open_plan(sealed)).await??;
        self.require(if plan.creates() { "stacks:create" } else { "stacks:update" })?;
        Ok(self.engine.apply(&self.request(credentials)?, plan).await?)
    }

    /// Only one who may delete a stack may lift a protection in it.
    pub(crate) async fn protect(&self, on: Target, what: Protect<'_>) -> Result<Stack, Error> {
        let sets = matches!(what, Protect::Stack(true));
        self.require(if sets { "stacks:update" } else { "stacks:delete" })?;
        Ok(self.engine.protect(&on.request, &on.stack, what).await?)
    }

    pub(crate) async fn start(&self, on: Target, what: Operation<'_>) -> Result<Accepted, Error> {
        let (engine, Target { request, stack }) = (&self.engine, &on);
        self.require(match what {
            Operation::Delete { .. } => "stacks:delete",
            Operation::Cancel { rollback: true } => "actions:cancel_update",
            Operation::Cancel { .. } | Operation::Stop => "actions:cancel_without_rollback",
            Operation::Suspend => "actions:suspend",
            Operation::Resume => "actions:resume",
            Operation::Check => "actions:check",
            Operation::Snapshot { .. } => "stacks:snapshot",
            Operation::Restore { .. } => "stacks:restore_snapshot",
        })?;
        let accepted = match what {
            Operation::Delete { retain } => engine.delete_except(request, stack, retain),
            Operation::Cancel { rollback } => engine.cancel(request, stack, rollback),
            Operation::Stop => engine.stop_traversal(request, stack),
            Operation::Suspend => engine.visit(request, stack, Visit::Suspend),
            Operation::Resume => engine.visit(request, stack, Visit::Resume),
            Operation::Check => engine.visit(request, stack, Visit::Check),
            Operation::Snapshot { name } => engine.snapshot(request, stack, name),
            Operation::Restore { snapshot } => engine.restore(request, stack, snapshot),
        };
        Ok(accepted.await?)
    }

    /// Also returns the unmasked export, unless the request is a repeat.
    pub(crate) async fn abandon(&self, target: Target) -> Result<(Accepted, Option<Value>), Error> {
        Ok(self.engine.abandon(&target.request, &target.stack).await?)
    }

    pub(crate) async fn delete_snapshot(&self, target: Target, id: &str) -> Result<(), Error> {
        Ok(self.engine.delete_snapshot(&target.request, &target.stack, id).await?)
    }

    /// Marks a resource unhealthy, or takes that mark off. An empty reason becomes Heat's default.
    pub(crate) async fn mark(
        &self,
        stack: &Stack,
        resource: &str,
        unhealthy: bool,
        reason: &str,
    ) -> Result<(), Error> {
        let (target, resource) = (self.target_of(stack)?, required(resource, "resource")?);
        let reason = if reason.is_empty() { "state changed by api" } else { reason };
        let reason = unhealthy.then_some(reason);
        Ok(self.engine.mark_unhealthy(&target.request, stack, resource, reason).await?)
    }

    pub(crate) async fn signal(
        &self,
        stack: &Stack,
        resource: &str,
        details: &Value,
    ) -> Result<(), Error> {
        let (target, resource) = (self.target_of(stack)?, required(resource, "resource")?);
        Ok(self.engine.signal(&target.request, stack, resource, details).await?)
    }

    delegate! {
        create_software_config(new: NewConfig) in project -> Config;
        delete_software_config(id: &str) in project -> ();
        create_software_deployment(server: &str, change: &DeploymentChange) in project -> Deployment;
        update_software_deployment(id: &str, change: &DeploymentChange) in project -> Deployment;
        delete_software_deployment(id: &str) in project -> ();
    }
}

//! Saved plans: a request together with its preview, to be carried out later exactly as it was shown.
//!
//! The plan is sealed, so its secrets are safe in a pipeline's artifacts, and nobody can alter it. It
//! is applied only if the stack is as it was, and another preview comes out the same.

use serde::{Deserialize, Serialize};
use settle_schema::{Digest, Stack, StackId};

use super::receipt::PendingRequest;
use super::update::{Basis, version};
use super::{Patch, Preview, ResourcePreview, check_name};
use crate::definition::to_json;
use crate::{Accepted, BoxResult, Engine, Error, Policy, Request, Result, Spec};

/// What is to be planned.
pub enum Wish<'a> {
    /// The creation of a stack with this name.
    Create(&'a str, Spec),
    /// The update of a stack to this definition.
    Update(&'a str, Spec),
    /// A patch of a stack.
    Patch(&'a str, Patch),
}

/// A plan that has been opened.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    project: String,
    name: String,
    /// For a create, only the id that its preview has shown.
    stack: StackId,
    /// That of the stack, unless it is to be created.
    version: Option<String>,
    spec: Spec,
    policy: Policy,
    /// Of all that the preview has announced.
    announced: Digest,
}

impl SavedPlan {
    /// Whether it makes its stack.
    pub fn creates(&self) -> bool {
        self.version.is_none()
    }
}

impl Engine {
    /// Previews a request, and answers also with the sealed plan that [`Engine::apply`] takes.
    pub fn save_plan<'a>(
        &'a self,
        request: &'a Request,
        wish: Wish<'a>,
        policy: Policy,
    ) -> BoxResult<'a, (Preview, Vec<u8>)> {
        Box::pin(async move {
            let pending = PendingRequest::new(self, request, &())?;
            policy.tags()?;
            let (found, name, spec) = match wish {
                Wish::Create(name, spec) => check_name(name).map(|()| (None, name, spec))?,
                Wish::Update(stack, spec) => (Some(pending.root(stack).await?), stack, spec),
                Wish::Patch(stack, patch) => {
                    let found = pending.root(stack).await?;
                    let spec = self.patched(&found, &patch).await?;
                    (Some(found), stack, spec)
                }
            };
            if let Some(stack) = found.as_ref().filter(|it| !it.is_settled()) {
                let message = format!(
                    "Stack {} is {}, so a plan for it would not hold.",
                    stack.name, stack.state
                );
                return Err(Error::Busy(message));
            }
            let mut plan = SavedPlan {
                project: request.project.clone(),
                name: found.as_ref().map_or(name, |it| &it.name).to_owned(),
                stack: found.as_ref().map_or_else(StackId::generate, |it| it.id),
                version: found.as_ref().map(version),
                spec,
                policy,
                announced: Digest([0; 32]),
            };
            let preview = self.preview_saved(request, &plan, found).await?;
            plan.announced = self.digest_of(&preview);
            plan.policy.consent = Some(tokens(&preview.resources));
            Ok((preview, self.store().keyring().seal_plan(to_json(&plan)?.as_bytes())?))
        })
    }

    /// Opens what [`Engine::save_plan`] has sealed.
    pub fn open_plan(&self, mut sealed: Vec<u8>) -> Result<SavedPlan> {
        let plain = self.store().keyring().open_plan(&mut sealed);
        plain.and_then(|plain| serde_json::from_slice(plain).ok()).ok_or_else(|| {
            Error::Invalid("The plan has been altered, or was made with another database.".into())
        })
    }

    /// Carries a saved plan out. It is [`Error::Busy`] if that would no longer do what it has shown.
    pub fn apply<'a>(&'a self, request: &'a Request, plan: SavedPlan) -> BoxResult<'a, Accepted> {
        Box::pin(async move {
            if plan.project != request.project {
                return Err(Error::Invalid(format!(
                    "The plan is for the project {}.",
                    plan.project
                )));
            }
            let pending = PendingRequest::new(self, request, &("apply", &plan))?;
            let stale = |why: &str| {
                Error::Busy(format!(
                    "Stack {} {why} since this plan was made. Make a new one.",
                    plan.name
                ))
            };
            let attempt = async {
                let found = match pending.allowed_root(&plan.name).await {
                    Err(Error::NotFound(_)) => None,
                    found => Some(found?),
                };
                if found.as_ref().map(version) != plan.version {
                    return Err(stale("has changed"));
                }
                let preview = self.preview_saved(request, &plan, found.clone()).await?;
                if self.digest_of(&preview) != plan.announced {
                    return Err(stale(
                        "would change in another way, since what it depends on has changed",
                    ));
                }
                drop(preview);
                let SavedPlan { name, spec, policy, .. } = &plan;
                match &found {
                    Some(found) => {
                        self.start_update(&pending, found, spec, policy, Basis::Unchanged).await
                    }
                    None => match self.start_create(&pending, name, spec, policy, None).await {
                        Err(Error::Exists(_)) => Err(stale("has been created")),
                        outcome => outcome,
                    },
                }
            };
            pending.once(Box::pin(attempt)).await
        })
    }

    async fn preview_saved(
        &self,
        request: &Request,
        SavedPlan { name, stack, spec, policy, .. }: &SavedPlan,
        found: Option<Stack>,
    ) -> Result<Preview> {
        match found {
            Some(found) => self.preview_change(request, found, spec, policy).await,
            None => self.preview_new(request, (*stack, name), spec, policy).await,
        }
    }

    fn digest_of(&self, preview: &Preview) -> Digest {
        fn describe(all: &[ResourcePreview], text: &mut String) {
            for it in all {
                let what =
                    (&it.name, it.effect, it.uncertain, &it.differences, &it.key_differences);
                let more = (&it.consent, &it.deleted_with, &it.moved_from, &it.unmasked);
                *text += &format!("{what:?}{more:?}[");
                describe(&it.nested, text);
                text.push(']');
            }
        }
        let mut text = format!("{:?}", preview.outputs);
        describe(&preview.resources, &mut text);
        self.store().keyring().digest(text.as_bytes())
    }
}

fn tokens(all: &[ResourcePreview]) -> Vec<String> {
    all.iter().flat_map(|it| [it.consent.clone(), tokens(&it.nested)].concat()).collect()
}

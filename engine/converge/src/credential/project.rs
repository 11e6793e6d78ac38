//! What `OS::project_id` gives: the id of the cloud's project, wherever there is a cloud.
//!
//! Without Keystone a stack's owner is only a name that its caller chose, and templates pass this
//! value to the cloud.

use settle_resources::Needs;
use settle_schema::{Sensitive, Stack, StackId};

use crate::definition::{Prepared, identity};
use crate::request::require_allowed;
use crate::{Engine, Error, Request, Result, Retry, Site, Spec, TypeRules};

const PARAMETER: &str = "OS::project_id";

impl Engine {
    /// Compiles and validates what a user sent for a stack, which is `found` unless it is new.
    pub(crate) async fn prepare_for(
        &self,
        request: &Request,
        (id, name): (StackId, &str),
        found: Option<&Stack>,
        spec: &Spec,
    ) -> Result<Prepared> {
        let owner = found.map_or(&request.project, |stack| &stack.project);
        let inert = found.and_then(|it| it.from_heat.as_ref()).map_or(&[][..], |it| &it.inert);
        let spec = self.site().beneath(spec);
        let spec = &*Site::inert(inert).beneath(&spec);
        let texts = std::iter::once(&spec.template.text).chain(spec.files.values());
        // A stack that has no use for a cloud must not depend on a login.
        let project_id = match mentions(texts) && request.user.is_none() {
            true => self.cloud_project(request, found).await?.filter(|id| id != owner),
            false => None,
        };
        let value = project_id.as_deref().unwrap_or(owner);
        let mut prepared = self.prepare(spec, identity(id, name, value)).await?;
        self.require_room_for_resources(owner, prepared.needs.resources).await?;
        self.apply_rules(&request.types, &mut prepared.needs)?;
        let Some(definition) = &mut prepared.start.definition else { return Ok(prepared) };
        definition.denied_types.clone_from(&request.types.denied);
        // A root that was created without marks stays so, since its old messages have had none.
        definition.sensitive = match found {
            Some(stack) => stack.definition.sensitive.clone(),
            None => Some(Sensitive::default()),
        };
        if project_id.is_some() {
            definition.project_id = project_id;
            if let Some(stack) = found {
                definition.had_owner_as_project_id = self.had_owner_as_project_id(stack).await?;
            }
        }
        Ok(prepared)
    }

    /// Refuses the types that a policy denies, and asks no role for those that it allows.
    fn apply_rules(&self, rules: &TypeRules, needs: &mut Needs) -> Result<()> {
        if !rules.allowed.is_empty() {
            let others = needs.types.difference(&rules.allowed);
            let role = |name: &String| {
                Some((self.catalog().get(name)?.descriptor().role.clone()?, name.clone()))
            };
            needs.roles = others.filter_map(role).collect();
        }
        require_allowed(needs.types.iter(), &rules.denied)
    }

    pub(crate) async fn cloud_project(
        &self,
        request: &Request,
        found: Option<&Stack>,
    ) -> Result<Option<String>> {
        if let Some(stack) = found
            && let Some(stored) = self.stored_credential(stack.id, Retry::Brief).await?
        {
            return Ok(Some(stored.account.project_id));
        }
        let Some(credentials) = request.credentials.as_ref().or(self.clouds().own.as_ref()) else {
            return Ok(found.and_then(|stack| stack.definition.project_id.clone()));
        };
        let account = async { self.connect(credentials).await?.account().await };
        Ok(Some(account.await.map_err(Error::from_cloud)?.project_id))
    }

    async fn had_owner_as_project_id(&self, stack: &Stack) -> Result<bool> {
        if stack.definition.project_id.is_some() {
            return Ok(stack.definition.had_owner_as_project_id);
        }
        let stored = self.stored_spec(stack).await?;
        Ok(mentions([&stored.template.text]) || mentions(stored.files.values()))
    }
}

fn mentions(texts: impl IntoIterator<Item: AsRef<str>>) -> bool {
    texts.into_iter().any(|text| text.as_ref().contains(PARAMETER))
}

//! Who calls, in which project, and with which rights.

use std::sync::Arc;

use settle_converge::{Request, TypeInfo, TypeRules};
use settle_openstack::{Credentials, Identity};

use super::{AuthError, Policy, Role};

/// The project of a caller who has no token and names none.
const DEFAULT_PROJECT: &str = "default";

/// Someone who has been authorized.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    project: String,
    pub(crate) role: Role,
    user: Option<User>,
}

#[derive(Clone, Debug)]
struct User {
    identity: Identity,
    token: Credentials,
    policy: Arc<Policy>,
}

pub(super) fn denied(action: &str) -> AuthError {
    AuthError::Forbidden(format!("The policy does not allow you {action}."))
}

impl Caller {
    pub(super) fn unauthenticated(project: Option<&str>) -> Self {
        Self {
            project: project.unwrap_or(DEFAULT_PROJECT).to_owned(),
            role: Role::Admin,
            user: None,
        }
    }

    pub(super) fn with_token(
        identity: &Identity,
        token: Credentials,
        project: Option<&str>,
        policy: &Arc<Policy>,
    ) -> Result<Self, AuthError> {
        let Some(own) = identity.project_id.as_deref() else {
            return Err(AuthError::Forbidden("The token must be scoped to a project.".into()));
        };
        let (project, role) = (project.unwrap_or(own), policy.role(identity));
        if project != own && role != Some(Role::Admin) {
            return Err(AuthError::Forbidden(format!("The token is only for project {own}.")));
        }
        let user = User { identity: identity.clone(), token, policy: policy.clone() };
        Ok(Self {
            project: project.to_owned(),
            role: role.unwrap_or(Role::Reader),
            user: Some(user),
        })
    }

    /// The same caller, if it may carry out one of these actions. A rule that lets it make a change
    /// makes it a member for this request.
    pub(super) fn to(mut self, needed: Role, actions: &str) -> Result<Self, AuthError> {
        let Some(User { identity, policy, .. }) = &self.user else { return Ok(self) };
        let has_role = policy.role(identity) >= Some(needed);
        // With rules, the action alone decides: a reader whom one lets delete must first get through
        // the lookup of the stack's name, which is a DELETE too.
        let may = |action: &str| match action {
            "" => has_role,
            _ => (has_role || policy.has_rules()) && policy.allows(action, identity, &self.project),
        };
        if !actions.split(' ').any(may) {
            return Err(match actions.split(' ').find(|action| policy.has_rule(action)) {
                Some(action) => denied(action),
                None => AuthError::Forbidden(format!("This needs the {} role.", needed.name())),
            });
        }
        if needed == Role::Member {
            self.role = self.role.max(needed);
        }
        Ok(self)
    }

    /// Checks the one action that a request has turned out to be.
    pub(crate) fn require(&self, action: &str) -> Result<(), AuthError> {
        let may = |user: &User| user.policy.allows(action, &user.identity, &self.project);
        if self.user.as_ref().is_none_or(may) { Ok(()) } else { Err(denied(action)) }
    }

    /// The project to act in.
    pub(crate) fn project(&self) -> &str {
        &self.project
    }

    /// The project of the caller's token, which for an admin may be another.
    pub(crate) fn own_project(&self) -> &str {
        let own = self.user.as_ref().and_then(|user| user.identity.project_id.as_deref());
        own.unwrap_or(&self.project)
    }

    /// Whether the caller may act in every project. Without authentication, everyone may.
    pub(crate) fn is_admin(&self) -> bool {
        self.role == Role::Admin
    }

    pub(crate) fn user_id(&self) -> Option<&str> {
        self.user.as_ref().map(|user| user.identity.user_id.as_str())
    }

    pub(crate) fn user_name(&self) -> Option<&str> {
        self.user.as_ref().map(|user| user.identity.user_name.as_str())
    }

    /// Refuses a resource type that the policy denies.
    pub(crate) fn require_type(&self, name: &str) -> Result<(), AuthError> {
        let Some(User { identity, policy, .. }) = &self.user else { return Ok(()) };
        match policy.type_rules(identity, &self.project).denied.contains(name) {
            true => Err(denied(&format!("resource_types:{name}"))),
            false => Ok(()),
        }
    }

    /// Keeps the resource types that the policy allows, or else whose role the caller has. Without
    /// authentication, only the cloud can tell.
    pub(crate) fn keep_usable(&self, kinds: &mut Vec<TypeInfo>) {
        let Some(User { identity, policy, .. }) = &self.user else { return };
        let TypeRules { allowed, denied } = policy.type_rules(identity, &self.project);
        let has_role = |kind: &TypeInfo| kind.role.as_ref().is_none_or(|it| identity.has_role(it));
        kinds.retain(|it| {
            allowed.contains(&it.name) || (!denied.contains(&it.name) && has_role(it))
        });
    }

    /// The engine's form of a request from this caller.
    ///
    /// Under Keystone the caller's token is the credential. One that is `offered` is refused: it
    /// would have the server call whatever address it names.
    pub(crate) fn request(
        &self,
        id: String,
        offered: Option<Credentials>,
    ) -> Result<Request, AuthError> {
        let project = self.project.clone();
        match (self.user.clone(), offered) {
            (None, credentials) => Ok(Request { project, id, credentials, ..Request::default() }),
            (Some(User { identity, token, policy }), None) => Ok(Request {
                types: policy.type_rules(&identity, &project),
                user: Some(settle_schema::User {
                    id: identity.user_id,
                    name: identity.user_name,
                    project: self.own_project().to_owned(),
                }),
                project,
                id,
                credentials: Some(token),
            }),
            (Some(_), Some(_)) => Err(AuthError::Forbidden(
                "This server acts with your token, and takes no other credentials.".into(),
            )),
        }
    }
}

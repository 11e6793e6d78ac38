//! Projects and roles.

use settle_converge::{Request, TypeInfo};
use settle_openstack::{Credentials, Identity};

use super::AuthError;

/// The project of a caller who has no token and names none.
const DEFAULT_PROJECT: &str = "default";

/// What a caller may do. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// Reads one project, without its secrets.
    Reader,
    /// Changes one project.
    Member,
    /// Acts in any project.
    Admin,
}

impl Role {
    /// The highest of a token's roles.
    fn of(identity: &Identity) -> Option<Self> {
        let allowed = |role: &str| match role.to_ascii_lowercase().as_str() {
            "admin" if identity.is_admin_project => Some(Self::Admin),
            "admin" | "member" | "_member_" => Some(Self::Member),
            "reader" => Some(Self::Reader),
            _ => None,
        };
        identity.roles.iter().filter_map(|role| allowed(&role.name)).max()
    }

    fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Member => "member",
            Self::Admin => "admin",
        }
    }
}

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
        needed: Role,
    ) -> Result<Self, AuthError> {
        let Some(own) = identity.project_id.as_deref() else {
            return Err(AuthError::Forbidden("The token must be scoped to a project.".into()));
        };
        let (project, role) = (project.unwrap_or(own), Role::of(identity));
        if project != own && role != Some(Role::Admin) {
            return Err(AuthError::Forbidden(format!("The token is only for project {own}.")));
        }
        let Some(role) = role.filter(|&role| role >= needed) else {
            return Err(AuthError::Forbidden(format!("This needs the {} role.", needed.name())));
        };
        let user = User { identity: identity.clone(), token };
        Ok(Self { project: project.to_owned(), role, user: Some(user) })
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

    pub(crate) fn user_name(&self) -> Option<&str> {
        self.user.as_ref().map(|user| user.identity.user_name.as_str())
    }

    /// Whether the caller has the role that a resource type needs, if it needs one. Without
    /// authentication, only the cloud can tell.
    pub(crate) fn may_use(&self, kind: &TypeInfo) -> bool {
        kind.role
            .as_ref()
            .zip(self.user.as_ref())
            .is_none_or(|(role, user)| user.identity.has_role(role))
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
            (None, credentials) => Ok(Request { project, id, user: None, credentials }),
            (Some(User { identity, token }), None) => Ok(Request {
                project,
                id,
                user: Some(identity.user_name),
                credentials: Some(token),
            }),
            (Some(_), Some(_)) => Err(AuthError::Forbidden(
                "This server acts with your token, and takes no other credentials.".into(),
            )),
        }
    }
}

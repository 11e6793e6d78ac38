//! Projects and roles.

use settle_converge::{Engine, Error, Request, TypeInfo};
use settle_resources::openstack::{Credentials, Identity};
use settle_schema::Stack;

use super::Refusal;

/// Where a caller acts who has no token and names no project.
const DEFAULT_PROJECT: &str = "default";

/// What a call asks to do. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// To look at one project.
    Read,
    /// To change one project.
    Write,
    /// To go beyond one project.
    Admin,
}

impl Need {
    /// The most that any of a token's roles allows.
    fn allowed(identity: &Identity) -> Option<Self> {
        let allowed = |role: &str| match role.to_ascii_lowercase().as_str() {
            "admin" if identity.is_admin_project => Some(Self::Admin),
            "admin" | "member" | "_member_" => Some(Self::Write),
            "reader" => Some(Self::Read),
            _ => None,
        };
        identity.roles.iter().filter_map(|role| allowed(&role.name)).max()
    }

    fn role(self) -> &'static str {
        match self {
            Self::Read => "reader",
            Self::Write => "member",
            Self::Admin => "admin",
        }
    }
}

/// Someone who has been let in.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    project: String,
    admin: bool,
    user: Option<User>,
}

#[derive(Clone, Debug)]
struct User {
    identity: Identity,
    token: Credentials,
}

impl Caller {
    pub(super) fn anyone(project: Option<&str>) -> Self {
        Self { project: project.unwrap_or(DEFAULT_PROJECT).to_owned(), admin: true, user: None }
    }

    pub(super) fn vouched(
        identity: &Identity,
        token: Credentials,
        project: Option<&str>,
        need: Need,
    ) -> Result<Self, Refusal> {
        let Some(own) = identity.project_id.as_deref() else {
            return Err(Refusal::Forbidden("The token must be scoped to a project.".into()));
        };
        let (project, allowed) = (project.unwrap_or(own), Need::allowed(identity));
        let admin = allowed == Some(Need::Admin);
        if project != own && !admin {
            return Err(Refusal::Forbidden(format!("The token is only for project {own}.")));
        }
        if allowed < Some(need) {
            return Err(Refusal::Forbidden(format!("This needs the {} role.", need.role())));
        }
        let user = User { identity: identity.clone(), token };
        Ok(Self { project: project.to_owned(), admin, user: Some(user) })
    }

    /// The project to act in.
    pub(crate) fn project(&self) -> &str {
        &self.project
    }

    /// Whether the caller may act in every project. Without authentication, everyone may.
    pub(crate) fn is_admin(&self) -> bool {
        self.admin
    }

    /// The engine that answers this caller. It keeps secrets from one who may only read.
    pub(crate) fn engine(&self, engine: &Engine) -> Engine {
        let allowed = self.user.as_ref().map(|user| Need::allowed(&user.identity));
        match allowed {
            Some(None | Some(Need::Read)) => engine.for_reader(),
            None | Some(Some(Need::Write | Need::Admin)) => engine.clone(),
        }
    }

    /// A stack of the caller's project by its name or id. An admin finds any stack by its id.
    pub(crate) async fn find(&self, engine: &Engine, stack: &str) -> Result<Stack, Error> {
        match (engine.stack(self.project(), stack).await, stack.parse()) {
            (Err(Error::NotFound(_)), Ok(id)) if self.admin => engine.stack_anywhere(id).await,
            (found, _) => found,
        }
    }

    /// Whether the caller has the role that a resource type needs, if it needs one. Without
    /// authentication, only the cloud can tell.
    pub(crate) fn may_use(&self, kind: &TypeInfo) -> bool {
        kind.role.zip(self.user.as_ref()).is_none_or(|(role, user)| user.identity.has_role(role))
    }

    /// The engine's form of a request from this caller.
    ///
    /// Under Keystone the caller's token is the credential. One that is `offered` is refused: it
    /// would have the server call whatever address it names.
    pub(crate) fn request(
        &self,
        id: String,
        offered: Option<Credentials>,
    ) -> Result<Request, Refusal> {
        let project = self.project.clone();
        match (self.user.clone(), offered) {
            (None, credentials) => Ok(Request { project, id, user: None, credentials }),
            (Some(User { identity, token }), None) => Ok(Request {
                project,
                id,
                user: Some(identity.user_name),
                credentials: Some(token),
            }),
            (Some(_), Some(_)) => Err(Refusal::Forbidden(
                "This server acts with your token, and takes no other credentials.".into(),
            )),
        }
    }
}

//! Roles.

use settle_openstack::Identity;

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
    /// The highest of a token's roles. The policy says who is an admin.
    pub(super) fn of(identity: &Identity, is_admin: bool) -> Option<Self> {
        let has = |roles: &[&str]| roles.iter().any(|role| identity.has_role(role));
        match () {
            () if is_admin => Some(Self::Admin),
            () if has(&["admin", "member", "_member_"]) => Some(Self::Member),
            () => has(&["reader"]).then_some(Self::Reader),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Member => "member",
            Self::Admin => "admin",
        }
    }
}

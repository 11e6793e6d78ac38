//! The kinds of failure that Settle treats in a way of their own.

use settle_openstack::Cloud;
use settle_resources::Run;
use settle_schema::Resource;

/// The kind of a failure that nothing the user or the cloud did explains.
pub const INTERNAL_ERROR: &str = "InternalError";

/// The kind of a refusal to destroy what the user has not agreed to lose.
pub(crate) const NO_CONSENT: &str = "NoConsent";

/// The kind of a refusal to delete, replace or erase a protected resource.
pub(crate) const PROTECTED: &str = "Protected";

/// A failure's kind. It is stored and shown as text, by Heat's name where Heat has one, and this is
/// the one place that reads that text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Nothing that the user or the cloud did explains it.
    Internal,
    /// An update would have destroyed what its user has not agreed to lose.
    NoConsent,
    /// An operation would have destroyed a protected resource.
    Protected,
    /// A check has found the object broken, or a user has marked it so.
    Unhealthy,
    /// The cloud took a request, and the object then went wrong.
    InError,
    /// Something else uses the object, or has its name or its address.
    Conflict,
    /// A quota is used up.
    OverLimit,
    /// The cloud does not accept the credentials, or their roles.
    Denied,
    /// The caller lacks a role that a type needs.
    RoleMissing,
    /// A preview has asked for something that only the operation can know.
    NotKnownYet,
    /// Something that is named does not exist.
    NotFound,
    /// The operation has run out of time.
    Timeout,
    /// A guest has sent too few signals in time.
    GuestSilent,
    /// A guest has signalled a failure.
    GuestFailed,
    /// A user has cancelled the operation, or has begun another.
    Interrupted,
    /// The workers that took it on have died.
    WorkerLost,
    /// A plug-in has answered with an error.
    ProviderError,
    /// The answer to a plug-in's create was lost.
    OutcomeUnknown,
    /// Heat's plain `Error`, which a failed software deployment has too.
    Unspecified,
    /// Any other.
    Other,
}

impl FailureKind {
    /// The kind with this name.
    pub fn of(name: &str) -> Self {
        match name {
            INTERNAL_ERROR => Self::Internal,
            NO_CONSENT => Self::NoConsent,
            PROTECTED => Self::Protected,
            Resource::UNHEALTHY => Self::Unhealthy,
            "ResourceInError" => Self::InError,
            "Conflict" => Self::Conflict,
            Cloud::ROLE_MISSING => Self::RoleMissing,
            Run::NOT_KNOWN => Self::NotKnownYet,
            "OverLimit" => Self::OverLimit,
            "AuthorizationFailure" | "Unauthorized" | "Forbidden" => Self::Denied,
            "EntityNotFound" | "NotFound" => Self::NotFound,
            "Timeout" => Self::Timeout,
            "WaitConditionTimeout" => Self::GuestSilent,
            "WaitConditionFailure" => Self::GuestFailed,
            "Cancelled" | "Superseded" => Self::Interrupted,
            "WorkerLost" => Self::WorkerLost,
            "ProviderError" => Self::ProviderError,
            "OutcomeUnknown" => Self::OutcomeUnknown,
            "Error" => Self::Unspecified,
            _ => Self::Other,
        }
    }

    /// Whether the failure's message may hold words that a guest has sent.
    pub(crate) fn may_quote_guest(self) -> bool {
        matches!(self, Self::GuestSilent | Self::GuestFailed | Self::Unspecified)
    }
}

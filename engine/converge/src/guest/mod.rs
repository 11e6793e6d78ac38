//! Software and guests: what is found by project, and what is reached without a token.

mod directory;
mod door;
mod secrets;
mod software;
mod url;

pub(crate) use directory::Directory;
pub use door::{MetadataPass, SignalPass};
pub use software::{DeploymentChange, NewConfig, SoftwarePage};
pub(crate) use url::{holds_token, without_secrets};

//! Software and guests: what is found by project, and what is reached without a token.

mod endpoint;
mod heat;
mod software;

pub use endpoint::{MetadataGrant, SignalGrant};
pub use heat::HeatCaller;
pub use software::{DeploymentChange, NewConfig, SoftwarePage};

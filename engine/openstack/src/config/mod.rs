//! Finds credentials where openstacksdk looks for them, and reads them as it does.
//!
//! A named cloud comes from the files alone, but for its region and a password that the files
//! leave out: variables left over from another cloud must not send its objects elsewhere. For the
//! same reason, a setting that bears on where or as whom a call goes is honoured or refused.

mod entry;
mod files;
mod settings;
#[cfg(test)]
mod tests;

use crate::credentials::{Credentials, CredentialsError};
use settings::Settings;

/// Reads an environment variable.
type Var<'a> = &'a dyn Fn(&str) -> Option<String>;

type Result<T> = std::result::Result<T, CredentialsError>;

impl Credentials {
    /// Reads the cloud named by `cloud` or `OS_CLOUD` from `clouds.yaml` and `secure.yaml`, or else
    /// the `OS_*` variables. `None` if nothing is configured, or the type of login is `none`.
    pub fn discover(
        var: &dyn Fn(&str) -> Option<String>,
        cloud: Option<&str>,
    ) -> Result<Option<Self>> {
        let var = &|name: &str| var(name).filter(|value| !value.is_empty());
        // openstacksdk has a name for the cloud that the variables describe.
        let unnamed = var("OS_CLOUD_NAME").unwrap_or_else(|| "envvars".to_owned());
        let name = cloud.map(str::to_owned).or_else(|| var("OS_CLOUD"));
        match name.as_deref().map(|name| (name, entry::read(var, name))) {
            Some((name, Err(CredentialsError::UnknownCloud { .. }))) if name == unnamed => {
                Settings::of_environment(var).credentials()
            }
            Some((name, entry)) => Settings::of_cloud(var, name, entry?).credentials(),
            None => Settings::of_environment(var).credentials(),
        }
    }
}

/// The error for a key of a cloud in the files.
fn bad_key(cloud: &str, key: &str, problem: impl Into<String>) -> CredentialsError {
    let setting = format!("{key} of cloud {cloud:?}");
    CredentialsError::Setting { setting, problem: problem.into() }
}

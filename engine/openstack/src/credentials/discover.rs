//! Finds credentials where every OpenStack tool looks for them.
//!
//! A named cloud comes from the files alone, but for its region and a password that the files
//! leave out: variables left over from another cloud must not send its objects elsewhere.

use std::path::{Path, PathBuf};

use settle_resources::Result;
use settle_template::{Map, Value, parse_document};

use super::settings::{Settings, Var};
use super::{Credentials, CredentialsError};

impl Credentials {
    /// Reads the cloud named by `cloud` or `OS_CLOUD` from `clouds.yaml` and `secure.yaml`, or else
    /// the `OS_*` variables. `None` if nothing is configured, or the type of login is `none`.
    pub fn discover(
        var: &dyn Fn(&str) -> Option<String>,
        cloud: Option<&str>,
    ) -> Result<Option<Self>, CredentialsError> {
        let var = &|name: &str| var(name).filter(|value| !value.is_empty());
        match cloud.map(str::to_owned).or_else(|| var("OS_CLOUD")) {
            Some(name) => Settings::of_cloud(var, &name, entry(var, &name)?).credentials(),
            None => Settings::of_environment(var).credentials(),
        }
    }
}

/// A cloud's settings, with those under `auth` moved up and those of `secure.yaml` on top.
fn entry(var: Var<'_>, name: &str) -> Result<Map, CredentialsError> {
    let files = [
        locate(var, "OS_CLIENT_CONFIG_FILE", "clouds"),
        locate(var, "OS_CLIENT_SECURE_FILE", "secure"),
    ];
    let mut hint = None;
    let mut merged: Option<Map> = None;
    for path in files.into_iter().flatten() {
        let document = load(&path)?;
        let clouds = document["clouds"].as_object().cloned().unwrap_or_default();
        if let Some(cloud) = clouds.get(name) {
            let settings =
                [cloud, &cloud["auth"]].into_iter().filter_map(Value::as_object).flatten();
            merged
                .get_or_insert_default()
                .extend(settings.map(|(key, value)| (key.replace('-', "_"), value.clone())));
        }
        hint.get_or_insert_with(|| {
            format!("{} has {:?}", path.display(), Vec::from_iter(clouds.keys()))
        });
    }
    merged.ok_or_else(|| CredentialsError::UnknownCloud {
        name: name.to_owned(),
        hint: hint.unwrap_or_else(|| {
            "found no clouds.yaml in this folder, ~/.config/openstack or /etc/openstack".to_owned()
        }),
    })
}

/// The file that `variable` names, or else the first one called `stem` along the search path.
fn locate(var: Var<'_>, variable: &str, stem: &str) -> Option<PathBuf> {
    var(variable).map(PathBuf::from).or_else(|| {
        let folders = [
            Some(PathBuf::from(".")),
            var("XDG_CONFIG_HOME").map(|base| Path::new(&base).join("openstack")),
            var("HOME").map(|home| Path::new(&home).join(".config/openstack")),
            Some(PathBuf::from("/etc/openstack")),
        ];
        folders
            .into_iter()
            .flatten()
            .flat_map(|folder| {
                ["yaml", "yml", "json"].map(|suffix| folder.join(stem).with_extension(suffix))
            })
            .find(|path| path.is_file())
    })
}

fn load(path: &Path) -> Result<Value, CredentialsError> {
    parse_document("", &read(path)?).map_err(|error| CredentialsError::Parse {
        path: path.to_owned(),
        line: error.position.map(|position| position.line),
    })
}

pub(super) fn read(path: &Path) -> Result<String, CredentialsError> {
    std::fs::read_to_string(path)
        .map_err(|cause| CredentialsError::Read { path: path.to_owned(), cause })
}

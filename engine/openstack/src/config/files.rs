//! Where the files are.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use settle_template::{Value, decode, parse_document};

use super::{Result, Var};
use crate::credentials::CredentialsError;

/// The file that `variable` names, or else the first one called `stem` along the search path.
pub(super) fn locate(var: Var<'_>, variable: Option<&str>, stem: &str) -> Option<PathBuf> {
    variable.and_then(var).map(|path| expand(var, &path)).or_else(|| {
        let own = [var("XDG_CONFIG_HOME"), var("HOME").map(|home| format!("{home}/.config"))];
        let shared = var("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".to_owned());
        let bases = own.iter().flatten().map(String::as_str).chain(shared.split(':'));
        let folders = bases.chain(["/etc"]).map(|base| Path::new(base).join("openstack"));
        std::iter::once(PathBuf::from("."))
            .chain(folders)
            .flat_map(|folder| {
                ["yaml", "yml", "json"].map(|suffix| folder.join(stem).with_extension(suffix))
            })
            // A machine's own files are often for root alone.
            .find(|path| path.is_file() && File::open(path).is_ok())
    })
}

/// Puts the home folder in place of a leading `~`.
pub(super) fn expand(var: Var<'_>, path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), var("HOME")) {
        (Ok(rest), Some(home)) => Path::new(&home).join(rest),
        _ => path.into(),
    }
}

pub(super) fn load(path: &Path) -> Result<Value> {
    let document = decode(&read(path)?).and_then(|text| parse_document("", &text));
    document.map_err(|error| CredentialsError::Parse {
        path: path.to_owned(),
        line: error.position.map(|position| position.line),
    })
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| CredentialsError::Read { path: path.to_owned(), cause })
}

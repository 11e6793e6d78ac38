//! Reads a site's global environments from a folder, with the templates that they name.
//!
//! Each file is known by its `file://` URL, so that none can be taken for one of a user's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use settle_converge::Site;
use settle_template::{Document, Environment, Value, links, relink};
use url::Url;

use crate::error::Error;

/// Where Heat has them, unless it is told otherwise.
pub(crate) const HEATS: &str = "/etc/heat/environment.d";

/// `warn` is told of each entry whose files cannot be read. Heat's own sample has such entries.
pub(crate) fn read(folder: &Path, warn: &dyn Fn(&str)) -> Result<Site, Error> {
    let mut site = Site::default();
    for path in files_in(folder)? {
        let unusable = |why: String| Error::Input(format!("{}: {why}", path.display()));
        let url = std::path::absolute(&path).ok().and_then(|path| Url::from_file_path(path).ok());
        let url = url.ok_or_else(|| unusable("it has no absolute path".into()))?;
        let text = with_urls(&url, &text_of(&path).map_err(Error::Input)?, Document::Environment)
            .map_err(unusable)?;
        let environment = Environment::parse(&path.to_string_lossy(), &text)
            .map_err(|it| Error::Input(it.to_string()))?;
        if !(environment.parameters.is_empty()
            && environment.parameter_defaults.is_empty()
            && environment.event_sinks.is_empty())
        {
            warn(&format!("{}: only its resource_registry is used, as in Heat", path.display()));
        }
        for (name, target) in environment.resource_registry() {
            match target {
                Value::Null => drop(site.registry.remove(name)),
                Value::String(target) => match add_files(&mut site, target) {
                    Ok(()) => drop(site.registry.insert(name.clone(), target.clone())),
                    Err(why) => warn(&format!("{}: {name} is left out: {why}", path.display())),
                },
                Value::Object(entries) if entries.is_empty() => {}
                _ => {
                    return Err(unusable(
                        "entries for single resources belong in a stack's own environment".into(),
                    ));
                }
            }
        }
    }
    Ok(site)
}

/// Adds the template that an entry leads to, if it leads to one, and all the files that this names.
fn add_files(site: &mut Site, target: &str) -> Result<(), String> {
    let mut unread = Vec::from_iter(target.contains("://").then(|| (target.to_owned(), true)));
    let mut files = std::collections::BTreeMap::new();
    while let Some((key, is_template)) = unread.pop() {
        if files.contains_key(&key) {
            continue;
        }
        let url = Url::parse(&key).map_err(|_| format!("{key} is no URL"))?;
        let path =
            url.to_file_path().map_err(|()| format!("{key} is not a file on this machine"))?;
        let mut text = text_of(&path)?;
        if is_template {
            text = with_urls(&url, &text, Document::Template)?;
            let named = links(&text, Document::Template).map_err(|error| error.to_string())?;
            unread.extend(named.into_iter().map(|link| (link.name, link.is_template)));
        }
        files.insert(key, text);
    }
    site.files.append(&mut files);
    Ok(())
}

fn with_urls(own: &Url, text: &str, kind: Document) -> Result<String, String> {
    let absolute = |name: &str| own.join(name).map_or(name.to_owned(), String::from);
    relink(text, kind, &absolute).map_err(|error| error.to_string())
}

/// The files of a folder in the order of their names, but for those that are hidden.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listed = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<PathBuf> = listed
        .map_err(|error| Error::Input(format!("cannot read {}: {error}", folder.display())))?;
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| path.is_file() && !is_hidden(path));
    paths.sort();
    Ok(paths)
}

pub(crate) fn text_of(path: &Path) -> Result<String, String> {
    let bytes =
        fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    settle_template::decode(&bytes).map_err(|error| format!("{}: {error}", path.display()))
}

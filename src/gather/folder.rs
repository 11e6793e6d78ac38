//! From the paths of files to their keys, and back to paths that the user can open.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use path_clean::clean;
use settle_api::INVALID_TEMPLATE;
use tonic::Status;
use tonic_types::StatusExt;

use super::excerpt::excerpt;
use crate::{
    error::{DocumentError, Error},
    ui::text,
};

/// The root template's folder, from which keys start.
pub(crate) struct Folder {
    path: PathBuf,
    /// The folder from which to show paths, unless the user spells them in full.
    current_dir: Option<PathBuf>,
}

impl Folder {
    pub(super) fn of(template: &Path) -> io::Result<Self> {
        let current_dir = env::current_dir().ok().filter(|_| template.is_relative());
        Ok(Self { path: real_parent(template)?, current_dir })
    }

    /// The service's answer as an error. Each error in a document gets a path that the user can
    /// open in place of a key, and its line.
    pub(crate) fn explain(&self, status: Status) -> Error {
        let details = status.get_error_details();
        let Some(info) = details.error_info().filter(|info| info.reason == INVALID_TEMPLATE) else {
            return status.into();
        };
        let place =
            ["file", "line", "column"].map(|part| info.metadata.get(part).map(String::as_str));
        let place = Vec::from_iter(place.into_iter().map_while(|part| part)).join(":");
        let first = match status.message().strip_prefix(&format!("{place}: ")) {
            Some(cause) => (&*place, cause),
            None => ("", status.message()),
        };
        let others = details.bad_request().into_iter().flat_map(|it| &it.field_violations);
        let mut all = Vec::from_iter(
            [first].into_iter().chain(others.map(|it| (&*it.field, &*it.description))),
        );
        all.sort_by_key(|(place, _)| parts(place));
        let mut errors =
            Vec::from_iter(all.into_iter().map(|(place, cause)| self.error_at(place, cause)));
        let count = info.metadata.get("faults").and_then(|count| count.parse().ok()).unwrap_or(0);
        if count > errors.len() {
            errors.push(self.error_at("", &format!("and {} more", count - errors.len())));
        }
        Error::Documents(errors)
    }

    /// Prints warnings with their lines, and answers with them.
    pub(crate) fn warn(
        &self,
        warnings: &[settle_proto::v1::Warning],
        terminal: &crate::ui::Terminal,
    ) -> Vec<DocumentError> {
        let placed = warnings.iter().map(|it| {
            self.error_at(&format!("{}:{}:{}", it.file, it.line, it.column), &it.message)
        });
        placed.inspect(|it| terminal.warn(&it.to_string())).collect()
    }

    /// An error at `KEY:LINE:COLUMN`, at `KEY`, or nowhere.
    pub(super) fn error_at(&self, place: &str, cause: &str) -> DocumentError {
        let (message, show) = (cause.to_owned(), |key| text::line(&self.show(key)));
        let Some((key, line, column)) = parts(place) else {
            let file = (!place.is_empty()).then(|| show(place));
            return DocumentError { file, message, ..DocumentError::default() };
        };
        // A pipe has been read already.
        let path = Some(self.locate(key)).filter(|path| path.is_file());
        let source = path.and_then(|path| settle_template::decode(&fs::read(path).ok()?).ok());
        let excerpt = source.and_then(|source| excerpt(&source, line, column)).unwrap_or_default();
        DocumentError { file: Some(show(key)), position: Some((line, column)), message, excerpt }
    }

    /// The key of a file that the command line names.
    pub(super) fn key_of(&self, path: &Path) -> io::Result<String> {
        let path = real_parent(path)?.join(path.file_name().unwrap_or_default());
        Ok(relative(&self.path, &path).to_string_lossy().into_owned())
    }

    pub(super) fn locate(&self, key: &str) -> PathBuf {
        clean(self.path.join(key))
    }

    pub(super) fn show(&self, key: &str) -> String {
        let path = self.locate(key);
        let current_dir = self.current_dir.as_ref().filter(|_| Path::new(key).is_relative());
        current_dir.map_or(path.clone(), |from| relative(from, &path)).display().to_string()
    }

    /// The key of the file that the document with key `from` calls `name`.
    pub(super) fn key(&self, from: &str, name: &str) -> String {
        // `.` and `..` are resolved without following links, as Heat's client does.
        let path = clean(Path::new(from).with_file_name("").join(name));
        let key = match path.is_absolute() {
            true => path,
            false => relative(&self.path, &clean(self.path.join(path))),
        };
        key.to_string_lossy().into_owned()
    }
}

/// The key, the line and the column.
fn parts(place: &str) -> Option<(&str, usize, usize)> {
    let (rest, column) = place.rsplit_once(':')?;
    let (key, line) = rest.rsplit_once(':')?;
    Some((key, line.parse().ok()?, column.parse().ok()?))
}

fn real_parent(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    file.parent().unwrap_or(&file).canonicalize()
}

/// The path of `to` from the folder `from`.
fn relative(from: &Path, to: &Path) -> PathBuf {
    pathdiff::diff_paths(to, from).unwrap_or_else(|| to.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_one_key_however_it_is_named() {
        let folder = Folder { path: "/src/app".into(), current_dir: Some("/src/docs".into()) };
        for (from, name, key, shown) in [
            ("main.yaml", "./lib//a.yaml", "lib/a.yaml", "../app/lib/a.yaml"),
            ("lib/b.yaml", "a.yaml", "lib/a.yaml", "../app/lib/a.yaml"),
            ("../env/e.yaml", "../app/lib/a.yaml", "lib/a.yaml", "../app/lib/a.yaml"),
            ("lib/a.yaml", "../../docs/motd", "../docs/motd", "motd"),
            ("lib/a.yaml", "/srv/x/../t.yaml", "/srv/t.yaml", "/srv/t.yaml"),
            ("/srv/t.yaml", "../../boot.sh", "/boot.sh", "/boot.sh"),
        ] {
            assert_eq!(folder.key(from, name), key);
            assert_eq!(folder.show(key), shown);
        }
    }
}

//! Gathers a template, its environments and all the files that they name, from disk.
//!
//! A document names files relative to itself, but the engine has one flat map. So each file gets a
//! key, its path from the root template's folder, and the names in the documents are rewritten to
//! keys. Keys do not depend on the current folder or on where a checkout lies: if they did, the
//! same command run from elsewhere would look like an update.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    env,
    fs::{self, File},
    io::{self, Read},
    iter,
    path::{Component, Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::Args;
use settle_api::INVALID_TEMPLATE;
use settle_proto::v1;
use settle_template::{Document, Limits, Link, Template};
use tonic::Status;
use tonic_types::StatusExt;

use crate::{error::Error, options::values};

/// The part of a command line that defines a stack.
#[derive(Args)]
pub(crate) struct Sources {
    /// A Heat template. The templates and files that it names are read too
    pub(crate) template: PathBuf,

    /// An environment file. Repeat it to merge several, in order
    #[arg(long, short, value_name = "PATH")]
    environment: Vec<PathBuf>,

    /// A parameter's value, which wins over the environments. Repeat it for others
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = values::assignment)]
    parameter: Vec<(String, String)>,
}

impl Sources {
    pub(crate) fn gather(&self) -> Result<(v1::Definition, Folder), Error> {
        let folder = Folder::of(&self.template).map_err(|e| unreadable(&self.template, &e))?;
        let mut walk = Walk { folder, room: Limits::get().request, links: VecDeque::new() };
        let template = Some(walk.given(&self.template, Document::Template)?);
        let environments =
            self.environment.iter().map(|path| walk.given(path, Document::Environment));
        let environments = environments.collect::<Result<_, _>>()?;
        let files = walk.linked()?;
        let parameters = self.parameter.iter().cloned().collect();
        let definition =
            v1::Definition { template, environments, files, parameters, ..Default::default() };
        Ok((definition, walk.folder))
    }
}

/// The root template's folder, from which keys start.
pub(crate) struct Folder {
    path: PathBuf,
    /// The folder from which to show paths, unless the user spells them in full.
    viewpoint: Option<PathBuf>,
}

impl Folder {
    fn of(template: &Path) -> io::Result<Self> {
        let viewpoint = env::current_dir().ok().filter(|_| template.is_relative());
        Ok(Self { path: real_parent(template)?, viewpoint })
    }

    /// The service's answer as an error that names a path that the user can open, and not a key.
    pub(crate) fn explain(&self, status: Status) -> Error {
        let info = status.get_details_error_info().filter(|info| info.reason == INVALID_TEMPLATE);
        let key = info.as_ref().and_then(|info| info.metadata.get("file"));
        match key.and_then(|key| Some((key, status.message().strip_prefix(key)?))) {
            Some((key, rest)) => Error::Input(format!("{}{rest}", self.show(key))),
            None => status.into(),
        }
    }

    fn locate(&self, key: &str) -> PathBuf {
        normal(&self.path.join(key))
    }

    fn show(&self, key: &str) -> String {
        let path = self.locate(key);
        let viewpoint = self.viewpoint.as_ref().filter(|_| Path::new(key).is_relative());
        viewpoint.map_or(path.clone(), |from| relative(from, &path)).display().to_string()
    }

    /// The key of the file that the document with key `from` calls `name`.
    fn key(&self, from: &str, name: &str) -> String {
        let path = normal(&Path::new(from).with_file_name("").join(name));
        let key = match path.is_absolute() {
            true => path,
            false => relative(&self.path, &normal(&self.path.join(path))),
        };
        key.to_string_lossy().into_owned()
    }
}

struct Walk {
    folder: Folder,
    /// How many more bytes a request can hold.
    room: usize,
    /// Links yet to be followed, each with the key of the document that holds it.
    links: VecDeque<(String, Link)>,
}

impl Walk {
    /// Reads a document that the command line names. It may be a pipe.
    fn given(&mut self, path: &Path, kind: Document) -> Result<v1::Document, Error> {
        let bytes = self.read(path).map_err(|error| unreadable(path, &error))?;
        let parent = real_parent(path).map_err(|error| unreadable(path, &error))?;
        let key = relative(&self.folder.path, &parent.join(path.file_name().unwrap_or_default()));
        let name = key.to_string_lossy().into_owned();
        Ok(v1::Document { text: self.document(&name, &bytes, kind)?, name })
    }

    /// Follows the links of all the documents so far, and theirs.
    fn linked(&mut self) -> Result<BTreeMap<String, String>, Error> {
        let (mut files, mut templates) = (BTreeMap::new(), HashSet::new());
        while let Some((from, Link { name, is_template, position })) = self.links.pop_front() {
            let key = self.folder.key(&from, &name);
            let is_new = match is_template {
                true => templates.insert(key.clone()),
                false => !files.contains_key(&key),
            };
            if !is_new {
                continue;
            }
            let bytes = self.follow(&name, &key).map_err(|cause| {
                Error::Input(format!("{}:{position}: {cause}", self.folder.show(&from)))
            })?;
            let text = match is_template || reads_as_template(&bytes) {
                true => self.document(&key, &bytes, Document::Template)?,
                false => {
                    String::from_utf8(bytes).unwrap_or_else(|binary| base64(binary.as_bytes()))
                }
            };
            files.insert(key, text);
        }
        Ok(files)
    }

    fn follow(&mut self, name: &str, key: &str) -> Result<Vec<u8>, String> {
        if name.contains("://") {
            return Err(format!(
                "{name} is a URL, and URLs are not fetched; download it and give its path"
            ));
        }
        let path = self.folder.locate(key);
        // A template must not be able to make us wait on a pipe or a device.
        let bytes = fs::metadata(&path).and_then(|found| match found.is_file() {
            true => self.read(&path),
            false => Err(io::Error::other("it is not a regular file")),
        });
        bytes.map_err(|error| format!("cannot read {}: {error}", self.folder.show(key)))
    }

    /// Notes a document's links, and gives its text with keys in their place.
    fn document(&mut self, key: &str, bytes: &[u8], kind: Document) -> Result<String, Error> {
        let text = settle_template::decode(bytes).and_then(|text| {
            let links = settle_template::links(&text, kind)?;
            let unchanged = links.iter().all(|link| self.folder.key(key, &link.name) == link.name);
            self.links.extend(links.into_iter().map(|link| (key.to_owned(), link)));
            match unchanged {
                true => Ok(text),
                false => settle_template::relink(&text, kind, &|name| self.folder.key(key, name)),
            }
        });
        text.map_err(|error| Error::Input(error.in_file(self.folder.show(key)).to_string()))
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(self.room as u64 + 1).read_to_end(&mut bytes)?;
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(|| {
            let limit = Limits::get().request >> 20;
            io::Error::other(format!("a template and its files may not exceed {limit} MiB"))
        })?;
        Ok(bytes)
    }
}

/// A template that `get_file` names, as for a stack in another region, needs its own files too.
fn reads_as_template(bytes: &[u8]) -> bool {
    settle_template::decode(bytes).is_ok_and(|text| {
        text.contains("heat_template_version") && Template::parse("", &text).is_ok()
    })
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::Input(format!("cannot read {}: {error}", path.display()))
}

/// What Heat's client makes of a file that is not text: MIME's base64, in lines of 76.
fn base64(bytes: &[u8]) -> String {
    bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

fn real_parent(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    file.parent().unwrap_or(&file).canonicalize()
}

/// Takes out `.` and `..` by their spelling alone, as Heat's client does.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match (part, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

/// The way from a folder to a path. Both are absolute and normal.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = iter::repeat_n(Component::ParentDir, from.components().count() - shared);
    up.chain(to.components().skip(shared)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_one_key_however_it_is_named() {
        let folder = Folder { path: "/src/app".into(), viewpoint: Some("/src/docs".into()) };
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

//! Gathers a template, its environments and all the files that they name, from disk.
//!
//! A document names files relative to itself, but the engine has one flat map. So each file gets a
//! key, its path from the root template's folder, and the names in the documents are rewritten to
//! keys. Keys do not depend on the current folder or on where a checkout lies: if they did, the
//! same command run from elsewhere would look like an update.

mod excerpt;
mod folder;

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::Args;
pub(crate) use folder::Folder;
use settle_proto::v1;
use settle_template::{Document, Limits, Link, Template};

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
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = values::Assignment)]
    parameter: Vec<(String, String)>,

    /// The same with the value in a file, which keeps a secret off the command line
    #[arg(long, value_name = "KEY=PATH", value_parser = values::Assignment)]
    parameter_file: Vec<(String, String)>,
}

impl Sources {
    pub(crate) fn has_values(&self) -> bool {
        !(self.environment.is_empty()
            && self.parameter.is_empty()
            && self.parameter_file.is_empty())
    }

    pub(crate) fn gather(&self) -> Result<(v1::Definition, Folder), Error> {
        let folder = Folder::of(&self.template).map_err(|e| unreadable(&self.template, &e))?;
        let mut walk = Walk { folder, bytes_left: Limits::get().request, links: VecDeque::new() };
        let template = Some(walk.given(&self.template, Document::Template)?);
        let environments =
            self.environment.iter().map(|path| walk.given(path, Document::Environment));
        let environments = environments.collect::<Result<_, _>>()?;
        let files = walk.linked()?;
        let mut parameters = BTreeMap::from_iter(self.parameter.iter().cloned());
        for (key, path) in &self.parameter_file {
            if parameters.insert(key.clone(), walk.value(Path::new(path))?).is_some() {
                return Err(Error::Input(format!("the parameter {key} is given twice")));
            }
        }
        let definition =
            v1::Definition { template, environments, files, parameters, ..Default::default() };
        Ok((definition, walk.folder))
    }
}

struct Walk {
    folder: Folder,
    /// How many more bytes a request can hold.
    bytes_left: usize,
    /// Links yet to be followed, each with the key of the document that holds it.
    links: VecDeque<(String, Link)>,
}

impl Walk {
    /// Reads a document that the command line names. It may be a pipe.
    fn given(&mut self, path: &Path, kind: Document) -> Result<v1::Document, Error> {
        let bytes = self.read(path).map_err(|error| unreadable(path, &error))?;
        let name = self.folder.key_of(path).map_err(|error| unreadable(path, &error))?;
        Ok(v1::Document { text: self.document(&name, &bytes, kind)?, name })
    }

    /// Reads a parameter's value. Editors end a single line with a break, which is no part of it.
    fn value(&mut self, path: &Path) -> Result<String, Error> {
        let bytes = self.read(path).map_err(|error| unreadable(path, &error))?;
        let text = settle_template::decode(&bytes)
            .map_err(|error| unreadable(path, &io::Error::other(error.message)))?;
        if text.trim().is_empty() {
            // Far more often a secret that was not provided than a wish.
            let why = "it is empty; give an empty value with -p KEY=";
            return Err(unreadable(path, &io::Error::other(why)));
        }
        let mut lines = text.lines();
        Ok(lines.next().filter(|_| lines.next().is_none()).unwrap_or(&text).to_owned())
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
                Error::Documents(vec![self.folder.error_at(&format!("{from}:{position}"), &cause)])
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
        text.map_err(|error| {
            let position =
                error.position.map(|position| format!(":{position}")).unwrap_or_default();
            Error::Documents(vec![
                self.folder.error_at(&format!("{key}{position}"), &error.message),
            ])
        })
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(self.bytes_left as u64 + 1).read_to_end(&mut bytes)?;
        self.bytes_left = self.bytes_left.checked_sub(bytes.len()).ok_or_else(|| {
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

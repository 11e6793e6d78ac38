//! Files of options, read as oslo.config reads them: a later value wins, and a section may come again.

use std::{collections::HashMap, path::PathBuf};

use crate::{error::Error, site};

/// How many options may refer to each other in a row.
const DEEPEST: usize = 16;

#[derive(Default)]
pub(super) struct Options(HashMap<(String, String), String>);

impl Options {
    /// Of a folder, it reads the files that end in `.conf`, in the order of their names.
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut options = Self::default();
        for path in paths {
            let files = if path.is_dir() { site::files_in(path)? } else { vec![path.clone()] };
            for file in files
                .iter()
                .filter(|it| *it == path || it.extension().is_some_and(|it| it == "conf"))
            {
                let fault = |line| {
                    Error::Input(format!(
                        "{}:{line}: this is neither a section nor an option",
                        file.display()
                    ))
                };
                options.add(&site::text_of(file).map_err(Error::Input)?).map_err(fault)?;
            }
        }
        Ok(options)
    }

    /// The error is the number of a line, which may hold a password.
    fn add(&mut self, text: &str) -> Result<(), usize> {
        let (mut section, mut last) = (None, None);
        for (number, line) in (1_usize..).zip(text.lines().map(str::trim_end)) {
            if line.is_empty() || line.starts_with(['#', ';']) {
                last = None;
            } else if line.starts_with([' ', '\t']) {
                let value = last.as_ref().and_then(|key| self.0.get_mut(key)).ok_or(number)?;
                value.extend(["\n", line.trim_start()]);
            } else if let Some(rest) = line.strip_prefix('[') {
                let name = rest.strip_suffix(']').ok_or(number)?;
                (section, last) = (
                    Some(if name == "DEFAULT" { name.to_owned() } else { name.to_lowercase() }),
                    None,
                );
            } else {
                let (name, value) = line.split_once(['=', ':']).ok_or(number)?;
                let key = (section.clone().ok_or(number)?, name.trim().to_owned());
                let value = value.trim();
                let inner = ['"', '\'']
                    .into_iter()
                    .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
                self.0.insert(key.clone(), inner.unwrap_or(value).to_owned());
                last = Some(key);
            }
        }
        Ok(())
    }

    /// An option's value, unless that is empty. `$NAME` stands for another option's, and `$$` for `$`.
    pub(super) fn get(&self, section: &str, name: &str) -> Result<Option<String>, Error> {
        let value = self.expanded(section, name, DEEPEST).map_err(|()| {
            Error::Input(format!("{name} under [{section}] refers to an option that is not set; write a plain $ as $$"))
        });
        Ok(value?.filter(|value| !value.is_empty()))
    }

    fn expanded(&self, section: &str, name: &str, depth: usize) -> Result<Option<String>, ()> {
        let Some(given) = self.0.get(&(section.to_owned(), name.to_owned())) else {
            return Ok(None);
        };
        let (given, mut value) = (given.replace("\\$", "$$"), String::new());
        let mut rest = given.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            value += before;
            let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '.';
            let braced = after.strip_prefix('{').and_then(|it| it.split_once('}'));
            let other;
            (other, rest) = braced
                .unwrap_or(after.split_at(after.find(|it| !is_name(it)).unwrap_or(after.len())));
            if other.is_empty() || other.starts_with(|it: char| it.is_ascii_digit()) {
                value.extend(["$", other]);
                rest = rest.strip_prefix('$').filter(|_| other.is_empty()).unwrap_or(rest);
                continue;
            }
            let depth = depth.checked_sub(1).ok_or(())?;
            let (group, other) = other.split_once('.').unwrap_or((section, other));
            value += &self
                .expanded(group, other, depth)?
                .or(self.expanded("DEFAULT", other, depth)?)
                .ok_or(())?;
        }
        Ok(Some(value + rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_values_win_and_references_are_followed() {
        let mut options = Options::default();
        let text = "[DEFAULT]\r\nhost = db\n# a comment\n[Database]\nconnection = first\n\n[DEFAULT]\n\
                    key: 'a=b #c'\nlong = one\n  two\nloop = $loop\n[database]\nconnection = p$$w$1@$host/${DEFAULT.host}\n";
        options.add(text).unwrap();
        let get = |section, name| options.get(section, name).ok();
        assert_eq!(get("database", "connection"), Some(Some("p$w$1@db/db".into())));
        assert_eq!(get("DEFAULT", "key"), Some(Some("a=b #c".into())));
        assert_eq!(get("DEFAULT", "long"), Some(Some("one\ntwo".into())));
        assert_eq!((get("DEFAULT", "loop"), get("DEFAULT", "absent")), (None, Some(None)));
        assert_eq!([options.add("a = 1"), options.add("[a]\n\nnonsense")], [Err(1), Err(3)]);
    }
}

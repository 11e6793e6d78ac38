//! Makes files that only their owner can read.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

/// Makes the file and its folders, unless the file exists. If processes race, one writes all of it.
pub(crate) fn create_if_missing(path: &Path, contents: &[u8]) -> io::Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    // Closed before it gets its name: a close drops every lock that SQLite holds on the file.
    match draft.into_temp_path().persist_noclobber(&path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => File::open(folder)?.sync_all(),
    }
}

//! Finding plug-ins in a folder: flat, or laid out as OpenTofu's mirror is.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use semver::Version;

const PREFIX: &str = "terraform-provider-";
/// The folders of a mirror: host, namespace, name, version and platform.
const MIRROR_DEPTH: usize = 5;

/// The file of a plug-in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Program {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) version: Option<Version>,
}

/// By name, the newest version of each plug-in for this platform, or why it cannot be used.
pub(crate) fn scan(folder: &Path) -> io::Result<BTreeMap<String, Result<Program, String>>> {
    let (mut files, mut by_name) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    collect(&std::path::absolute(folder)?, 0, &mut files)?;
    files.sort();
    for (depth, path) in files {
        let Some(program) = program(path, depth) else { continue };
        by_name.entry(program.name.clone()).or_default().push((depth, program));
    }
    Ok(by_name.into_iter().map(|(name, all)| (name, choose(all))).collect())
}

fn collect(folder: &Path, depth: usize, files: &mut Vec<(usize, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if !path.is_dir() {
            files.push((depth, path));
        } else if depth + 1 < MIRROR_DEPTH || (depth < MIRROR_DEPTH && path.ends_with(platform())) {
            collect(&path, depth + 1, files)?;
        }
    }
    Ok(())
}

fn platform() -> String {
    let architecture = match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{}_{architecture}", env::consts::OS.replace("macos", "darwin"))
}

/// A file's name is `terraform-provider-NAME`, perhaps with `_vVERSION` and more parts.
fn program(path: PathBuf, depth: usize) -> Option<Program> {
    let mut parts = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.split('_');
    let name = parts.next()?.to_owned();
    let version = match depth {
        MIRROR_DEPTH => path.ancestors().nth(2)?.file_name()?.to_str(),
        _ => parts.next(),
    };
    let version = version.and_then(|it| it.trim_start_matches('v').parse().ok());
    Some(Program { name, path, version })
}

fn choose(all: Vec<(usize, Program)>) -> Result<Program, String> {
    let can_run = |it: &Program| {
        let is_archive = it.path.extension().is_some_and(|it| it == "zip");
        !is_archive && it.path.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0)
    };
    let (usable, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| can_run(&it.1));
    // Two makers' plug-ins may have one name, and the states of one mean nothing to the other.
    let mut makers = usable.iter().filter(|it| it.0 == MIRROR_DEPTH);
    let maker = |it: &(_, Program)| Some(it.1.path.ancestors().nth(4)?.file_name()?.to_owned());
    if let Some(first) = makers.next()
        && makers.any(|it| maker(it) != maker(first))
    {
        return Err("the folder has it from more than one namespace; keep one".into());
    }
    let newest = usable.into_iter().map(|it| it.1).max_by(|a, b| a.version.cmp(&b.version));
    newest.ok_or_else(|| {
        let file = others.first().and_then(|it| it.1.path.file_name()).unwrap_or_default();
        format!("{} is no program; unpack it, or make it executable", file.display())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_program_for_this_platform_is_found_in_either_layout() {
        let (folder, own) = (tempfile::tempdir().unwrap(), platform());
        for (path, mode) in [
            (format!("h/a/tls/4.9.0/{own}/terraform-provider-tls_v4.9.0_x5"), 0o755),
            (format!("h/a/tls/4.10.0/{own}/terraform-provider-tls"), 0o755),
            ("h/a/tls/5.0.0/plan9_arm/terraform-provider-tls".into(), 0o755),
            ("terraform-provider-time_v0.1.0".into(), 0o755),
            ("terraform-provider-bare".into(), 0o755),
            (format!("h/a/packed/terraform-provider-packed_1.0.0_{own}.zip"), 0o644),
            (format!("h/a/twice/1.0.0/{own}/terraform-provider-twice"), 0o755),
            (format!("h/b/twice/2.0.0/{own}/terraform-provider-twice"), 0o755),
            ("README".into(), 0o755),
        ] {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "").unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        }
        let found = scan(folder.path()).unwrap();
        assert_eq!(Vec::from_iter(found.keys()), ["bare", "packed", "time", "tls", "twice"]);
        let version = |name: &str| found[name].clone().unwrap().version.map(|it| it.to_string());
        assert_eq!(
            ["tls", "time", "bare"].map(version),
            [Some("4.10.0".into()), Some("0.1.0".into()), None]
        );
        assert!(found["packed"].clone().unwrap_err().contains("unpack it"));
        assert!(found["twice"].clone().unwrap_err().contains("more than one namespace"));
    }
}

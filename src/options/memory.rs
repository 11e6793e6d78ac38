//! The value of `--memory-limit`, and its default.

use std::{fs, path::Path};

use rustix::process::{Resource, getrlimit};

/// With less, an ordinary stack would be refused.
const LEAST: usize = 64 << 20;

/// A number of MiB, or a number with a binary unit.
pub(super) fn size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.to_ascii_uppercase().as_str() {
        "" | "M" | "MB" | "MI" | "MIB" => Some(20),
        "G" | "GB" | "GI" | "GIB" => Some(30),
        _ => None,
    };
    let bytes =
        number.trim().parse::<f64>().ok().zip(shift).map(|(n, shift)| n * f64::from(1 << shift));
    match bytes {
        Some(bytes) if bytes >= LEAST as f64 => Ok((bytes as usize).min(usize::MAX / 4)),
        Some(_) => Err(format!("it must be at least {}MiB", LEAST >> 20)),
        None => Err("give a size such as 512MiB or 2GiB".to_owned()),
    }
}

/// Half of the least that the machine, the process's control groups and its own limits allow. The rest
/// is for its code, and for what the allocator keeps.
pub(super) fn usual_limit() -> Option<usize> {
    let own = [Resource::As, Resource::Data].map(|it| getrlimit(it).current.map(|it| it as usize));
    let least = limits_under(Path::new("/")).into_iter().chain(own.into_iter().flatten()).min()?;
    Some((least / 2).max(LEAST))
}

fn limits_under(root: &Path) -> Vec<usize> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let machine = read(Path::new("proc/meminfo"));
    let kib = machine.lines().filter_map(|line| line.strip_prefix("MemTotal:")?.strip_suffix("kB"));
    let mut limits =
        Vec::from_iter(kib.filter_map(|it| Some(it.trim().parse::<usize>().ok()? << 10)));
    for line in read(Path::new("proc/self/cgroup")).lines() {
        let (folder, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let texts = groups.map(|group| read(&Path::new(folder).join(group).join(file)));
        limits.extend(texts.filter_map(|text| text.trim().parse::<usize>().ok()));
    }
    limits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_in_mebibytes_unless_it_names_a_unit() {
        assert_eq!(["1024", "1GiB", "1 g", "1024M"].map(size), [const { Ok(1 << 30) }; 4]);
        assert_eq!(size("1.5Gi"), Ok(3 << 29));
        assert!(["1", "-1G", "GiB", "9 apples", ""].map(size).iter().all(Result::is_err));
    }

    #[test]
    fn the_limit_of_every_group_around_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("proc/meminfo", "MemTotal:       8 kB\nMemFree: 1 kB\n"),
            ("proc/self/cgroup", "4:memory:/gone\n0::/system.slice/settle.service\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n"),
            ("sys/fs/cgroup/system.slice/settle.service/memory.max", "max\n"),
            ("sys/fs/cgroup/system.slice/memory.max", "500\n"),
        ] {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(limits_under(root.path()), [8192, 700, 500]);
    }
}

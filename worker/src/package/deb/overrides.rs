//! What a base has told dpkg to do with certain paths, whichever package brings them.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use crate::fs::Root;

const DIVERSIONS: &str = "/var/lib/dpkg/diversions";
const STATOVERRIDES: &str = "/var/lib/dpkg/statoverride";

/// By path, with the links on the way to it followed, as in a manifest.
#[derive(Default)]
pub struct Overrides {
    pub diversions: HashMap<String, Diversion>,
    pub access: HashMap<String, AccessOverride>,
}

pub struct Diversion {
    pub to: String,
    /// The one package whose file stays at the path.
    pub except_for: String,
}

/// As `chown` and `chmod` take them.
pub struct AccessOverride {
    pub owner: String,
    pub mode: String,
}

impl Overrides {
    pub fn read(root: Root) -> Self {
        let place = |path: &str| {
            let path = Path::new(path);
            Some(root.resolve(path.parent()?).ok()?.join(path.file_name()?).to_str()?.to_owned())
        };
        let diversion = |(path, to, by): (&str, &str, &str)| {
            let diversion = Diversion { to: to.into(), except_for: by.into() };
            // dpkg compares names as written, and these rely on it to leave the file under /usr alone.
            Some((place(path)?, diversion))
                .filter(|(place, _)| place == path || !to.ends_with(".usr-is-merged"))
        };
        let access = |line: &str| {
            let (user, group, mode, path) = line.splitn(4, ' ').collect_tuple()?;
            // A number has `#` before it.
            let owner = format!("{user}:{group}").replace('#', "");
            Some((place(path)?, AccessOverride { owner, mode: format!("{mode:0>5}") }))
        };
        let [diversions, overrides] =
            [DIVERSIONS, STATOVERRIDES].map(|file| root.read(file).unwrap_or_default());
        Self {
            diversions: diversions.lines().tuples().filter_map(diversion).collect(),
            access: overrides.lines().filter_map(access).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_diversion_that_guards_the_usr_merge_moves_nothing() {
        let root = tempfile::tempdir().unwrap();
        for folder in ["var/lib/dpkg", "usr/lib"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        std::os::unix::fs::symlink("usr/lib", root.path().join("lib")).unwrap();
        let diversions = "/lib/a\n/lib/a.usr-is-merged\nx\n/lib/b\n/lib/b.distrib\n:\n";
        fs::write(root.path().join(&DIVERSIONS[1..]), diversions).unwrap();
        assert_eq!(Overrides::read(Root(root.path())).diversions.keys().collect_vec(), ["/usr/lib/b"]);
    }
}

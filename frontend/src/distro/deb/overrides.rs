//! What a base has told dpkg to do with certain paths, whichever package brings them.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use crate::tree::Root;

const DIVERSIONS: &str = "/var/lib/dpkg/diversions";
const STATOVERRIDES: &str = "/var/lib/dpkg/statoverride";

/// By path, with the links on the way to it followed, as in a receipt.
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
            Some((place(path)?, Diversion { to: to.into(), except_for: by.into() }))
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

//! Tells the distro's own repositories from third parties'. One that is broken cannot say who made it,
//! and a company's mirror can have any address, so this goes by what would be missing without it.

use gpufile_model::package::OsRelease;

use super::source_list::Repository;
use crate::fs::Root;

/// Every Debian-like distro has this package, and a repository that only adds to one does not.
pub const MARK_OF_A_DISTRO: &str = "base-files";
/// What follows a release's name in the suites of its later packages.
const POCKETS: [&str; 6] =
    ["-security", "/updates", "-updates", "-backports", "-proposed", "-proposed-updates"];

/// What marks the archive of a distro and of those derived from it.
struct Marks {
    domain: &'static str,
    components: &'static [&'static str],
}

const DEBIAN: Marks =
    Marks { domain: ".debian.org", components: &["main", "contrib", "non-free", "non-free-firmware"] };
const UBUNTU: Marks =
    Marks { domain: ".ubuntu.com", components: &["main", "restricted", "universe", "multiverse"] };

pub struct Distro<'a> {
    /// What its release is called in a source list.
    pub names: Vec<String>,
    /// The working repositories that have [`MARK_OF_A_DISTRO`].
    pub archives: Vec<&'a Repository>,
    marks: &'static Marks,
}

impl<'a> Distro<'a> {
    pub fn new(base: Root, archives: Vec<&'a Repository>) -> Self {
        let text =
            base.read("/etc/os-release").or_else(|_| base.read("/usr/lib/os-release")).unwrap_or_default();
        let fields = text.lines().filter_map(|line| line.split_once('='));
        let codenames = fields.filter(|(name, _)| name.ends_with("_CODENAME"));
        let mut names: Vec<_> =
            codenames.map(|(_, name)| name.trim_matches(['"', '\'']).to_owned()).collect();
        names.extend(archives.iter().map(|archive| release_of(&archive.suite).to_owned()));
        let os = OsRelease::parse(&text);
        let marks =
            if os.id == "ubuntu" || os.like.iter().any(|like| like == "ubuntu") { &UBUNTU } else { &DEBIAN };
        Self { names, archives, marks }
    }

    pub fn owns(&self, broken: &Repository) -> bool {
        let host = broken.uri.split('/').nth(2).unwrap_or_default().split(':').next().unwrap_or_default();
        let is_beside_archive = self.archives.iter().any(|archive| archive.uri == broken.uri);
        if self.archives.is_empty() || is_beside_archive || host.ends_with(self.marks.domain) {
            return true;
        }
        let release = release_of(&broken.suite);
        let is_pocket = release != broken.suite;
        // A PPA's `jammy main` looks like a mirror's, but the distro's `jammy main` is then there too.
        let is_served = |component: &str| {
            let mut releases =
                self.archives.iter().filter(|archive| release_of(&archive.suite) == archive.suite);
            releases.any(|archive| archive.components().any(|served| served == component))
        };
        let mut components =
            broken.components().filter(|component| self.marks.components.contains(component));
        self.names.iter().any(|name| name == release)
            && components.any(|component| is_pocket || !is_served(component))
    }
}

fn release_of(suite: &str) -> &str {
    let releases = POCKETS.iter().filter_map(|pocket| suite.strip_suffix(pocket));
    releases.min_by_key(|release| release.len()).unwrap_or(suite)
}

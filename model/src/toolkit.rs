//! Where CUDA is in an image, and what keeps its links there.
//!
//! NVIDIA's packages give the links to the newest series of which any package is installed, even one library.

use std::path::Path;

use crate::package::Family;
use crate::shell::Script;
use crate::template::fill;
use crate::version::Version;

/// What `PATH`, the loader's settings and build systems name.
pub const LINK: &str = "/usr/local/cuda";
pub const PROGRAMS: &str = "/usr/local/cuda/bin";
pub const COMPILER: &str = "/usr/local/cuda/bin/nvcc";

/// Such as `/usr/local/cuda-12`.
pub fn major_link(cuda: &Version) -> String {
    format!("{LINK}-{}", cuda.major())
}

/// The series whose home this is, as in `/usr/local/cuda-12.4`.
pub fn series_at(folder: &Path) -> Option<Version> {
    let series: Version = folder.to_str()?.strip_prefix(LINK)?.strip_prefix('-')?.parse().ok()?;
    (folder == Path::new(&home(&series))).then_some(series)
}

/// The series in whose home a file is.
pub fn series_around(file: &Path) -> Option<Version> {
    file.ancestors().find_map(series_at)
}

/// [`LINK`], and the link for the major version of the series at `home`.
pub fn links_to(home: &str) -> Vec<String> {
    [LINK.to_owned()].into_iter().chain(series_at(Path::new(home)).as_ref().map(major_link)).collect()
}

/// A script that makes those of its links that exist lead to `home`.
pub fn lead(home: &str) -> Script {
    let mut script = Script::new();
    script.code(include_str!("toolkit/lead-link.sh"));
    for link in links_to(home) {
        script.run(["lead_link", &link, home]);
    }
    script
}

/// A script that makes way for [`LINK`] where that is a folder, and keeps its files at their paths.
pub fn merge_into(home: &str) -> Script {
    let mut script = Script::new();
    script.code(include_str!("toolkit/merge-folder.sh"));
    script.run_then(["test", "!", "-d", home], "||").run(["merge_folder", LINK, home]);
    script
}

/// The package whose version is the release's. From 11 on, only metapackages have that number.
pub fn numbered_package(series: &Version) -> &'static str {
    if series.major() >= 11 { "cuda-libraries" } else { "cuda-cudart" }
}

/// The series as it ends package names, such as `11-8`.
pub fn suffix(version: &Version) -> String {
    format!("{}-{}", version.major(), version.minor())
}

/// Fills in the catalog's `{series}` and `{dev}`.
pub fn spell(names: &str, version: &Version, family: Family) -> String {
    spell_for_library(names, "", version, family)
}

/// The same, and `{name}`.
pub fn spell_for_library(names: &str, library: &str, version: &Version, family: Family) -> String {
    let dev = if family == Family::Rpm && version.major() >= 11 { "devel" } else { "dev" };
    fill(names, &[("name", library), ("series", &suffix(version)), ("dev", dev)])
}

pub fn home(version: &Version) -> String {
    format!("{}-{}", LINK, version.series())
}

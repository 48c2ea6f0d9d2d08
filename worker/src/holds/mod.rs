//! Writes the holds into an image, for its own package manager.

mod apt;
mod dnf;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;

use anyhow::Result;
use gpufile_model::holds::{Holds, Rule};
use gpufile_model::package::{Family, ImageFile};
use gpufile_model::protocol::paths::IN_IMAGE_FILES;
use gpufile_model::shell::Script;
use itertools::Itertools;

pub use self::apt::PREFERENCES;
pub use self::dnf::without_own_excludes;
use crate::fs::Root;

/// The image's rules, for dnf's plug-in and for a recipe that builds on the image.
const RULES: &str = "/etc/gpufile-holds";

/// A script that puts the rules into an image made on `base`. It expects the files that this
/// leaves in `out`.
pub fn write(holds: &Holds, base: Root, family: Family, out: &Path) -> Result<Script> {
    let mut script = Script::new();
    for (number, file) in files(holds, base, family).iter().enumerate() {
        let name = format!("holds-{number}");
        fs::write(out.join(&name), file.bytes()?)?;
        let source = format!("{IN_IMAGE_FILES}/{name}");
        if base.find(&file.path).is_some() {
            // The file keeps its mode, and may be a link.
            script.run(["sh", "-c", r#"cat "$0" >"$1""#, &source, &file.path]);
        } else {
            script.run(file.install_command(&source));
        }
    }
    Ok(script)
}

fn files(holds: &Holds, base: Root, family: Family) -> Vec<ImageFile> {
    let inherited = base.read(RULES).unwrap_or_default();
    if holds.rules.is_empty() && inherited.is_empty() {
        return Vec::new();
    }
    let rules = holds.with_inherited(&inherited);
    let lines = rules.iter().map(Rule::line).join("");
    let list = ImageFile::text(RULES, format!("# By gpufile: COMPONENT RULE PACKAGE VERSION\n{lines}"));
    let settings = match family {
        Family::Deb => vec![apt::preferences(&rules)],
        Family::Rpm => dnf::files(&rules, base),
    };
    [list].into_iter().chain(settings).collect()
}

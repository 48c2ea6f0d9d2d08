//! Writes the one script that has to run as the target, from the receipts of all layers.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{paths, settle};
use crate::components::cudnn;
use crate::components::setup::Setup;
use crate::distro::{Family, FileContents, ImageFile, Receipt, Registration, file_name};
use crate::shell::Script;
use crate::tree::{Access, Listed, Role, under};

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub family: Family,
    /// Each package's name and the number of its layer, in the order of installation.
    pub packages: Vec<(String, usize)>,
    /// The same for archives, which have no entry in a database.
    pub archives: Vec<(String, usize)>,
    pub setup: Setup,
}

impl Job {
    /// `below` is what the layers are stacked on.
    pub fn run(&self, below: &Path, out: &Path) -> Result<()> {
        let mut stack = Stacked { below, family: self.family, paths: BTreeMap::new() };
        let mut links = self.setup.links.clone();
        let mut receipts = Vec::new();
        for (name, layer) in self.packages.iter().chain(&self.archives) {
            let receipt = Receipt::read(&paths::receipts(*layer), name)?;
            receipt.listing.iter().try_for_each(|entry| stack.add(name, entry))?;
            links.extend(receipt.listing.iter().filter_map(|entry| cudnn::plain_header(&entry.path)));
            receipts.push(receipt);
        }
        let mut registrations = Vec::new();
        for ((name, layer), receipt) in self.packages.iter().zip(receipts) {
            let hollow = file_name(name, self.family);
            fs::copy(Path::new(&paths::receipts(*layer)).join(&hollow), out.join(&hollow))?;
            registrations
                .push(Registration { hollow: format!("{}/{hollow}", paths::IN_IMAGE_FILES), receipt });
        }
        let finish = finish(&links, &self.setup.files, out)?;
        let script =
            format!("{}{}{finish}", stack.restore_directories(), self.family.register(&registrations));
        Ok(fs::write(out.join(paths::REGISTER_SCRIPT), settle::script(script))?)
    }
}

/// Adds what the packages have not, and updates the loader's cache.
fn finish(links: &BTreeMap<String, String>, files: &[ImageFile], out: &Path) -> Result<Script> {
    let mut script = Script::new();
    for (link, target) in links {
        script.run_then(["test", "-e", link], "||").run(["ln", "-s", "--", target, link]);
    }
    for (number, file) in files.iter().enumerate() {
        fs::write(out.join(number.to_string()), file.bytes()?)?;
        let source = format!("{}/{number}", paths::IN_IMAGE_FILES);
        match file.contents {
            FileContents::Appended(_) => script.run_then(["test", "!", "-e", &file.path], "||").run([
                "sh",
                "-c",
                r#"cat "$0" >>"$1""#,
                &source,
                &file.path,
            ]),
            _ => script.run_then(["test", "-e", &file.path], "||").run([
                "install",
                "-D",
                "-m",
                &format!("{:o}", file.mode),
                &source,
                &file.path,
            ]),
        };
    }
    script.code("ldconfig");
    Ok(script)
}

/// What stacking does that a package manager would not: a later layer's directory brings its own
/// mode, and replaces a link or file of the same name along with everything behind it.
struct Stacked<'a> {
    below: &'a Path,
    family: Family,
    paths: BTreeMap<String, Claim<'a>>,
}

struct Claim<'a> {
    by: &'a str,
    /// The access that a directory should end up with; none for anything else.
    directory: Option<Access>,
    disputed: bool,
}

impl<'a> Stacked<'a> {
    fn add(&mut self, package: &'a str, Listed { path, role, attributes }: &Listed) -> Result<()> {
        let directory = matches!(role, Role::Directory | Role::Parent).then_some(attributes.access);
        let claim = self.paths.entry(path.clone()).or_insert_with(|| {
            match under(self.below, Path::new(path)).symlink_metadata() {
                Ok(found) => {
                    let access = Access { mode: found.mode() & 0o7777, uid: found.uid(), gid: found.gid() };
                    Claim { by: "the base", directory: found.is_dir().then_some(access), disputed: false }
                }
                Err(_) => Claim { by: package, directory, disputed: false },
            }
        });
        let [has, lacks] = if directory.is_some() { [package, claim.by] } else { [claim.by, package] };
        ensure!(
            claim.directory.is_some() == directory.is_some(),
            "{path} is a directory in {has}, but a link or file in {lacks}"
        );
        claim.disputed |= claim.directory != directory;
        if *role == Role::Directory && self.family.changes_existing_directories() {
            claim.directory = directory;
        }
        Ok(())
    }

    fn restore_directories(&self) -> Script {
        let mut script = Script::new();
        for (path, claim) in self.paths.iter().filter(|(_, claim)| claim.disputed) {
            let Some(Access { mode, uid, gid }) = claim.directory else { continue };
            // Five digits, or chmod would leave a directory's set-id bits as they are.
            script.run(["chown", &format!("{uid}:{gid}"), path]).run(["chmod", &format!("{mode:05o}"), path]);
        }
        script
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::tree::Attributes;

    fn listed(path: &str, role: Role, mode: u32) -> Listed {
        Listed { path: path.into(), role, attributes: Attributes::root(mode) }
    }

    #[test]
    fn directories_get_the_mode_that_the_package_manager_would_leave() {
        let below = tempfile::tempdir().unwrap();
        fs::DirBuilder::new().create(below.path().join("opt")).unwrap();
        fs::set_permissions(below.path().join("opt"), fs::Permissions::from_mode(0o555)).unwrap();
        for (family, role, mode) in [
            (Family::Deb, Role::Directory, "00555"),
            (Family::Rpm, Role::Parent, "00555"),
            (Family::Rpm, Role::Directory, "00700"),
        ] {
            let mut stack = Stacked { below: below.path(), family, paths: BTreeMap::new() };
            stack.add("a", &listed("/opt", role, 0o700)).unwrap();
            stack.add("b", &listed("/opt", Role::Parent, 0o755)).unwrap();
            assert!(stack.restore_directories().to_string().contains(&format!("'chmod' '{mode}' '/opt'")));
        }
    }

    #[test]
    fn a_directory_and_a_link_cannot_share_a_name() {
        let below = tempfile::tempdir().unwrap();
        let mut stack = Stacked { below: below.path(), family: Family::Deb, paths: BTreeMap::new() };
        stack.add("a", &listed("/lib64", Role::Symlink("lib".into()), 0o777)).unwrap();
        let error = stack.add("b", &listed("/lib64", Role::Parent, 0o755)).unwrap_err();
        assert_eq!(error.to_string(), "/lib64 is a directory in b, but a link or file in a");
    }
}

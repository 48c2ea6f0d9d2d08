//! What stacking does that a package manager would not: a later layer's directory brings its own
//! mode, and replaces a link or file of the same name along with everything behind it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Result, ensure};
use gpufile_model::package::Family;
use gpufile_model::shell::Script;

use crate::fs::{Access, Attributes, Listed, Owner, Role, under};
use crate::package::Manifest;

pub struct LayerConflicts<'a> {
    below: &'a Path,
    family: Family,
    paths: BTreeMap<String, PathOwner<'a>>,
    /// The packages whose files each package may overwrite.
    replaces: HashMap<&'a str, Vec<String>>,
}

struct PathOwner<'a> {
    by: &'a str,
    /// None for the base.
    layer: Option<usize>,
    /// The access that a directory should end up with; none for anything else.
    directory: Option<Access>,
    disputed: bool,
}

impl<'a> LayerConflicts<'a> {
    pub fn new(below: &'a Path, family: Family) -> Self {
        Self { below, family, paths: BTreeMap::new(), replaces: HashMap::new() }
    }

    /// Also takes the owner's names off those directories that are not the package's to change.
    pub fn add(&mut self, package: &'a str, layer: usize, manifest: &mut Manifest) -> Result<()> {
        self.replaces.insert(package, manifest.dpkg.replaces.clone());
        manifest.listing.iter_mut().try_for_each(|entry| self.add_entry(package, layer, entry))
    }

    fn add_entry(&mut self, package: &'a str, layer: usize, entry: &mut Listed) -> Result<()> {
        let Listed { path, role, attributes } = entry;
        let directory = role.is_directory().then_some(attributes.access);
        let claim = self.paths.entry(path.clone()).or_insert_with(|| {
            match under(self.below, Path::new(path)).symlink_metadata() {
                Ok(found) => {
                    let directory = found.is_dir().then(|| Attributes::of(&found).access);
                    PathOwner { by: "the base", layer: None, directory, disputed: false }
                }
                Err(_) => PathOwner { by: package, layer: Some(layer), directory, disputed: false },
            }
        });
        let [has, lacks] = if directory.is_some() { [package, claim.by] } else { [claim.by, package] };
        ensure!(
            claim.directory.is_some() == directory.is_some(),
            "{path} is a directory in {has}, but a link or file in {lacks}"
        );
        claim.disputed |= claim.directory != directory;
        match role {
            Role::Directory if self.family.changes_existing_directories() || claim.by == package => {
                claim.directory = directory;
            }
            Role::Directory => attributes.owner = Owner::default(),
            Role::File | Role::HardLink(_) | Role::Symlink(_) => {
                let is_on_top = claim.layer <= Some(layer);
                let [upper, lower] = if is_on_top { [package, claim.by] } else { [claim.by, package] };
                let replaces = |one: &str, other: &str| {
                    self.replaces.get(one).is_some_and(|all| all.iter().any(|name| name == other))
                };
                ensure!(
                    !replaces(lower, upper) || replaces(upper, lower),
                    "{lower} replaces {path} of {upper}, whose layer would hide it; install {lower} in a RUN step"
                );
                if is_on_top {
                    (claim.by, claim.layer) = (package, Some(layer));
                }
            }
            Role::Parent => {}
        }
        Ok(())
    }

    pub fn restore_directories(&self) -> Script {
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
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn manifest(path: &str, role: Role, mode: u32) -> Manifest {
        let listing = vec![Listed { path: path.into(), role, attributes: Attributes::root(mode) }];
        Manifest { listing, ..Manifest::default() }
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
            let mut stack = LayerConflicts::new(below.path(), family);
            stack.add("a", 0, &mut manifest("/opt", role, 0o700)).unwrap();
            stack.add("b", 1, &mut manifest("/opt", Role::Parent, 0o755)).unwrap();
            assert!(stack.restore_directories().to_string().contains(&format!("'chmod' '{mode}' '/opt'")));
        }
    }

    #[test]
    fn a_directory_and_a_link_cannot_share_a_name() {
        let below = tempfile::tempdir().unwrap();
        let mut stack = LayerConflicts::new(below.path(), Family::Deb);
        stack.add("a", 0, &mut manifest("/lib64", Role::Symlink("lib".into()), 0o777)).unwrap();
        let error = stack.add("b", 1, &mut manifest("/lib64", Role::Parent, 0o755)).unwrap_err();
        assert_eq!(error.to_string(), "/lib64 is a directory in b, but a link or file in a");
    }

    #[test]
    fn a_replaced_file_may_not_hide_its_replacement() {
        let below = tempfile::tempdir().unwrap();
        let stack_in = |role: &Role, old_layer, new_layer| {
            let mut stack = LayerConflicts::new(below.path(), Family::Deb);
            let mut new = manifest("/file", role.clone(), 0o644);
            stack.add("old", old_layer, &mut new.clone())?;
            new.dpkg.replaces.push("old".into());
            stack.add("new", new_layer, &mut new)
        };
        for role in &[Role::File, Role::Symlink("other".into())] {
            assert!(stack_in(role, 0, 0).is_ok() && stack_in(role, 0, 1).is_ok());
            assert!(stack_in(role, 1, 0).unwrap_err().to_string().starts_with("new replaces /file of old"));
        }
    }
}

//! Undoes what the layers have covered of the base against its wishes: its own configuration files,
//! and the paths that it has diverted or given another owner.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use gpufile_model::layout::Layout;
use gpufile_model::package::Family;
use gpufile_model::protocol::paths::IN_IMAGE_FILES;
use gpufile_model::shell::Script;

use crate::fs::{Attributes, Kind, Listed, Owner, Role, Root, Tree, under};
use crate::package::{Manifest, Overrides, checksums};

/// In the step's result, the copies of the base's files.
const COPIES: &str = "covered";

pub struct ShadowedFiles<'a> {
    below: Root<'a>,
    overrides: Overrides,
    copies: Tree,
    script: Script,
}

impl<'a> ShadowedFiles<'a> {
    pub fn new(below: Root<'a>, family: Family, out: &Path) -> Result<Self> {
        let overrides = if family == Family::Deb { Overrides::read(below) } else { Overrides::default() };
        fs::create_dir(out.join(COPIES))?;
        let copies = Tree::new(&out.join(COPIES), &Layout::default())?;
        Ok(Self { below, overrides, copies, script: Script::new() })
    }

    /// Leaves the manifest saying where its files are afterwards.
    pub fn add(&mut self, package: &str, manifest: &mut Manifest) -> Result<()> {
        for Listed { path, role, attributes } in &mut manifest.listing {
            let theirs = under(self.below.0, Path::new(path));
            let found = theirs.symlink_metadata().ok();
            let access = self.overrides.access.get(path).filter(|_| *role != Role::Parent);
            if let Some(access) = access.filter(|_| !(role.is_directory() && found.is_some())) {
                attributes.owner = Owner::default();
                self.script.run(["chown", "-h", "--", &access.owner, path]);
                if !matches!(role, Role::Symlink(_)) {
                    self.script.run(["chmod", &access.mode, path]);
                }
            }
            let diversion = self.overrides.diversions.get(path);
            if let Some(diversion) = diversion.filter(|its| its.except_for != package && !role.is_directory())
            {
                self.move_aside(path, diversion.to.clone())?;
            } else if let Some((ours, found)) = manifest.rpm.configuration.get(path).zip(found) {
                let differs =
                    found.is_symlink() || (found.is_file() && checksums::of_file(&theirs)? != ours.checksum);
                if differs && ours.noreplace {
                    self.move_aside(path, format!("{path}.rpmnew"))?;
                } else if differs {
                    self.restore(path, &format!("{path}.rpmorig"))?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Script> {
        self.copies.finish().map(|()| self.script)
    }

    /// Moves a package's file aside, for the base's if that has one.
    fn move_aside(&mut self, path: &mut String, aside: String) -> Result<()> {
        self.script.run(["mv", "-T", "--", path, &aside]);
        self.restore(path, path)?;
        *path = aside;
        Ok(())
    }

    fn restore(&mut self, path: &str, to: &str) -> Result<()> {
        let (name, theirs) = (Path::new(path), under(self.below.0, Path::new(path)));
        let found = theirs.symlink_metadata().ok();
        let Some(found) = found.filter(|found| found.is_file() || found.is_symlink()) else { return Ok(()) };
        match fs::read_link(&theirs) {
            Ok(target) => self.copies.add(name, Kind::Symlink(&target), Attributes::of(&found))?,
            Err(_) => self.copies.add(name, Kind::File(&mut File::open(theirs)?), Attributes::of(&found))?,
        }
        self.script.run(["cp", "-aT", "--", &format!("{IN_IMAGE_FILES}/{COPIES}{path}"), to]);
        Ok(())
    }
}

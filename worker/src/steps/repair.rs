//! Repairs the source lists that hold a login. Their text must reach neither the lock nor the LLB,
//! so a step makes it again from the base.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::arch::Arch;

use crate::fs::{set_time, under};
use crate::package::{Base, archived};

/// A file stays as private as the base's was.
pub fn run(platform: Arch, input: &Path, out: &Path) -> Result<()> {
    let base = Base::read(input)?;
    for repair in archived::source_overrides(&base, platform)? {
        let Some(original) = base.root.find(&repair.path) else { continue };
        let path = under(out, Path::new(&repair.path));
        fs::create_dir_all(path.parent().context("a repaired file is in a folder")?)?;
        let mut file = File::create(&path)?;
        file.write_all(&repair.bytes()?)?;
        file.set_permissions(original.metadata()?.permissions())?;
        set_time(&path, 0)?;
    }
    Ok(())
}

//! Turns what a compile installed, or a release holds, into packages, and unpacks those as any others.

use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::protocol::PackageJob;
use gpufile_model::protocol::paths::ASSET;
use gpufile_model::request::Origin;
use itertools::Itertools;

use super::unpack::keep_manifest;
use crate::fs::Tree;
use crate::own_packages::Files;
use crate::package::PackageSpec;
use crate::{own_packages, package, prebuilt};

pub fn run(job: &PackageJob, input: &Path, out: &Path) -> Result<()> {
    let PackageJob { platform, family, component, .. } = *job;
    match job.origin {
        Origin::Source => {
            let files =
                own_packages::assign_files(component, family, input, &family.library_directory(platform))?;
            pack(job, input, &files, "compiled", out)
        }
        Origin::Release => {
            let root = tempfile::tempdir()?;
            let files = prebuilt::unpack(component, family, &input.join(ASSET), root.path())?;
            pack(job, root.path(), &files, "repackaged from upstream's release", out)
        }
    }
}

fn pack(job: &PackageJob, root: &Path, files: &Files, made: &str, out: &Path) -> Result<()> {
    let license = &job.component.source().license;
    let mut tree = Tree::new(out, &job.layout)?;
    for record in &job.packages {
        let name = record.name.as_str();
        let files = files.get(name).with_context(|| format!("the build produced no files for {name}"))?;
        let replaces = &record.provides.iter().map(|provided| provided.name.clone()).collect_vec();
        let spec = PackageSpec { record, replaces, license, made, arch: job.platform, root, files };
        let packed = tempfile::NamedTempFile::new()?;
        std::fs::write(&packed, package::pack(job.family, &spec)?)?;
        keep_manifest(job.family, name, package::unpack(job.family, packed.path(), &mut tree)?)?;
    }
    tree.finish()
}

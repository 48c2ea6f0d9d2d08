//! Downloads packages and writes their files as a layer.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use gpufile_model::layout::PathFilter;
use gpufile_model::package::{Family, file_name};
use gpufile_model::protocol::{ConvertedFromRpm, Purpose, UnpackJob, paths};

use crate::fetch::Fetcher;
use crate::fs::Tree;
use crate::package;
use crate::package::{Manifest, check_rpm_signature, converted_from_rpm};

const STATIC_LIBRARIES: &str = "*_static*.a";
/// nvcc links this one unless told otherwise.
const STATIC_RUNTIME: &str = "*/libcudart_static.a";

/// No byte is parsed before its file's checksum has been found right.
pub fn run(job: &UnpackJob, fetcher: &Fetcher, out: &Path) -> Result<()> {
    let files = fetcher.get_all(job.packages.iter().map(|package| &package.download))?;
    let mut layout = job.layout.clone();
    if let Some(ConvertedFromRpm { platform, .. }) = job.converted_from_rpm.first() {
        layout
            .links
            .insert(converted_from_rpm::RPM_LIBRARIES.into(), job.family.library_directory(*platform).into());
    }
    let mut tree = match job.purpose {
        Purpose::Layer => Tree::new(out, &layout)?,
        Purpose::LayerWithoutStatic => Tree::new(out, &layout)?.trimming(&[
            PathFilter::Exclude(STATIC_LIBRARIES.into()),
            PathFilter::Include(STATIC_RUNTIME.into()),
        ])?,
        Purpose::Sysroot => Tree::self_contained(out, &layout)?,
    };
    for (package, file) in job.packages.iter().zip(files) {
        check_rpm_signature(&file, package).with_context(|| {
            format!("cannot trust {} as {} {}", package.download.url, package.name, package.version)
        })?;
        let unpacked = match job
            .converted_from_rpm
            .iter()
            .find(|converted_from_rpm| converted_from_rpm.record.name == package.name)
        {
            Some(ConvertedFromRpm { record, platform }) => {
                converted_from_rpm::unpack(&file, record, *platform, &mut tree)
            }
            None => package::unpack(job.family, &file, &mut tree),
        };
        let unpacked = unpacked.with_context(|| format!("cannot unpack {}", package.download.url))?;
        if job.spreads {
            tree.move_largest_file(&unpacked.0.listing, Path::new(paths::LARGEST_FILE))?;
        }
        keep_manifest(job.family, &package.name, unpacked)?;
    }
    tree.finish()
}

pub(super) fn keep_manifest(
    family: Family,
    name: &str,
    (manifest, metadata_package): (Manifest, Vec<u8>),
) -> Result<()> {
    fs::write(Path::new(paths::MANIFESTS).join(file_name(name, family)), metadata_package)?;
    manifest.write(paths::MANIFESTS, name)
}

//! cuDNN. Up to version 8 the CUDA release is in the package's version; from 9 it is in the name.

use std::collections::BTreeSet;

use gpufile_oci::ImageConfig;

use super::cuda::Release;
use super::repository;
use super::repository::Offer;
use crate::component::statement::LABEL;
use crate::package::Family;
use crate::version::Version;

pub fn offers(cuda: &Release) -> Vec<Offer> {
    let packages = cuda.repository.all().filter(|package| package.record.name.starts_with("libcudnn"));
    let majors: BTreeSet<_> =
        packages.filter_map(|package| Some(package.record.version.upstream()?.major())).collect();
    let dev = if cuda.repository.family == Family::Deb { "dev" } else { "devel" };
    let of_major = |major| {
        let suffix = if major >= 9 { format!("-cuda-{}", cuda.version.major()) } else { String::new() };
        let (runtime, devel) = (format!("libcudnn{major}{suffix}"), format!("libcudnn{major}-{dev}{suffix}"));
        repository::offers(cuda.repository, &runtime, &devel, &cuda.version)
    };
    majors.into_iter().flat_map(of_major).collect()
}

pub fn configure(config: &mut ImageConfig, version: &Version) {
    config.set_env("CUDNN_VERSION", &version.to_string());
    config.set_label(LABEL, &version.to_string());
}

/// For a header such as `cudnn_ops_v9.h`, the name that programs include it by, and the header.
/// Some of NVIDIA's packages make no such link.
pub fn plain_header(path: &str) -> Option<(String, String)> {
    let name = path.rsplit_once('/').filter(|(folder, _)| folder.starts_with("/usr/include"))?.1;
    let (stem, major) = name.strip_suffix(".h")?.rsplit_once("_v")?;
    (stem.starts_with("cudnn") && major.parse::<u32>().is_ok())
        .then(|| (format!("/usr/include/{stem}.h"), path.to_owned()))
}

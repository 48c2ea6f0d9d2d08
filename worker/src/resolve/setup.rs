//! Decides what an image with CUDA needs that no package brings.

use std::collections::BTreeMap;

use anyhow::Result;
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::holds;
use gpufile_model::nvidia::cuda::{CudaRelease, DRIVER_LIBRARIES};
use gpufile_model::package::ImageFile;
use gpufile_model::request::Requirements;
use gpufile_model::resolution::Selection;
use gpufile_model::resolution::{ENTRYPOINT, Setup};
use gpufile_model::resolve::BaseState;
use gpufile_model::template::fill;
use gpufile_model::version::Version;

use crate::own_packages;
use crate::package::Base;

const ENTRYPOINT_PARTS: &str = "/opt/nvidia/entrypoint.d/README";

pub fn for_selection(release: &CudaRelease, start: &BaseState) -> Result<Setup> {
    let (family, cuda) = (release.repository.family, &release.version);
    let toolkit_builds = holds::toolkit_builds(release);
    let mut setup = Setup { cuda: Some(cuda.clone()), toolkit_builds, ..Setup::default() };
    let mut loader_paths = BTreeMap::new();
    let brings_cuda = start.rebuild.is_some() || !start.holds.contains_key(&Component::CUDA);
    if let Some(rebuild) = &start.rebuild {
        (setup.links, loader_paths) = (rebuild.links.clone(), rebuild.loader_paths.clone());
        if rebuild.entrypoint {
            let readme = "Files here that end in .txt are shown, and those that end in .sh are sourced, before the command runs.\n";
            setup.files.push(ImageFile {
                mode: 0o755,
                ..ImageFile::text(ENTRYPOINT, include_str!("entrypoint.sh"))
            });
            setup.files.push(ImageFile::text(ENTRYPOINT_PARTS, readme));
        }
    } else if brings_cuda {
        let mut folders = DRIVER_LIBRARIES.map(String::from).to_vec();
        if cuda.parts() < &[11, 3][..] {
            setup.links.insert("/usr/local/cuda".into(), format!("cuda-{}", cuda.series()));
            folders.push("/usr/local/cuda/lib64".into());
        }
        loader_paths.insert("nvidia.conf".into(), folders);
    }
    for (file, folders) in loader_paths {
        let name = file.rsplit('/').next().unwrap_or_default();
        setup.files.push(ImageFile::text(format!("/etc/ld.so.conf.d/{name}"), folders.join("\n") + "\n"));
    }

    for source in release.repository.sources.iter().filter(|_| brings_cuda) {
        setup.files.extend(family.repository_files(&source.repository, &source.key));
        setup.needs_https = true;
    }
    // Old Dockerfiles remove or move these, and fail if they are not there.
    if start.rebuild.is_some() {
        let names = ["cuda"].into_iter().chain((cuda.parts() < &[11, 5][..]).then_some("nvidia-ml"));
        let empty = "# NVIDIA has no such repository for this image.\n";
        setup.files.extend(names.map(|name| ImageFile::text(family.repository_file(name), empty)));
    }
    Ok(setup)
}

/// Leads the loader, and in `devel` the compiler, to the libraries that lie in directories of their own.
pub fn add_library_paths(selection: &mut Selection, cuda: &Version, flavor: Flavor) {
    let (libraries, cuda_major) =
        (selection.family.library_directory(selection.platform), cuda.major().to_string());
    let filled = |path: &String| fill(path, &[("lib", &libraries), ("cuda", &cuda_major)]);
    for (component, library) in Component::libraries() {
        let gets_a_package = selection.nvidia.iter().any(|package| package.component == Some(component));
        if !gets_a_package && !selection.versions.contains_key(&component) {
            continue;
        }
        if let Some(directory) = &library.library_directory {
            let settings = format!("/etc/ld.so.conf.d/{component}-cuda-{cuda_major}.conf");
            selection.setup.files.push(ImageFile::text(settings, filled(directory) + "\n"));
        }
        if flavor == Flavor::Devel {
            selection
                .setup
                .links
                .extend(library.devel_links.iter().map(|(link, target)| (filled(link), filled(target))));
        }
    }
}

pub fn left_to_distro(requirements: &Requirements, base: &Base) -> Vec<Component> {
    let is_ours = |component: &Component| own_packages::made_by_us(*component, base).next().is_some();
    requirements.of_distro().map(|(component, _)| component).filter(is_ours).collect()
}

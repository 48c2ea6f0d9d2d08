//! Holds what a base says it has against its files.

use std::collections::BTreeMap;

use gpufile_model::arch::Arch;
use gpufile_model::component::Component;
use gpufile_model::component::statement::agree;
use gpufile_model::flavor::Flavor;
use gpufile_model::nvidia::{cuda, hardware};
use gpufile_model::package::{Operator, PackageVersion};
use gpufile_model::protocol::SelectJob;
use gpufile_model::request::Requirements;
use gpufile_model::request_error::RequestError;
use gpufile_model::resolve::BaseState;
use gpufile_model::toolkit;
use gpufile_model::version::{Version, VersionReq};
use itertools::Itertools;

use crate::cuda_home;
use crate::package::Base;
use crate::verify::loader_cache;

/// Brings what the bases say into line with their files.
///
/// `flavor: devel` then stands for the rest of a base's CUDA, as it does on one of NVIDIA's tags.
pub fn confirm(job: &mut SelectJob, bases: &BTreeMap<Arch, Base>) {
    for (arch, start) in &mut job.base_states {
        follow_toolkit(start, &job.requirements, &bases[arch]);
        doubt(start, &job.requirements, &bases[arch]);
        match_packages(start, &bases[arch]);
    }
    let lacks_compiler =
        |base: &Base| packaged_cuda(base).is_some() && base.root.find(toolkit::COMPILER).is_none();
    if job.requirements.flavor == Flavor::Devel && bases.values().any(lacks_compiler) {
        job.requirements.components.entry(Component::CUDA).or_insert(VersionReq::Latest.into());
    }
}

/// A later install or upgrade in the base leaves `CUDA_VERSION` behind.
fn follow_toolkit(start: &mut BaseState, requirements: &Requirements, base: &Base) {
    let Some(stated) = start.holds.get_mut(&Component::CUDA).filter(|_| start.rebuild.is_none()) else {
        return;
    };
    let Some((numbered, runtime)) = packaged_cuda(base) else { return };
    let Some(runtime) = runtime.upstream() else { return };
    let installed = cuda::release_with(&runtime, [stated.clone(), numbered]);
    let request = requirements.components.get(&Component::CUDA);
    if !agree(stated, &installed) && request.is_none_or(|request| request.version.accepts(&installed)) {
        *stated = installed;
    }
}

/// Where the recipe asks for another version than the base states, the base's files decide.
fn doubt(start: &mut BaseState, requirements: &Requirements, base: &Base) {
    for (&component, request) in requirements.components.iter().filter(|_| start.rebuild.is_none()) {
        let VersionReq::Prefix(wanted) = &request.version else { continue };
        // A library's variable may have only the start of its version.
        let is_borne_out = |stated: &Version| {
            stated.starts_with(wanted) || component == Component::CUDA && agree(stated, wanted)
        };
        if start.holds.get(&component).is_none_or(is_borne_out) {
            continue;
        }
        match packaged_versions(component, base).into_iter().find(|version| version.starts_with(wanted)) {
            Some(version) => _ = start.holds.insert(component, version),
            None if component == Component::CUDA && !has_runtime(base) => _ = start.holds.remove(&component),
            None => {}
        }
    }
}

/// Adds a CUDA that only the base's packages tell of. Forgets a library that the variables name but no
/// file backs, as in some of NVIDIA's own images.
pub fn match_packages(start: &mut BaseState, base: &Base) {
    if !start.holds.contains_key(&Component::CUDA)
        && let Some((cuda, runtime)) = packaged_cuda(base)
    {
        start.runtime = (cuda == cuda.series()).then_some(runtime);
        start.holds.insert(Component::CUDA, cuda);
    }
    let rebuilt = start.rebuild.iter().flat_map(|rebuild| {
        let archives = rebuild
            .downloads
            .iter()
            .filter_map(|file| file.url.rsplit('/').next())
            .map(|name| format!("lib{name}"));
        rebuild.packages.iter().map(|pin| pin.name.clone()).chain(archives)
    });
    let unpackaged = base
        .root
        .find("/usr/local/cuda/lib64")
        .and_then(|folder| folder.read_dir().ok())
        .into_iter()
        .flatten();
    let unpackaged = unpackaged.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let names = base.installed.iter().map(|record| record.name.clone()).chain(rebuilt).chain(unpackaged);
    let backed: Vec<_> = names.map(|name| Component::owning(&name)).unique().collect();
    start.holds.retain(|component, _| *component == Component::CUDA || backed.contains(component));
}

/// Whether the recipe's hosts can run what the base brings.
pub(super) fn check_hardware(
    start: &BaseState,
    requirements: &Requirements,
    base: &Base,
) -> Result<(), RequestError> {
    let Some(cuda) = start.holds.get(&Component::CUDA) else { return Ok(()) };
    hardware::check(requirements, cuda)?;
    let pins = start.rebuild.iter().flat_map(|rebuild| &rebuild.packages);
    let pinned = pins.filter_map(|pin| Some((&pin.name, pin.limit(Operator::Exactly)?)));
    let installed = base.installed.iter().map(|record| (&record.name, &record.version));
    let builds = installed.chain(pinned).collect_vec();
    for (library, definition) in Component::libraries() {
        let own = builds.iter().filter(|(name, _)| definition.is_own_package(name));
        let packaged = own.filter_map(|(_, build)| Some((build.upstream()?, build.cuda_tag())));
        let stated = start.holds.get(&library).map(|version| (version.clone(), None));
        for (version, made_for) in packaged.chain(stated) {
            let verdict = hardware::check_library(requirements, library, &version, made_for.as_ref(), cuda);
            verdict.map_err(|why| RequestError { message: format!("{why}, which the base has"), ..why })?;
        }
    }
    Ok(())
}

/// The toolkit that `/usr/local/cuda` leads to, and its cudart, if it came from NVIDIA's packages.
/// PyTorch's `devel` images have one without `CUDA_VERSION`.
fn packaged_cuda(base: &Base) -> Option<(Version, PackageVersion)> {
    let series = toolkit::series_at(&base.root.resolve(toolkit::LINK).ok()?)?;
    let package = |stem| base.package(&format!("{stem}-{}", toolkit::suffix(&series)));
    let runtime = package("cuda-cudart")?.version.clone();
    let release =
        package(toolkit::numbered_package(&series)).and_then(|numbered| numbered.version.upstream());
    Some((release.unwrap_or(series), runtime))
}

fn packaged_versions(component: Component, base: &Base) -> Vec<Version> {
    if component == Component::CUDA {
        let release = |(claim, runtime): (Version, PackageVersion)| {
            Some(cuda::release_with(&runtime.upstream()?, [claim]))
        };
        return packaged_cuda(base).and_then(release).into_iter().collect();
    }
    let packages = base
        .installed
        .iter()
        .filter(|record| component.library().is_some_and(|library| library.is_own_package(&record.name)));
    packages.filter_map(|record| record.version.upstream()).collect()
}

/// Whether a toolkit or one of NVIDIA's packages backs the base's `CUDA_VERSION`.
fn has_runtime(base: &Base) -> bool {
    let is_packaged = base.installed.iter().any(|record| record.name.starts_with("cuda-cudart-"));
    is_packaged || cuda_home::linked_home(base.root).is_some()
}

/// Refuses a component of which the base has a copy that its other software was built against.
pub(super) fn check_bundles(requirements: &Requirements, base: &Base) -> Result<(), RequestError> {
    for &component in requirements.components.keys() {
        let Some(folder) = &component.definition().bundled_in else { continue };
        let cache = base.root.find(loader_cache::PATH).and_then(|path| std::fs::read(path).ok());
        let libraries = loader_cache::parse(&cache.unwrap_or_default());
        if libraries.values().flatten().any(|library| library.starts_with(folder)) {
            let message = format!(
                "the base has its own {component} in {folder}, which its MPI and PyTorch are built against; \
                 leave `{component}` out, or use a base without it"
            );
            return Err(RequestError::new(component, message));
        }
    }
    Ok(())
}

/// The links that the base's development packages have lost. NGC's images delete them, and their
/// versions are in no repository to install again.
pub(super) fn lost_links(requirements: &Requirements, base: &Base, arch: Arch) -> BTreeMap<String, String> {
    let path = |name: &str| format!("{}/{name}", base.family.library_directory(arch));
    let has = |name: &str| base.root.find(path(name)).is_some();
    let mut links = BTreeMap::new();
    for (_, packages) in requirements.of_distro() {
        let mut devel = packages.devel.get(base.family).0.iter().flat_map(|any| &any.0);
        if requirements.flavor == Flavor::Devel && devel.any(|package| base.package(&package.name).is_some())
        {
            let lost = packages.links.iter().filter(|(link, target)| has(target) && !has(link));
            links.extend(lost.map(|(link, target)| (path(link), target.clone())));
        }
    }
    links
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use gpufile_model::package::{Family, PackageMetadata};
    use gpufile_model::recipe::Recipe;

    use super::*;
    use crate::fs::Root;

    /// The job for a base that states CUDA 12.4.0 and cuDNN 9.1.0, and has these packages and files.
    fn confirmed(recipe: &str, family: Family, packages: &[(&str, &str)], files: &[&str]) -> SelectJob {
        let image = tempfile::tempdir().unwrap();
        let home = image.path().join("usr/local/cuda-12.4");
        fs::create_dir_all(home.join("bin")).unwrap();
        symlink("cuda-12.4", image.path().join("usr/local/cuda")).unwrap();
        files.iter().for_each(|file| fs::write(home.join(file), "").unwrap());
        let record = |&(name, version): &(&str, &str)| PackageMetadata {
            name: name.into(),
            version: version.into(),
            requires: Vec::new(),
            provides: Vec::new(),
        };
        let (os, layout) = Default::default();
        let installed = packages.iter().map(record).collect();
        let base = Base { root: Root(image.path()), os, family, layout, installed };

        let recipe = Recipe::parse(format!("base: a\n{recipe}").as_bytes()).unwrap();
        let requirements = recipe.request(None, &BTreeMap::new()).unwrap().0.requirements;
        let stated = [(Component::CUDA, "12.4.0"), ("cudnn".parse::<Component>().unwrap(), "9.1.0.70")];
        let holds = stated.map(|(component, version)| (component, version.parse().unwrap())).into();
        let mut job = SelectJob {
            requirements,
            base_states: [(Arch::Amd64, BaseState { holds, ..BaseState::default() })].into(),
        };
        confirm(&mut job, &[(Arch::Amd64, base)].into());
        job
    }

    const UPGRADED: [(&str, &str); 2] =
        [("cuda-cudart-12-4", "12.4.127-1"), ("libcudnn9-cuda-12", "9.10.2.21-1")];

    #[test]
    fn files_decide_where_the_recipe_contradicts_what_the_base_states() {
        for family in [Family::Deb, Family::Rpm] {
            let held = |recipe, packages| {
                confirmed(recipe, family, packages, &[]).base_states[&Arch::Amd64].holds.values().join(" ")
            };
            assert_eq!(held("cuda: 12.4.1\ncudnn: 9.10", &UPGRADED), "12.4.1 9.10.2.21");
            assert_eq!(held("cuda: 12.5\ncudnn: 9.2", &UPGRADED), "12.4.0 9.1.0.70");
            assert_eq!(held("cuda: 12.5", &[]), "");
            assert_eq!(held("cuda: 12", &UPGRADED), "12.4.1 9.1.0.70");
            assert_eq!(held("cuda: 12", &[("cuda-cudart-12-4", "12.4.99-1")]), "12.4.0");
            // As with a CUDA from conda.
            assert_eq!(held("cudnn: 9", &[]), "12.4.0");
        }
    }

    #[test]
    fn devel_stands_for_a_packaged_cuda_that_has_no_compiler() {
        for family in [Family::Deb, Family::Rpm] {
            let names_cuda = |recipe, packages, files| {
                confirmed(recipe, family, packages, files)
                    .requirements
                    .components
                    .contains_key(&Component::CUDA)
            };
            assert!(names_cuda("flavor: devel", &UPGRADED, &[]));
            assert!(!names_cuda("flavor: devel", &UPGRADED, &["bin/nvcc"]));
            assert!(!names_cuda("flavor: devel", &[], &[]) && !names_cuda("", &UPGRADED, &[]));
        }
    }
}

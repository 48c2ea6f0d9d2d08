//! Which packages an image keeps as they are, and which builds a later install takes.
//!
//! The rules are made when planning, from the stack's final packages: a lock may have kept older ones
//! than resolving chose.

mod rule;

use std::collections::BTreeMap;

use glob::Pattern;
use itertools::{Itertools, iproduct};

use self::rule::ANY_VERSION;
pub use self::rule::{Holds, Rule, Verb};
use crate::component::Component;
use crate::nvidia::cuda::CudaRelease;
use crate::nvidia::repository::{CudaMatch, fit_of_tag};
use crate::package::{Dependency, Family, PackageFile, PackageMetadata, PackageVersion, plain};
use crate::resolution::Selection;
use crate::template::fill;
use crate::toolkit;
use crate::version::Version;

/// How the names of the toolkit's packages start. They end in the series.
const TOOLKIT: [&str; 5] = ["cuda-", "gds-tools-", "libcu", "libnpp", "libnv"];
const TOOLKIT_SETTINGS: &str = "cuda-toolkit-*config-common";
/// CUDA 10.1 and 10.2 share these names, and 10.1 crashes with 10.2's builds.
const SHARED_CUBLAS: [&str; 3] = ["libcublas10", "libcublas-dev", "libcublas-devel"];
/// It has to follow NVIDIA's keys.
const KEYRING: &str = "cuda-keyring";

/// The build that each of the toolkit's packages has in this release.
pub fn toolkit_builds(release: &CudaRelease) -> BTreeMap<String, PackageVersion> {
    let ending = format!("-{}", toolkit::suffix(&release.version));
    let is_in_toolkit = |name: &&String| {
        let is_of_series = name.ends_with(&ending) && TOOLKIT.iter().any(|start| name.starts_with(start));
        let is_shared = SHARED_CUBLAS.contains(&name.as_str()) && release.version.major() == 10;
        is_of_series || is_shared
    };
    let names = release.repository.all().map(|build| &build.record.name).dedup().filter(is_in_toolkit);
    let chosen = names.filter_map(|name| release.choose(&Dependency::any(name))).map(|build| &build.record);
    let usable = chosen.filter(|record| plain::record(record).is_ok());
    usable.map(|record| (record.name.clone(), record.version.clone())).collect()
}

/// `stated_cuda` is what the image's variables say, for a stack that does not know.
pub fn of_selection(selection: &Selection, stated_cuda: Option<&Version>) -> Holds {
    let mut holds = Holds { rules: Vec::new(), lifted: selection.setup.left_to_distro.clone() };
    let compiled = selection.builds.iter().map(|build| (build.component, build.records(selection.family)));
    let released = selection.prebuilt.iter().map(|release| (release.component, release.packages.clone()));
    for (component, packages) in compiled.chain(released) {
        holds.lifted.push(component);
        holds.rules.extend(packages.iter().flat_map(|package| of_own_package(component, package)));
    }

    let chosen_cuda = selection.versions.get(&Component::CUDA);
    let cuda = selection.setup.cuda.as_ref().or(chosen_cuda).or(stated_cuda);
    let packages = selection.nvidia.iter().map(|package| &package.file).filter(|file| file.name != KEYRING);
    holds.rules.extend(packages.flat_map(|package| of_nvidia_package(package, cuda, selection.family)));
    if let Some(cuda) = cuda.filter(|_| !selection.nvidia.is_empty() || chosen_cuda.is_some()) {
        holds.rules.extend(of_toolkit(cuda, &selection.setup.toolkit_builds));
        holds.rules.extend(of_libraries(cuda));
    }
    holds
}

/// Installing a package that ours stands in for would remove ours.
fn of_own_package(component: Component, package: &PackageMetadata) -> impl Iterator<Item = Rule> {
    let replaced = package.provides.iter();
    let refusals = replaced.map(move |other| Rule::new(component, Verb::Refuse, &other.name, ANY_VERSION));
    [Rule::new(component, Verb::Hold, &package.name, &package.version)].into_iter().chain(refusals)
}

fn of_nvidia_package(package: &PackageFile, cuda: Option<&Version>, family: Family) -> Vec<Rule> {
    let rule = |verb, name: &str| Rule::new(Component::owning(&package.name), verb, name, &package.version);
    let companions = companions(package, cuda, family);
    let companions = companions.iter().map(|name| rule(Verb::Take, name));
    // Most of the toolkit has cudart's build number, which is the best guess if a lock lists no builds.
    let series = package.name.strip_prefix("cuda-cudart-").filter(|rest| rest.starts_with(char::is_numeric));
    let alike = series.map(|series| rule(Verb::Prefer, &format!("cuda-*{series}")));
    [rule(Verb::Hold, &package.name)]
        .into_iter()
        .chain(companions)
        .chain(alike)
        .chain(metapackages(package))
        .collect()
}

fn metapackages(package: &PackageFile) -> Vec<Rule> {
    let component = Component::owning(&package.name);
    let Some((library, version)) = component.library().zip(package.version.upstream()) else {
        return Vec::new();
    };
    let names = library.names_of(&version).into_iter().flat_map(|names| &names.metapackages);
    let build = format!("{}-1", version.clone().shortened(3));
    names.map(|name| Rule::new(component, Verb::Prefer, with_major(name, &version), &build)).collect()
}

fn with_major(name: &str, version: &Version) -> String {
    fill(name, &[("major", &version.major().to_string())])
}

/// The names of the packages that only work with this one at the same version, such as its headers.
fn companions(package: &PackageFile, cuda: Option<&Version>, family: Family) -> Vec<String> {
    let name = package.name.as_str();
    if let Some((library, version)) = Component::owning(name).library().zip(package.version.upstream()) {
        let companions = library.companions.iter().map(|pattern| with_major(pattern, &version)).collect_vec();
        if companions.iter().any(|pattern| Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))) {
            return companions;
        }
    }
    if !name.starts_with("lib") || name.contains("-dev") {
        return Vec::new();
    }
    let dev = if family == Family::Deb { "dev" } else { "devel" };
    let series = cuda.map(toolkit::suffix).unwrap_or_default();
    match name.strip_suffix(&format!("-{series}")) {
        Some(library) => vec![format!("{library}-{dev}-{series}")],
        None => vec![format!("{}-{dev}", name.trim_end_matches(|c: char| c.is_ascii_digit()))],
    }
}

fn of_toolkit(cuda: &Version, builds: &BTreeMap<String, PackageVersion>) -> Vec<Rule> {
    let rule = |verb, name: &str, version: &str| Rule::new(Component::CUDA, verb, name, version);
    let series = toolkit::suffix(cuda);
    // These also cover what the base has.
    let names = TOOLKIT.iter().map(|start| format!("{start}*{series}")).chain([TOOLKIT_SETTINGS.into()]);
    let held = names.map(|name| rule(Verb::Hold, &name, ANY_VERSION));
    let taken = builds.iter().map(|(name, version)| rule(Verb::Take, name, version.as_str()));
    let metapackages = [
        "cuda".into(),
        "cuda-toolkit".into(),
        format!("cuda-toolkit-{}", cuda.major()),
        format!("cuda-*{series}"),
    ];
    let preferred = metapackages.map(|name: String| rule(Verb::Prefer, &name, &format!("{cuda}-1")));
    held.chain(taken).chain(preferred).collect()
}

/// For the libraries that have one name for every CUDA release, and the release in their version.
fn of_libraries(cuda: &Version) -> Vec<Rule> {
    let (mut held, mut refused) = (Vec::new(), Vec::new());
    for (component, library) in Component::libraries().filter(|(_, it)| !it.for_every_cuda.is_empty()) {
        held.extend(
            library.for_every_cuda.iter().map(|name| Rule::new(component, Verb::Hold, name, ANY_VERSION)),
        );
        for (prefix, tag) in iproduct!(&library.prefixes, unsuitable_tags(cuda)) {
            refused.push(Rule::new(component, Verb::Refuse, format!("{prefix}*"), format!("*cuda{tag}")));
        }
    }
    [held, refused].concat()
}

/// Those of other CUDA releases, future ones included.
fn unsuitable_tags(cuda: &Version) -> Vec<String> {
    let suits = |tag: &String| {
        tag.parse().is_ok_and(|tag| matches!(fit_of_tag(&tag, cuda), Some(CudaMatch::Compatible(_))))
    };
    let of_major = |major: u32| {
        let minors = (0..10).map(|minor| format!("{major}.{minor}")).filter(|tag| !suits(tag)).collect_vec();
        if minors.len() == 10 { vec![format!("{major}.*")] } else { minors }
    };
    (8..cuda.major() + 10).flat_map(of_major).collect()
}

//! The CUDA toolkit, at exactly one release.
//!
//! Updates of a series share their package names, and metapackages only set floors, so taking the
//! newest of everything mixes releases. Here a floor is taken as the version. A package without one
//! is placed by its build number, which rises with time across the whole series.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_oci::ImageConfig;

use super::repository::{Repository, fit};
use super::requirement;
use crate::arch::Arch;
use crate::catalog::{CATALOG, CudaPackages};
use crate::component::Component;
use crate::component::statement::agree;
use crate::flavor::Flavor;
use crate::package::{Dependency, IndexEntry, Operator, PackageVersion};
use crate::request::{ComponentRequest, Requirements};
use crate::request_error::RequestError;
use crate::toolkit;
use crate::toolkit::{numbered_package, spell, suffix};
use crate::version::Version;

/// Where the first container runtimes, and Kubernetes' device plug-in on some clouds, mount the driver.
pub const DRIVER_LIBRARIES: [&str; 2] = ["/usr/local/nvidia/lib", "/usr/local/nvidia/lib64"];

pub fn releases(repository: &Repository) -> BTreeSet<Version> {
    let release = |package: &IndexEntry| {
        let version = package.record.name.strip_prefix("cuda-").and(package.record.version.upstream())?;
        (package.record.name == format!("{}-{}", numbered_package(&version), suffix(&version)))
            .then_some(version)
    };
    repository.all().filter_map(release).collect()
}

/// The release that has this version of cudart, or else its series.
///
/// Releases can share a runtime, and the catalog lacks some. So the first of `claims`, from packages and
/// variables, is believed unless the catalog gives it another runtime.
pub fn release_with(runtime: &Version, claims: impl IntoIterator<Item = Version>) -> Version {
    if runtime.major() < 11 && runtime.parts().len() == 3 {
        return runtime.clone();
    }
    let series = runtime.clone().shortened(2);
    let known = if *runtime == series { Vec::new() } else { crate::tags::runtimes(&series) };
    let is_refuted = |claim: &Version| known.iter().any(|(release, its)| release == claim && its != runtime);
    let is_release =
        |claim: &Version| claim.starts_with(&series) && claim.parts().len() > series.parts().len();
    let believed = claims.into_iter().find(|claim| is_release(claim) && !is_refuted(claim));
    let first = known.into_iter().find(|(_, its)| its == runtime).map(|(release, _)| release);
    believed.or(first).unwrap_or(series)
}

/// NVIDIA's repository as seen from one release.
pub struct CudaRelease<'a> {
    pub repository: &'a Repository,
    pub version: Version,
    floors: BTreeMap<&'a str, &'a Dependency>,
    /// The highest build number among the floors, such as 12.9.41.
    last_build: Option<Version>,
}

impl<'a> CudaRelease<'a> {
    pub fn new(repository: &'a Repository, version: Version) -> Self {
        let mut release = Self { repository, version, floors: BTreeMap::new(), last_build: None };
        let metapackages = repository.all().filter(|package| release.is_own_version(package));
        let relations =
            metapackages.flat_map(|package| &package.record.requires).flat_map(|requirement| &requirement.0);
        let mut floors = BTreeMap::<_, &Dependency>::new();
        for (relation, floor) in
            relations.filter_map(|relation| Some((relation, relation.limit(Operator::AtLeast)?)))
        {
            if floors.get(relation.name.as_str()).is_none_or(|known| known.allows(floor, repository.family)) {
                floors.insert(relation.name.as_str(), relation);
            }
        }
        let versions = floors.values().filter_map(|floor| floor.limit(Operator::AtLeast));
        release.last_build = versions.filter_map(|version| release.build_number(version)).max();
        release.floors = floors;
        release
    }

    /// Only these metapackages say which builds of the maths libraries are this release's.
    pub fn check_floors(&self) -> Result<(), RequestError> {
        let own = self.repository.all().filter(|package| package.record.name.starts_with("cuda-libraries-"));
        let mut own = own.filter(|package| self.is_own_version(package));
        own.try_for_each(|package| package.file().map(drop))
            .map_err(|fault| RequestError::new(Component::CUDA, fault))
    }

    fn is_in_series(&self, package: &IndexEntry) -> bool {
        package.record.name.ends_with(&format!("-{}", suffix(&self.version)))
    }

    fn is_own_version(&self, package: &IndexEntry) -> bool {
        self.is_in_series(package) && package.record.version.upstream().as_ref() == Some(&self.version)
    }

    /// None for a package with numbers of its own, as the maths libraries have.
    fn build_number(&self, version: &PackageVersion) -> Option<Version> {
        version
            .upstream()
            .filter(|number| number.parts().len() == 3 && number.series() == self.version.series())
    }

    fn is_from_later_update(&self, package: &IndexEntry) -> bool {
        self.last_build.is_some() && self.build_number(&package.record.version) > self.last_build
    }

    /// The build of a package that belongs with this release, unless an exact version says otherwise.
    pub fn choose(&self, wanted: &Dependency) -> Option<&'a IndexEntry> {
        let family = self.repository.family;
        let fit = |build: &IndexEntry| fit(&build.record.version, &self.version);
        let builds =
            self.repository.named(&wanted.name).iter().filter(|b| wanted.allows(&b.record.version, family));
        let builds: Vec<_> = builds
            .filter(|build| wanted.limit(Operator::Exactly).is_some() || fit(build).is_some())
            .collect();
        let at_floor = || {
            let floor = self.floors.get(wanted.name.as_str())?;
            builds.iter().find(|build| floor.allows(&build.record.version, family))
        };
        let by_build_number = || {
            let mut numbered =
                builds.iter().filter(|build| self.build_number(&build.record.version).is_some());
            numbered.clone().rfind(|build| !self.is_from_later_update(build)).or_else(|| numbered.next())
        };
        let newest = || builds.iter().max_by_key(|build| fit(build));
        let own = builds.iter().find(|build| self.is_own_version(build));
        own.or_else(at_floor).or_else(by_build_number).or_else(newest).copied()
    }

    /// The package of this series that provides a name, such as a library's.
    pub fn provider(&self, wanted: &Dependency) -> Option<&'a IndexEntry> {
        let provides = |package: &&IndexEntry| package.record.satisfies(wanted, self.repository.family);
        let candidates = self.repository.all().filter(provides).filter(|package| self.is_in_series(package));
        candidates.filter_map(|package| self.choose(&Dependency::any(&package.record.name))).find(provides)
    }

    fn spell(&self, names: &str) -> String {
        spell(names, &self.version, self.repository.family)
    }

    fn library(&self, names: &str, library: &str) -> String {
        toolkit::spell_for_library(names, library, &self.version, self.repository.family)
    }

    /// The first that exists of `a | b`, in the catalog's notation.
    fn find(&self, names: &str) -> Option<&'a IndexEntry> {
        let names = self.spell(names);
        let found = names.split('|').filter_map(|name| self.choose(&Dependency::any(name.trim())));
        // An update can split a package off another.
        found.min_by_key(|package| self.is_from_later_update(package))
    }

    fn require(&self, names: &str) -> Result<&'a IndexEntry, RequestError> {
        let missing = || {
            format!(
                "NVIDIA's repository has CUDA {}, but not its package {}",
                self.version,
                self.spell(names)
            )
        };
        self.find(names).ok_or_else(|| RequestError::new(Component::CUDA, missing()))
    }

    /// One of the catalog's lists, for this release.
    pub fn packages(&self, list: &CudaPackages) -> Result<Vec<&'a IndexEntry>, RequestError> {
        let optional = list.optional.iter().filter_map(|names| self.find(names));
        list.required.iter().map(|names| self.require(names)).chain(optional.map(Ok)).collect()
    }

    /// The packages of these libraries, and of those that they load, as far as this release has them.
    pub fn libraries(&self, names: &[String], flavor: Flavor) -> Vec<&'a IndexEntry> {
        let catalog = &CATALOG.cuda;
        let mut packages = Vec::new();
        for name in names {
            let patterns = catalog.library_packages.range(..=flavor.max(Flavor::Runtime));
            packages.extend(patterns.filter_map(|(_, pattern)| self.find(&self.library(pattern, name))));
            packages.extend(self.libraries(catalog.libraries.get(name).map_or(&[], Vec::as_slice), flavor));
        }
        packages
    }

    /// What a recipe's `cuda` stands for.
    pub fn wanted_packages(
        &self,
        request: &ComponentRequest,
        flavor: Flavor,
    ) -> Result<Vec<&'a IndexEntry>, RequestError> {
        let catalog = &CATALOG.cuda;
        let flavors = if self.version.major() <= 8 { &catalog.flavors_of_8 } else { &catalog.flavors };
        let mut packages = Vec::new();
        for (_, lists) in flavors.range(..=flavor) {
            packages.extend(self.packages(&lists.tools)?);
            if request.libraries.is_none() {
                packages.extend(self.packages(&lists.libraries)?);
            }
        }
        for name in request.libraries.iter().flatten() {
            self.require(&self.library(&catalog.library_packages[&Flavor::Runtime], name))?;
            packages.extend(self.libraries(std::slice::from_ref(name), flavor));
        }
        match request.compat {
            None => packages.extend(self.find(&catalog.compat)),
            Some(true) => packages.push(self.require(&catalog.compat)?),
            Some(false) => {}
        }
        Ok(packages)
    }
}

/// What the base says of this very CUDA stays. What it says of another, or of none, does not.
pub fn configure(config: &mut ImageConfig, version: &Version, requirements: &Requirements, arch: Arch) {
    let stated = Component::CUDA.version_in(config);
    let is_of_base = stated.as_ref().is_some_and(|stated| agree(stated, &version.series()));
    let has_stale_requirement = !is_of_base && requirement::is_for_another(config, version);
    for (name, value, replaces) in [
        ("NVARCH", arch.nvidia(), !is_of_base),
        ("CUDA_VERSION", &version.to_string(), stated.as_ref() != Some(version)),
        (
            requirement::VARIABLE,
            &requirement::like_nvidias(version, requirements, arch),
            has_stale_requirement,
        ),
        ("NVIDIA_VISIBLE_DEVICES", "all", false),
        ("NVIDIA_DRIVER_CAPABILITIES", "compute,utility", false),
    ] {
        if replaces || config.env(name).is_none() {
            config.set_env(name, value);
        }
    }
    let programs = ["/usr/local/nvidia/bin", toolkit::PROGRAMS];
    if requirements.flavor == Flavor::Devel && !is_of_base {
        // The base may have another nvcc in an earlier folder.
        let others = folders(config, "PATH").into_iter().filter(|folder| !programs.contains(folder));
        let others = others.collect::<Vec<_>>().join(":");
        config.set_env("PATH", &others);
    }
    prepend(config, "PATH", &programs);
    prepend(config, "LD_LIBRARY_PATH", &DRIVER_LIBRARIES);
    if requirements.flavor == Flavor::Devel {
        // Only the linker reads this, so `-lcuda` links and the stub is never loaded.
        prepend(config, "LIBRARY_PATH", &["/usr/local/cuda/lib64/stubs"]);
    }
}

fn folders<'a>(config: &'a ImageConfig, name: &str) -> Vec<&'a str> {
    config.env(name).unwrap_or_default().split(':').filter(|folder| !folder.is_empty()).collect()
}

fn prepend(config: &mut ImageConfig, name: &str, first: &[&str]) {
    let old = folders(config, name);
    let new = first.iter().copied().filter(|folder| !old.contains(folder));
    let value = new.chain(old.iter().copied()).collect::<Vec<_>>().join(":");
    config.set_env(name, &value);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(variables: &[(&str, &str)]) -> ImageConfig {
        let mut config = ImageConfig::default();
        variables.iter().for_each(|(name, value)| config.set_env(name, value));
        let requirements = Requirements { flavor: Flavor::Devel, ..Requirements::default() };
        configure(&mut config, &"12.4.1".parse().unwrap(), &requirements, Arch::Amd64);
        config
    }

    #[test]
    fn what_a_base_says_of_another_cuda_is_replaced() {
        let path = ("PATH", "/usr/bin:/usr/local/cuda/bin");
        let config = configured(&[("CUDA_VERSION", "cu118"), (requirement::VARIABLE, "cuda>=11.8"), path]);
        assert_eq!(config.env("CUDA_VERSION"), Some("12.4.1"));
        assert!(config.env(requirement::VARIABLE).unwrap().starts_with("cuda>=12.4 "));
        assert_eq!(config.env("PATH"), Some("/usr/local/nvidia/bin:/usr/local/cuda/bin:/usr/bin"));
    }

    #[test]
    fn what_it_says_of_this_one_stays() {
        let path = ("PATH", "/usr/local/mpi/bin:/usr/local/nvidia/bin:/usr/local/cuda/bin");
        let like_ngcs = [("CUDA_VERSION", "12.4.1.003"), (requirement::VARIABLE, "cuda>=9.0"), path];
        for variables in [&like_ngcs[..], &[(requirement::VARIABLE, "cuda>=12.0,arch>=8.0")]] {
            let config = configured(variables);
            variables.iter().for_each(|&(name, value)| assert_eq!(config.env(name), Some(value)));
        }
    }
}

//! The CUDA toolkit, at exactly one release.
//!
//! Updates of a series share their package names, and metapackages only set floors, so taking the
//! newest of everything mixes releases. Here a floor is taken as the version.

use std::collections::{BTreeMap, BTreeSet};

use gpufile_llb::docker::ImageConfig;

use super::Component;
use super::nvidia::{Repository, fit};
use crate::arch::Arch;
use crate::catalog::{CATALOG, CudaPackages};
use crate::distro::{Available, Family, Operator, Relation};
use crate::problem::Problem;
use crate::request::Flavor;
use crate::shell::Script;
use crate::version::Version;

/// Its version is the release's own number.
const RELEASE_PACKAGE: &str = "cuda-libraries";
/// Where the first container runtimes, and Kubernetes' device plug-in on some clouds, mount the driver.
const DRIVER_LIBRARIES: [&str; 2] = ["/usr/local/nvidia/lib", "/usr/local/nvidia/lib64"];

pub fn releases(repository: &Repository) -> BTreeSet<Version> {
    let release = |package: &Available| {
        let version =
            package.record.name.strip_prefix(RELEASE_PACKAGE).and(package.record.version.upstream())?;
        (package.record.name == format!("{RELEASE_PACKAGE}-{}", suffix(&version))).then_some(version)
    };
    repository.all().filter_map(release).collect()
}

/// The series as it ends package names, such as `11-8`.
pub fn suffix(version: &Version) -> String {
    format!("{}-{}", version.major(), version.minor())
}

pub fn home(version: &Version) -> String {
    format!("/usr/local/cuda-{}", version.series())
}

/// NVIDIA's repository as seen from one release.
pub struct Release<'a> {
    pub repository: &'a Repository,
    pub version: Version,
    floors: BTreeMap<&'a str, &'a Relation>,
}

impl<'a> Release<'a> {
    pub fn new(repository: &'a Repository, version: Version) -> Self {
        let mut release = Self { repository, version, floors: BTreeMap::new() };
        let metapackages = repository.all().filter(|package| release.is_own_version(package));
        let relations =
            metapackages.flat_map(|package| &package.record.requires).flat_map(|requirement| &requirement.0);
        let mut floors = BTreeMap::<_, &Relation>::new();
        for (relation, floor) in
            relations.filter_map(|relation| Some((relation, relation.limit(Operator::AtLeast)?)))
        {
            if floors.get(relation.name.as_str()).is_none_or(|known| known.allows(floor, repository.family)) {
                floors.insert(relation.name.as_str(), relation);
            }
        }
        release.floors = floors;
        release
    }

    fn is_in_series(&self, package: &Available) -> bool {
        package.record.name.ends_with(&format!("-{}", suffix(&self.version)))
    }

    fn is_own_version(&self, package: &Available) -> bool {
        self.is_in_series(package) && package.record.version.upstream().as_ref() == Some(&self.version)
    }

    /// The build of a package that belongs with this release.
    pub fn choose(&self, wanted: &Relation) -> Option<&'a Available> {
        let family = self.repository.family;
        let builds =
            self.repository.named(&wanted.name).iter().filter(|b| wanted.allows(&b.record.version, family));
        let builds: Vec<_> =
            builds.filter(|build| fit(&build.record.version, &self.version).is_some()).collect();
        let at_floor = || {
            let floor = self.floors.get(wanted.name.as_str())?;
            builds.iter().find(|build| floor.allows(&build.record.version, family))
        };
        // The configuration packages have no floor; they are numbered like the runtime.
        let like_the_runtime = || {
            let runtime = Relation::any(format!("cuda-cudart-{}", suffix(&self.version)));
            let runtime = (wanted.name.starts_with("cuda-") && wanted.name != runtime.name)
                .then(|| self.choose(&runtime))??;
            builds.iter().find(|build| build.record.version == runtime.record.version)
        };
        let newest = || builds.iter().max_by_key(|build| fit(&build.record.version, &self.version));
        let own = builds.iter().find(|build| self.is_own_version(build));
        own.or_else(at_floor).or_else(like_the_runtime).or_else(newest).copied()
    }

    /// The package of this series that provides a name, such as a library's.
    pub fn provider(&self, wanted: &Relation) -> Option<&'a Available> {
        let provides = |package: &&Available| package.record.satisfies(wanted, self.repository.family);
        let candidates = self.repository.all().filter(provides).filter(|package| self.is_in_series(package));
        candidates.filter_map(|package| self.choose(&Relation::any(&package.record.name))).find(provides)
    }

    /// One of the catalog's lists, for this release.
    pub fn packages(&self, list: &CudaPackages) -> Result<Vec<&'a Available>, Problem> {
        let dev =
            if self.repository.family == Family::Rpm && self.version.major() >= 11 { "devel" } else { "dev" };
        let spell = |names: &String| names.replace("{series}", &suffix(&self.version)).replace("{dev}", dev);
        let find = |names: &str| names.split('|').find_map(|name| self.choose(&Relation::any(name.trim())));
        let required = list.required.iter().map(spell).map(|names| {
            let missing =
                || format!("NVIDIA's repository has CUDA {}, but not its package {names}", self.version);
            find(&names).ok_or_else(|| Problem::new(Component::Cuda, missing()))
        });
        required.chain(list.optional.iter().filter_map(|names| find(&spell(names))).map(Ok)).collect()
    }

    pub fn flavor_packages(&self, flavor: Flavor) -> Result<Vec<&'a Available>, Problem> {
        let lists = CATALOG.cuda.range(..=flavor).map(|(_, list)| self.packages(list));
        Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
    }
}

pub fn configure(config: &mut ImageConfig, version: &Version, flavor: Flavor, arch: Arch) {
    for (name, value) in [
        ("NVARCH", arch.nvidia()),
        ("CUDA_VERSION", &version.to_string()),
        ("NVIDIA_REQUIRE_CUDA", &format!("cuda>={}", version.series())),
        ("NVIDIA_VISIBLE_DEVICES", "all"),
        ("NVIDIA_DRIVER_CAPABILITIES", "compute,utility"),
    ] {
        if config.env(name).is_none() {
            config.set_env(name, value);
        }
    }
    prepend(config, "PATH", &["/usr/local/nvidia/bin", "/usr/local/cuda/bin"]);
    prepend(config, "LD_LIBRARY_PATH", &DRIVER_LIBRARIES);
    if flavor == Flavor::Devel {
        // Only the linker reads this, so `-lcuda` links and the stub is never loaded.
        prepend(config, "LIBRARY_PATH", &["/usr/local/cuda/lib64/stubs"]);
    }
}

fn prepend(config: &mut ImageConfig, name: &str, folders: &[&str]) {
    let old: Vec<_> =
        config.env(name).iter().flat_map(|value| value.split(':')).filter(|f| !f.is_empty()).collect();
    let new = folders.iter().copied().filter(|folder| !old.contains(folder));
    let value = new.chain(old.iter().copied()).collect::<Vec<_>>().join(":");
    config.set_env(name, &value);
}

/// What the packages leave undone.
pub fn finish(script: &mut Script, version: &Version) {
    let mut folders = DRIVER_LIBRARIES.to_vec();
    if version.parts() < &[11, 3][..] {
        script.code("[ -e /usr/local/cuda ] ||").run([
            "ln",
            "-s",
            &format!("cuda-{}", version.series()),
            "/usr/local/cuda",
        ]);
        folders.push("/usr/local/cuda/lib64");
    }
    script.code("[ -e /etc/ld.so.conf.d/nvidia.conf ] ||");
    script.run_then([["printf", "%s\\n"].as_slice(), &folders].concat(), "> /etc/ld.so.conf.d/nvidia.conf");
}

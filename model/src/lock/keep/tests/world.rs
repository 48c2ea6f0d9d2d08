//! A made-up registry and made-up repositories, which change from day to day.

use std::convert::Infallible;

use futures_util::FutureExt;
use gpufile_oci::Digest;
use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use crate::arch::Arch;
use crate::component::{Component, Versions};
use crate::flavor::Flavor;
use crate::lock::keep::update::Update;
use crate::lock::keep::{Keeper, Stop, Upstream};
use crate::lock::lock_keys::LockKey;
use crate::lock::v1::{self, Written};
use crate::lock::{Entry, Lock};
use crate::nvidia::{hardware, repository};
use crate::package::{Family, Operator};
use crate::request::Requirements;
use crate::request_error::RequestError;
use crate::toolkit;
use crate::version::Version;

pub const DISTROS: [&str; 3] = ["ubuntu2004", "ubuntu2204", "rhel8"];
pub const BASES: [&str; 2] = ["one", "two"];
/// On Ubuntu 20.04 and RHEL, the base has it.
pub const SHELL: &str = "bash";
const MAX_EDITIONS: usize = 32;

#[derive(Debug, Clone)]
pub struct World {
    /// Each brings a new release of every component, and a new build of most packages.
    pub day: usize,
    /// The distro and edition behind each of [`BASES`].
    pub tags: [(&'static str, usize); 2],
}

impl World {
    pub fn on(distro: &'static str) -> Self {
        Self { day: 0, tags: [(distro, 0); 2] }
    }

    /// As `gpufile lock` does, down to writing the file and reading it again.
    pub fn lock(&self, old: &Lock, lock_keys: &[LockKey], update: &Update) -> Result<Lock, String> {
        let keeper = Keeper { old, lock_keys, update };
        let entries = keeper.entries(self).now_or_never().unwrap().map_err(|unlockable| {
            let Stop::Refused(problem) = unlockable.stop;
            problem.message
        })?;
        Ok(Lock::parse("a.lock", Lock { entries, ..Lock::default() }.to_text().as_bytes()).unwrap())
    }

    pub fn digest_of(&self, lock_key: &LockKey) -> Digest {
        let place = BASES.iter().position(|name| lock_key.base.short_name().starts_with(name)).unwrap();
        digest(self.tags[place])
    }

    /// Oldest first.
    pub fn releases(
        &self,
        component: Component,
        base: Digest,
        lock_key: &LockKey,
        cuda: Option<&Version>,
    ) -> Vec<Version> {
        let (distro, is_power) = (distro_of(base), lock_key.platform == Arch::Ppc64le.platform());
        let (all, at_first): (&[&str], _) = match component {
            Component::CUDA => (&["11.8.0", "12.4.0", "12.4.1", "12.6.0", "13.0.0"], 2),
            _ if component.name() == "nccl" => (&["2.19.3", "2.20.5", "2.21.5", "2.22.3"], 1),
            _ => (&["55.0", "56.0", "56.1", "57.0"], 2),
        };
        let is_absent = |release: &str| match release {
            "11.8.0" => distro == "ubuntu2204",
            "12.6.0" | "13.0.0" | "2.22.3" => is_power,
            "2.19.3" | "2.20.5" => cuda.is_some_and(|cuda| cuda.major() == 13),
            _ => false,
        };
        let requirements = lock_key.requirements.as_ref().unwrap();
        let runs = |version: &Version| {
            component != Component::CUDA || hardware::check(requirements, version).is_ok()
        };
        let released = all.iter().take(at_first + self.day).filter(|release| !is_absent(release));
        released.map(|release| release.parse().unwrap()).filter(runs).collect()
    }

    fn choose(
        &self,
        bases: &[(&LockKey, Digest)],
        requirements: &Requirements,
    ) -> Result<Versions, RequestError> {
        let mut versions = Versions::new();
        for (&component, request) in &requirements.components {
            let cuda = versions.get(&Component::CUDA);
            let lists = bases
                .iter()
                .map(|(lock_key, base)| self.releases(component, *base, lock_key, cuda))
                .collect_vec();
            let suits = |version: &&Version| {
                request.version.accepts(version) && lists.iter().all(|list| list.contains(version))
            };
            let missing =
                || RequestError::new(component, format!("{component} {} does not exist", request.version));
            versions.insert(component, lists[0].iter().rfind(suits).ok_or_else(missing)?.clone());
        }
        Ok(versions)
    }

    fn entry(&self, lock_key: &LockKey, base: Digest, versions: &Versions) -> Entry {
        let (requirements, distro) = (lock_key.requirements.as_ref().unwrap(), distro_of(base));
        let (arch, cuda) = (Arch::try_from(&lock_key.platform).unwrap(), &versions[&Component::CUDA]);
        let family = if distro == "rhel8" { Family::Rpm } else { Family::Deb };
        let asked = |name: &str| requirements.packages.iter().find(|wanted| wanted.name == name);
        let file = |folder: &str, name: &str, usual: &str| {
            let pin = asked(name).and_then(|wanted| wanted.limit(Operator::Exactly));
            let version = pin.map_or(usual, |version| version.as_str());
            let url = format!("{folder}{name}-{version}.{family}");
            json!({"name": name, "version": version, "sha256": Digest::of(&url), "url": url})
        };
        let repository = repository::cuda_repository(distro, family, arch).url;
        let of_nvidia = |owner: Option<Component>, name: &str, usual: &str| {
            let mut package = file(&repository, &toolkit::spell(name, cuda, family), usual);
            package["component"] = json!(owner);
            package
        };
        let (todays, toolkit) = (format!("1.{}-1", self.day + 5), Some(Component::CUDA));
        let of_distro = |name: &str| file(&format!("https://{distro}.example/"), name, &todays);

        let mut vendor = vec![
            of_nvidia(toolkit, "cuda-cudart-{series}", &format!("{cuda}-1")),
            of_nvidia(toolkit, "cuda-compat-{series}", &todays),
        ];
        if requirements.flavor == Flavor::Runtime {
            vendor.push(of_nvidia(toolkit, "libcufft", &format!("11.{}-1", cuda.minor())));
            vendor.push(of_nvidia(toolkit, "cuda-libraries-{series}", &format!("{cuda}-1")));
        }
        if let Some(nccl) = versions.get(&"nccl".parse::<Component>().unwrap()) {
            let build = format!("{nccl}-{}+cuda{}", self.day + 1, cuda.series());
            vendor.push(of_nvidia(Some("nccl".parse::<Component>().unwrap()), "libnccl2", &build));
        }
        if requirements.flavor == Flavor::Base && asked("libcufft").is_some() {
            vendor.push(of_nvidia(None, "libcufft", &todays));
        }
        let rdma_core = versions.get(&"rdma-core".parse::<Component>().unwrap());
        let before = rdma_core.iter().map(|_| "libnl").collect_vec();
        let shell = (distro != "ubuntu2204").then_some("5.0-1");
        let is_lacking = |name: &&str| {
            asked(name).is_some() && !before.contains(name) && (*name != SHELL || shell.is_none())
        };
        let after = [SHELL, "jq", "libnl"].into_iter().filter(is_lacking);
        let names = requirements.packages.iter().map(|wanted| &wanted.name);
        let in_base: Value =
            names.map(|name| (name.clone(), json!(shell.filter(|_| name == SHELL)))).collect();
        let selection = json!({
            "platform": arch, "family": family, "versions": versions, "vendor": vendor,
            "base": {"distro": distro, "packages": in_base},
            "builds": rdma_core.iter().map(|version| build(version, family)).collect_vec(),
            "layout": {"links": {}, "filters": []}, "archives": [], "prebuilt": [], "remove": [], "repairs": [],
            "setup": {"links": {}, "files": [], "needs_https": false},
        });
        let distro = json!({
            "before": before.iter().map(|name| of_distro(name)).collect_vec(),
            "after": after.map(of_distro).collect_vec(),
            "sysroot": [],
        });
        let pins =
            json!({"base": {"name": lock_key.base, "digest": base}, "stack": selection, "distro": distro});
        let request = json!({"base": lock_key.base, "contents": lock_key.written_contents(), "platform": lock_key.platform});
        let entry: v1::Entry = serde_json::from_value(json!({"request": request, "pins": pins})).unwrap();
        entry.read().unwrap()
    }
}

impl Upstream<Infallible> for World {
    async fn resolve(
        &self,
        keeper: &Keeper<'_>,
        lock_keys: &[&LockKey],
        requirements: &Requirements,
    ) -> Result<Vec<Entry>, Stop<Infallible>> {
        let base = |lock_key| {
            keeper
                .base(lock_key, false)
                .map_or_else(|| self.digest_of(lock_key), |pins| pins.base.digest.unwrap())
        };
        let bases = lock_keys.iter().map(|&lock_key| (lock_key, base(lock_key))).collect_vec();
        let versions = self.choose(&bases, requirements).map_err(Stop::Refused)?;
        Ok(bases.iter().map(|(lock_key, base)| self.entry(lock_key, *base, &versions)).collect())
    }
}

fn build(version: &Version, family: Family) -> Value {
    let packages = "rdma-core"
        .parse::<Component>()
        .unwrap()
        .source()
        .packages
        .get(family)
        .iter()
        .map(|package| &package.name);
    let url = format!("https://source.example/{version}.tar");
    json!({
        "component": "rdma-core".parse::<Component>().unwrap(), "version": version, "configure": [], "cuda": null,
        "source": {"sha256": Digest::of(&url), "url": url}, "packages": packages.collect_vec(),
    })
}

fn digest((distro, edition): (&str, usize)) -> Digest {
    Digest::of(format!("{distro} {edition}"))
}

pub fn distro_of(base: Digest) -> &'static str {
    iproduct!(0..MAX_EDITIONS, DISTROS)
        .find(|&(edition, distro)| digest((distro, edition)) == base)
        .unwrap()
        .1
}

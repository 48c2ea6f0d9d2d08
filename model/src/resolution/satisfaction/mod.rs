//! Whether a resolution satisfies a request on its base.
//!
//! It reads nothing and chooses nothing, so it judges fresh pins, kept ones and a lock's alike. What a lock
//! does not say of its base counts in its favour.

mod components;
mod demands;
mod facts;
mod origins;
#[cfg(test)]
mod tests;

use itertools::{Itertools, chain};

use self::demands::Demand;
pub use self::demands::demands;
pub use self::facts::BaseFacts;
use super::{DistroFiles, Resolved, Selection};
use crate::arch::Arch;
use crate::component::Component;
use crate::package::{Dependency, PackageVersion};
use crate::request::Requirements;
use crate::request_error::{Key, RequestError};
use crate::tags::Rebuild;
use crate::version::Version;

/// What goes on top of a base.
#[derive(Clone, Copy)]
pub struct Resolution<'a> {
    pub rebuild: Option<&'a Rebuild>,
    pub selection: &'a Selection,
    pub distro: &'a DistroFiles,
}

enum Verdict {
    Met,
    /// It is up to a base of which nothing is recorded.
    Open,
    /// With what the image would have in its place.
    Unmet(String),
}

impl Resolved {
    pub fn resolution(&self) -> Resolution<'_> {
        Resolution { rebuild: self.rebuild.as_ref(), selection: &self.selection, distro: &self.distro }
    }
}

impl<'a> Resolution<'a> {
    pub fn satisfies(&self, requirements: &Requirements, platform: Arch) -> Result<(), RequestError> {
        self.check(requirements, platform).map_err(|problem| problem.on(platform))
    }

    fn check(&self, requirements: &Requirements, platform: Arch) -> Result<(), RequestError> {
        if self.selection.platform != platform {
            return Err(RequestError::new(
                Key::Base,
                format!("the files are for {}", self.selection.platform),
            ));
        }
        self.check_origins()?;
        self.check_components(requirements)?;
        demands(requirements, self.selection, self.rebuild)
            .iter()
            .try_for_each(|demand| self.check_demand(demand))
    }

    /// Whether only a look at the base could tell that it has all of the recipe's `packages`, or that
    /// NVIDIA's files are for its distro.
    pub fn leaves_open(&self, requirements: &Requirements) -> bool {
        let is_unrecorded =
            self.selection.base.is_none() && self.rebuild.is_none() && self.distro_folder().is_none();
        (is_unrecorded && !self.selection.nvidia.is_empty())
            || requirements.packages.iter().any(|wanted| matches!(self.verdict(wanted), Verdict::Open))
    }

    /// The version that the base has, or will have once it is rebuilt.
    pub fn held(&self, component: Component) -> Option<&'a Version> {
        let recorded = self.selection.base.as_ref().and_then(|base| base.holds.get(&component));
        let rebuilt = self.rebuild.filter(|_| component == Component::CUDA).map(|rebuild| &rebuild.cuda);
        recorded.or(rebuilt)
    }

    /// The version that the image has.
    pub fn version(&self, component: Component) -> Option<&'a Version> {
        self.selection.versions.get(&component).or_else(|| self.held(component))
    }

    fn check_demand(&self, Demand { key, requirement }: &Demand) -> Result<(), RequestError> {
        let mut found = Vec::new();
        for wanted in &requirement.0 {
            let Verdict::Unmet(instead) = self.verdict(wanted) else { return Ok(()) };
            found.push(instead);
        }
        let message =
            format!("the recipe needs {requirement}, but the image would have {}", found.join(" and "));
        Err(RequestError::new(key.clone(), message))
    }

    fn verdict(&self, wanted: &Dependency) -> Verdict {
        let (name, base) = (&wanted.name, self.selection.base.as_ref());
        let by_version = |version: &PackageVersion| match wanted.allows(version, self.selection.family) {
            true => Verdict::Met,
            false => Verdict::Unmet(format!("{name} {version}")),
        };
        if let Some(version) = self.pinned(name) {
            return by_version(&version);
        }
        let Some(base) = base else { return Verdict::Open };
        if chain(&base.provided, &self.distro.provided).contains(wanted) {
            return Verdict::Met;
        }
        match (base.packages.get(name), base.foreign_namesake(name)) {
            (None, _) => Verdict::Open,
            (Some(Some(version)), _) if !self.selection.remove.contains(name) => by_version(version),
            (Some(_), Some(foreign)) => Verdict::Unmet(format!("only the base's {foreign}")),
            (Some(_), None) => Verdict::Unmet(format!("no {name}")),
        }
    }

    /// Of two files with one name, the one that is installed last counts.
    fn pinned(&self, name: &str) -> Option<PackageVersion> {
        let Self { selection, distro, .. } = self;
        let nvidia = selection.nvidia.iter().map(|package| &package.file);
        let files = chain!(&distro.user_packages, nvidia, &distro.dependencies)
            .map(|file| (&file.name, file.version.clone()));
        let compiled = selection.builds.iter().flat_map(|build| {
            build.packages.iter().map(|name| (name, selection.family.own_version(&build.version)))
        });
        let released = selection.prebuilt.iter().flat_map(|release| &release.packages);
        let released = released.map(|record| (&record.name, record.version.clone()));
        chain!(files, compiled, released).find(|(own, _)| *own == name).map(|(_, version)| version)
    }
}

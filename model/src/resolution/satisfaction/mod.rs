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
use super::{DistroFiles, Resolved, Stack};
use crate::arch::Arch;
use crate::component::Component;
use crate::package::{PackageVersion, Relation};
use crate::problem::{Key, Problem};
use crate::request::Contents;
use crate::tags::Rebuild;
use crate::version::Version;

/// What goes on top of a base.
#[derive(Clone, Copy)]
pub struct Resolution<'a> {
    pub rebuild: Option<&'a Rebuild>,
    pub stack: &'a Stack,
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
        Resolution { rebuild: self.rebuild.as_ref(), stack: &self.stack, distro: &self.distro }
    }
}

impl<'a> Resolution<'a> {
    pub fn satisfies(&self, contents: &Contents, platform: Arch) -> Result<(), Problem> {
        self.check(contents, platform).map_err(|problem| problem.on(platform))
    }

    fn check(&self, contents: &Contents, platform: Arch) -> Result<(), Problem> {
        if self.stack.platform != platform {
            return Err(Problem::new(Key::Base, format!("the files are for {}", self.stack.platform)));
        }
        self.check_origins()?;
        self.check_components(contents)?;
        demands(contents, self.stack, self.rebuild).iter().try_for_each(|demand| self.check_demand(demand))
    }

    /// Whether only a look at the base could tell that it has all of the recipe's `packages`, or that
    /// NVIDIA's files are for its distro.
    pub fn leaves_open(&self, contents: &Contents) -> bool {
        let is_unrecorded =
            self.stack.base.is_none() && self.rebuild.is_none() && self.distro_folder().is_none();
        (is_unrecorded && !self.stack.vendor.is_empty())
            || contents.packages.iter().any(|wanted| matches!(self.verdict(wanted), Verdict::Open))
    }

    /// The version that the base has, or will have once it is rebuilt.
    pub fn held(&self, component: Component) -> Option<&'a Version> {
        let recorded = self.stack.base.as_ref().and_then(|base| base.holds.get(&component));
        let rebuilt = self.rebuild.filter(|_| component == Component::CUDA).map(|rebuild| &rebuild.cuda);
        recorded.or(rebuilt)
    }

    /// The version that the image has.
    pub fn version(&self, component: Component) -> Option<&'a Version> {
        self.stack.versions.get(&component).or_else(|| self.held(component))
    }

    fn check_demand(&self, Demand { key, requirement }: &Demand) -> Result<(), Problem> {
        let mut found = Vec::new();
        for wanted in &requirement.0 {
            let Verdict::Unmet(instead) = self.verdict(wanted) else { return Ok(()) };
            found.push(instead);
        }
        let message =
            format!("the recipe needs {requirement}, but the image would have {}", found.join(" and "));
        Err(Problem::new(key.clone(), message))
    }

    fn verdict(&self, wanted: &Relation) -> Verdict {
        let (name, base) = (&wanted.name, self.stack.base.as_ref());
        let by_version = |version: &PackageVersion| match wanted.allows(version, self.stack.family) {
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
            (Some(Some(version)), _) if !self.stack.remove.contains(name) => by_version(version),
            (Some(_), Some(foreign)) => Verdict::Unmet(format!("only the base's {foreign}")),
            (Some(_), None) => Verdict::Unmet(format!("no {name}")),
        }
    }

    /// Of two files with one name, the one that is installed last counts.
    fn pinned(&self, name: &str) -> Option<PackageVersion> {
        let Self { stack, distro, .. } = self;
        let vendor = stack.vendor.iter().map(|package| &package.file);
        let files =
            chain!(&distro.after, vendor, &distro.before).map(|file| (&file.name, file.version.clone()));
        let compiled = stack.builds.iter().flat_map(|build| {
            build.packages.iter().map(|name| (name, stack.family.own_version(&build.version)))
        });
        let released = stack.prebuilt.iter().flat_map(|release| &release.packages);
        let released = released.map(|record| (&record.name, record.version.clone()));
        chain!(files, compiled, released).find(|(own, _)| *own == name).map(|(_, version)| version)
    }
}

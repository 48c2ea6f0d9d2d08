//! Follows dependencies inside NVIDIA's repository. There is no search: a release has one right
//! build of each package.

use std::collections::{HashMap, HashSet};

use super::choice::Root;
use crate::catalog::CATALOG;
use crate::nvidia::cuda::CudaRelease;
use crate::package::{Alternatives, Dependency, IndexEntry, PackageMetadata};
use crate::request_error::{Key, RequestError};
use crate::resolution::NvidiaPackage;

/// Each package comes after its dependencies. What the base has at the right version is left out,
/// and so is what NVIDIA does not have.
pub fn close<'a>(
    roots: &[Root<'a>],
    release: &CudaRelease<'a>,
    installed: &[PackageMetadata],
) -> Result<Vec<(NvidiaPackage, PackageMetadata)>, RequestError> {
    let chosen = roots.iter().map(|root| (root.package.record.name.as_str(), root.package)).collect();
    let mut walk = Walk { release, installed, chosen, visited: HashSet::new(), ordered: Vec::new() };
    roots.iter().try_for_each(|root| walk.visit(root.package, root))?;
    Ok(walk.ordered)
}

struct Walk<'a, 'b> {
    release: &'b CudaRelease<'a>,
    installed: &'b [PackageMetadata],
    chosen: HashMap<&'a str, &'a IndexEntry>,
    visited: HashSet<&'a str>,
    ordered: Vec<(NvidiaPackage, PackageMetadata)>,
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, package: &'a IndexEntry, root: &Root) -> Result<(), RequestError> {
        let record = &package.record;
        let is_installed =
            self.installed.iter().any(|have| have.name == record.name && have.version == record.version);
        if is_installed || !self.visited.insert(&record.name) {
            return Ok(());
        }
        let problem = |message| {
            RequestError::new(
                root.component.map_or_else(|| Key::Package(root.package.record.name.clone()), Into::into),
                message,
            )
        };
        if CATALOG.nvidia.drivers.matches(&record.name) {
            return Err(problem(format!(
                "{} would install {}, part of NVIDIA's driver, which must come from the host; name the libraries instead",
                root.package.record.name, record.name
            )));
        }
        for requirement in &record.requires {
            let Some(dependency) = self.meet(requirement) else { continue };
            let earlier = *self.chosen.entry(&dependency.record.name).or_insert(dependency);
            if earlier.record.version != dependency.record.version {
                let PackageMetadata { name, version, .. } = &earlier.record;
                return Err(problem(format!(
                    "{} needs {requirement}, but the image gets {name} {version}",
                    record.name
                )));
            }
            self.visit(dependency, root)?;
        }
        self.ordered.push((
            NvidiaPackage {
                component: root.component,
                file: package.file().map_err(problem)?,
                converted_from_rpm: package.converted_from_rpm.then(|| record.clone()),
            },
            record.clone(),
        ));
        Ok(())
    }

    /// NVIDIA's package for a requirement, unless the base or the distro is to meet it.
    fn meet(&self, Alternatives(alternatives): &Alternatives) -> Option<&'a IndexEntry> {
        let family = self.release.repository.family;
        let meets =
            |record: &PackageMetadata| alternatives.iter().any(|wanted| record.satisfies(wanted, family));
        let chosen = self.chosen.values().filter(|package| meets(&package.record));
        if let Some(package) = chosen.min_by_key(|package| &package.record.name) {
            return Some(package);
        }
        if self.installed.iter().any(meets) {
            return None;
        }
        let find =
            |wanted: &Dependency| self.release.choose(wanted).or_else(|| self.release.provider(wanted));
        // Where a driver is only one of the alternatives, the others are tried.
        let is_driver =
            |wanted: &&Dependency| alternatives.len() > 1 && CATALOG.nvidia.drivers.matches(&wanted.name);
        alternatives.iter().filter(|wanted| !is_driver(wanted)).find_map(find)
    }
}

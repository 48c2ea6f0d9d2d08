//! What a stack needs from its distro.

use gpufile_model::catalog::CATALOG;
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::package::{Alternatives, Dependency, PackageMetadata};
use gpufile_model::protocol::DistroQuery;
use gpufile_model::request::Requirements;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::Selection;
use gpufile_model::resolution::satisfaction::demands;
use gpufile_model::tags::Rebuild;
use itertools::{Itertools, chain};

use crate::own_packages;
use crate::package::Base;

/// An image with our packages, but none of the distro's yet.
pub struct Draft<'a> {
    pub requirements: &'a Requirements,
    pub rebuild: Option<&'a Rebuild>,
    pub base: &'a Base<'a>,
    pub selection: &'a Selection,
    /// Describes every package of the stack.
    pub ours: &'a [PackageMetadata],
}

impl Draft<'_> {
    /// None if the distro has nothing to add.
    pub fn needs(&self) -> Result<Option<DistroQuery>, RequestError> {
        let Self { requirements, base, selection, ours, .. } = *self;
        let remove = chain(&selection.remove, self.superseded()).cloned().collect_vec();
        let mut dependencies = self.dependencies();
        dependencies.retain(|any| !any.0.iter().any(|wanted| self.has(wanted, &remove)));
        let mut user_packages = self.user_packages(&remove)?;
        if dependencies.is_empty() && user_packages.is_empty() && selection.builds.is_empty() {
            return Ok(None);
        }

        // Only the recipe's packages and the base's can need the libraries that we compile.
        let mut uncompiled = Vec::new();
        if !user_packages.is_empty() || !remove.is_empty() {
            uncompiled.extend(selection.own_packages().cloned());
        }
        let demanded =
            self.demanded(&chain(&dependencies, &user_packages).flat_map(|any| &any.0).collect_vec());

        let held = self.held(&remove);
        if !user_packages.is_empty() {
            user_packages.extend(chain(&dependencies, &held).cloned());
        }
        if !dependencies.is_empty() {
            dependencies.extend(held);
        }
        for wanted in chain(&mut dependencies, &mut user_packages).flat_map(|any| &mut any.0) {
            wanted.name = base.native_name(&wanted.name, selection.platform);
        }
        Ok(Some(DistroQuery {
            family: base.family,
            distro: base.os.to_string(),
            platform: selection.platform,
            ours: ours
                .iter()
                .map(|record| PackageMetadata { requires: Vec::new(), ..record.clone() })
                .collect(),
            uncompiled,
            remove,
            dependencies,
            user_packages,
            sysroot: self.sysroot(),
            compiled: selection.builds.iter().map(|build| build.component).collect(),
            of_distro: requirements.of_distro().map(|(component, _)| component).collect(),
            demanded,
        }))
    }

    /// An earlier build's packages, over which the distro's of the same names are installed.
    fn superseded(&self) -> impl Iterator<Item = &String> {
        self.requirements
            .of_distro()
            .flat_map(|(component, _)| own_packages::made_by_us(component, self.base))
    }

    fn has(&self, wanted: &Dependency, remove: &[String]) -> bool {
        let kept = self.base.installed.iter().filter(|record| !remove.contains(&record.name));
        chain(self.ours, kept).any(|record| record.satisfies(wanted, self.base.family))
            || (wanted.name.starts_with('/') && self.base.root.find(&wanted.name).is_some())
    }

    fn dependencies(&self) -> Vec<Alternatives> {
        let (family, is_devel) = (self.base.family, self.requirements.flavor == Flavor::Devel);
        let mut all = Vec::new();
        if is_devel && self.rebuild.is_none_or(|rebuild| rebuild.flavor != Flavor::Devel) {
            all.extend_from_slice(&CATALOG.compilers.get(family).0);
        }
        for (_, packages) in self.requirements.of_distro() {
            all.extend_from_slice(&packages.runtime.get(family).0);
            all.extend_from_slice(&packages.tools.get(family).0);
            if is_devel {
                all.extend_from_slice(&packages.devel.get(family).0);
            }
        }
        all.extend(self.ours.iter().flat_map(|record| record.requires.clone()));
        if self.selection.setup.needs_https {
            all.extend_from_slice(&CATALOG.https.get(family).0);
        }
        let rebuilt = self.rebuild.iter().flat_map(|rebuild| rebuild.packages.clone());
        all.extend(rebuilt.chain(self.superseded().map(Dependency::any)).map(Alternatives::from));
        all.into_iter().unique_by(ToString::to_string).collect()
    }

    fn user_packages(&self, remove: &[String]) -> Result<Vec<Alternatives>, RequestError> {
        let mut lacking = Vec::new();
        for wanted in self.requirements.packages.iter().filter(|wanted| !self.has(wanted, remove)) {
            if let Some(own) = self.ours.iter().find(|record| record.name == wanted.name) {
                let message = format!("the recipe's components already bring {} {}", own.name, own.version);
                return Err(RequestError::new(Key::Package(wanted.name.clone()), message));
            }
            lacking.push(wanted.clone().into());
        }
        Ok(lacking)
    }

    /// What each compile needs itself, and the headers of those of its dependencies that are the distro's.
    fn sysroot(&self) -> Vec<Alternatives> {
        let compiled = self.selection.builds.iter().map(|build| build.component).collect_vec();
        if compiled.is_empty() {
            return Vec::new();
        }
        let is_needed =
            |dependency: Component| compiled.iter().any(|it| it.all_dependencies().contains(&dependency));
        let mut lists = vec![&CATALOG.sysroot.install];
        lists.extend(
            self.requirements.of_distro().filter(|(it, _)| is_needed(*it)).map(|(_, it)| &it.sysroot),
        );
        lists.extend(compiled.iter().map(|component| &component.source().sysroot));
        lists.into_iter().flat_map(|list| list.get(self.base.family).0.clone()).collect()
    }

    /// The request's own demands among what is `asked` for.
    fn demanded(&self, asked: &[&Dependency]) -> Vec<Dependency> {
        // apt lets another architecture's program stand in, which the recipe does not mean.
        let is_taken_by_foreign = |wanted: &Dependency| {
            self.requirements.packages.contains(wanted) && self.base.has_only_foreign(&wanted.name)
        };
        let all = demands(self.requirements, self.selection, self.rebuild)
            .into_iter()
            .flat_map(|it| it.requirement.0);
        all.filter(|wanted| asked.contains(&wanted) && !is_taken_by_foreign(wanted)).collect()
    }

    /// The packages of which the recipe names the base's version. Installing others could upgrade them.
    fn held(&self, remove: &[String]) -> Vec<Alternatives> {
        let is_held = |wanted: &&Dependency| {
            let has_version = |record: &PackageMetadata| wanted.allows(&record.version, self.base.family);
            wanted.bound.is_some()
                && self.base.package(&wanted.name).is_some_and(has_version)
                && !remove.contains(&wanted.name)
        };
        self.requirements.packages.iter().filter(is_held).cloned().map(Alternatives::from).collect()
    }
}

//! Whether each component has the version and the options that were asked for, and runs on the hardware.

use itertools::Itertools;

use super::Resolution;
use crate::catalog::CATALOG;
use crate::component::Component;
use crate::flavor::Flavor;
use crate::nvidia::{hardware, repository};
use crate::package::PackageFile;
use crate::request::{ComponentRequest, Origin, Requirements};
use crate::request_error::RequestError;
use crate::version::{Version, VersionReq};
use crate::{compiled, toolkit};

impl Resolution<'_> {
    pub(super) fn check_components(&self, requirements: &Requirements) -> Result<(), RequestError> {
        let completes_cuda = requirements.flavor == Flavor::Devel && self.held(Component::CUDA).is_some();
        let is_unasked = |component: &&Component| {
            !(requirements.components.contains_key(component)
                || **component == Component::CUDA && completes_cuda)
        };
        if let Some(&component) = self.selection.versions.keys().find(is_unasked) {
            return Err(RequestError::new(component, format!("the recipe does not ask for {component}")));
        }
        for (&component, request) in &requirements.components {
            let checked = self.check_component(component, request, requirements);
            checked.map_err(|message| RequestError::new(component, message))?;
        }
        self.check_hardware(requirements)
    }

    fn check_component(
        &self,
        component: Component,
        request: &ComponentRequest,
        requirements: &Requirements,
    ) -> Result<(), String> {
        let wanted = &request.version;
        let unlike = |version: &Version| format!("the image would have {component} {version}, not {wanted}");
        if let Some(version) = self.version(component).filter(|version| !wanted.accepts(version)) {
            return Err(unlike(version));
        }
        let Some(version) = self.selection.versions.get(&component) else {
            let may_be_held = self.selection.base.is_none() || self.held(component).is_some();
            let is_supplied = *wanted == VersionReq::Distro || (component.library().is_some() && may_be_held);
            return require(is_supplied, || format!("the image would have no {component}"));
        };
        if let Some(held) = self.held(component).filter(|held| !version.starts_with(held)) {
            return Err(format!("the base has {component} {held}, not {version}"));
        }
        if component == Component::CUDA {
            self.check_cuda(version, request, requirements)
        } else if component.is_from_nvidia() {
            self.check_library(component, version, requirements.flavor)
        } else {
            self.check_packaged(component, version, request)
        }
    }

    fn check_cuda(
        &self,
        version: &Version,
        request: &ComponentRequest,
        requirements: &Requirements,
    ) -> Result<(), String> {
        // A rebuilt tag's own pins come first.
        if self.rebuild.is_some() {
            return Ok(());
        }
        let brought = |names: &str| {
            let name = toolkit::spell(names, version, self.selection.family);
            let is_named = requirements.packages.iter().any(|package| package.name == name);
            self.files_of(Component::CUDA).find(|file| file.name == name && !is_named)
        };
        let numbered = brought(&format!("{}-{{series}}", toolkit::numbered_package(version)));
        numbered.into_iter().try_for_each(|file| check_number(file, Component::CUDA, version))?;

        let catalog = &CATALOG.cuda;
        let is_left_out = |flavor: &Flavor| request.libraries.is_some() || *flavor > requirements.flavor;
        let left_out = catalog.flavors.iter().filter(|(flavor, _)| is_left_out(flavor));
        let all_libraries = left_out.flat_map(|(_, lists)| &lists.libraries.required);
        let compat = (request.compat == Some(false)).then_some(&catalog.compat);
        match all_libraries.chain(compat).find_map(|names| brought(names)) {
            Some(file) => Err(format!("the image would have {}, which the recipe leaves out", file.name)),
            None => Ok(()),
        }
    }

    fn check_library(&self, library: Component, version: &Version, flavor: Flavor) -> Result<(), String> {
        for file in self.own_files(library) {
            check_number(file, library, version)?;
            let unfit =
                self.version(Component::CUDA).filter(|cuda| repository::fit(&file.version, cuda).is_none());
            if let Some(cuda) = unfit {
                return Err(format!("{} {} is not built for CUDA {cuda}", file.name, file.version));
            }
        }
        let Some(base) = &self.selection.base else { return Ok(()) };
        let pinned = self.selection.nvidia.iter().map(|package| (&package.file.name, &package.file.version));
        let of_version = pinned.chain(base.installed()).filter(|(name, build)| {
            Component::owning(name) == library && build.upstream().as_ref() == Some(version)
        });
        let (headers, runtime): (Vec<_>, Vec<_>) = of_version.partition(|(name, _)| name.contains("-dev"));
        require(!runtime.is_empty(), || format!("the image would have no package of {library} {version}"))?;
        require(flavor != Flavor::Devel || !headers.is_empty(), || {
            format!("the image would lack the headers of {library} {version}")
        })
    }

    fn check_packaged(
        &self,
        component: Component,
        version: &Version,
        request: &ComponentRequest,
    ) -> Result<(), String> {
        let check_made = |made: &Version| {
            require(made == version, || format!("the packages are of {component} {made}, not {version}"))
        };
        let Some(build) = self.selection.builds.iter().find(|build| build.component == component) else {
            let release = self.selection.prebuilt.iter().find(|release| release.component == component);
            check_made(&release.ok_or_else(|| format!("the image would have no {component}"))?.version)?;
            let must_compile = compiled::is_certain(component, request);
            return require(!must_compile, || {
                format!("{component} would not be compiled, as the recipe needs")
            });
        };
        check_made(&build.version)?;
        require(request.from != Some(Origin::Release), || {
            format!("{component} would be compiled, in spite of `from: release`")
        })?;
        let differs = |option: &str| format!("{component} would be compiled without the recipe's `{option}`");
        require(request.url.as_ref().is_none_or(|url| build.source.url == *url), || differs("url"))?;
        require(request.sha256.is_none_or(|sha256| build.source.sha256 == sha256), || differs("sha256"))?;
        require(build.configure == request.configure, || {
            format!("{component} would be compiled with other flags for `configure` than the recipe's")
        })?;
        match build.cuda.as_ref().zip(self.version(Component::CUDA)) {
            Some((headers, cuda)) if headers.version.series() != cuda.series() => {
                Err(format!("{component} would be compiled for CUDA {}, not {cuda}", headers.version))
            }
            _ => Ok(()),
        }
    }

    fn check_hardware(&self, requirements: &Requirements) -> Result<(), RequestError> {
        let Some(cuda) = self.version(Component::CUDA) else { return Ok(()) };
        hardware::check(requirements, cuda)?;
        for (library, _) in Component::libraries() {
            let Some(version) = self.version(library) else { continue };
            let made_for = self.own_files(library).find_map(|file| file.version.cuda_tag());
            hardware::check_library(requirements, library, version, made_for.as_ref(), cuda)?;
        }
        Ok(())
    }

    /// The packages that a component brings.
    fn files_of(&self, component: Component) -> impl Iterator<Item = &PackageFile> {
        let brought =
            self.selection.nvidia.iter().filter(move |package| package.component == Some(component));
        brought.map(|package| &package.file)
    }

    /// The same, without what they depend on.
    fn own_files(&self, library: Component) -> impl Iterator<Item = &PackageFile> {
        self.files_of(library).filter(move |file| Component::owning(&file.name) == library)
    }
}

fn check_number(file: &PackageFile, component: Component, version: &Version) -> Result<(), String> {
    require(file.version.upstream().iter().contains(version), || {
        format!("{} {} is not of {component} {version}", file.name, file.version)
    })
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

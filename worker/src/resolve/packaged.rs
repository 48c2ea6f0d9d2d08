//! Decides, for one platform, between compiling a component and taking its release packages.

use anyhow::{Result, bail};
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::Component;
use gpufile_model::nvidia::cuda::CudaRelease;
use gpufile_model::package::{IndexEntry, PackageMetadata};
use gpufile_model::request::Origin;
use gpufile_model::request_error::RequestError;
use gpufile_model::resolution::{Build, CudaSysroot, Selection};
use gpufile_model::version::Version;
use gpufile_model::{compiled, packaging};

use super::select::Selector;
use super::source_archive;
use crate::own_packages;
use crate::prebuilt::{NoRelease, Search, Target};

impl Selector<'_> {
    /// Returns the records of the packages that it adds. A release that is not found goes to `missing`.
    pub(super) fn add_packaged(
        &self,
        selection: &mut Selection,
        component: Component,
        version: &Version,
        cuda: Option<&CudaRelease>,
        missing: &mut Vec<String>,
    ) -> Result<Vec<PackageMetadata>> {
        let (requirements, base) = (&self.job.requirements, &self.bases[&selection.platform]);
        let request = &requirements.components[&component];
        let cuda = cuda.filter(|_| component.uses_cuda());
        let cuda_version = cuda.map(|release| &release.version);
        let packages = own_packages::shipped(component, base, requirements, cuda.is_some());
        let records = packaging::records(component, version, &packages, cuda_version, base.family);
        selection.versions.insert(component, version.clone());

        let must_compile = compiled::is_certain(component, request);
        if let Some(releases) = component.source().releases.as_ref().filter(|_| !must_compile) {
            let (os, family, platform) = (&base.os, base.family, selection.platform);
            let target = Target { version, os, family, platform, cuda: cuda_version };
            let search =
                Search { component, releases, target, versions: &selection.versions, packages: &records };
            match search.run(self.site, self.fetcher)? {
                Ok(prebuilt) => {
                    let records = prebuilt.packages.clone();
                    selection.prebuilt.push(prebuilt);
                    return Ok(records);
                }
                Err(reason) => {
                    let unfit = format!("no release package of {component} {version} fits: {reason}");
                    if request.from == Some(Origin::Release) {
                        bail!(RequestError::new(
                            component,
                            format!("{unfit}. Without `from`, it is compiled")
                        ));
                    }
                    let news =
                        RequestError::new(component, format!("{unfit}. It will be compiled")).on(platform);
                    if let NoRelease::NoneMade(_) = reason {
                        eprintln!("{news}");
                    } else {
                        let message = format!("{news}, which `from: source` does without this warning");
                        selection.warnings.push(RequestError { message, ..news });
                    }
                    if let NoRelease::Missing(url) = reason {
                        missing.push(url);
                    }
                }
            }
        }
        selection.builds.push(Build {
            component,
            version: version.clone(),
            source: source_archive::source_archive(component, version, request, self.site, self.fetcher)?,
            configure: request.configure.clone(),
            cuda: cuda.map(cuda_sysroot).transpose()?,
            packages,
        });
        Ok(records)
    }
}

fn cuda_sysroot(release: &CudaRelease) -> Result<CudaSysroot, RequestError> {
    let packages = release.packages(&CATALOG.cuda_sysroot)?;
    let converted_from_rpm = packages.iter().any(|package| package.converted_from_rpm);
    let files = packages.into_iter().map(IndexEntry::file).collect::<Result<_, _>>();
    let files = files.map_err(|fault| RequestError::new(Component::CUDA, fault))?;
    Ok(CudaSysroot { version: release.version.clone(), files, converted_from_rpm })
}

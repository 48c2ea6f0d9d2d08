//! Decides, for one platform, between compiling a component and taking its release packages.

use anyhow::{Result, bail};
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::Component;
use gpufile_model::nvidia::cuda::Release;
use gpufile_model::package::{Available, Record};
use gpufile_model::problem::Problem;
use gpufile_model::request::Origin;
use gpufile_model::resolution::{Build, CudaSysroot, Stack};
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
        stack: &mut Stack,
        component: Component,
        version: &Version,
        cuda: Option<&Release>,
        missing: &mut Vec<String>,
    ) -> Result<Vec<Record>> {
        let (contents, base) = (&self.job.contents, &self.bases[&stack.platform]);
        let request = &contents.components[&component];
        let cuda = cuda.filter(|_| component.uses_cuda());
        let cuda_version = cuda.map(|release| &release.version);
        let packages = own_packages::shipped(component, base, contents, cuda.is_some());
        let records = packaging::records(component, version, &packages, cuda_version, base.family);
        stack.versions.insert(component, version.clone());

        let must_compile = compiled::is_certain(component, request);
        if let Some(releases) = component.source().releases.as_ref().filter(|_| !must_compile) {
            let (os, family, platform) = (&base.os, base.family, stack.platform);
            let target = Target { version, os, family, platform, cuda: cuda_version };
            let search =
                Search { component, releases, target, versions: &stack.versions, packages: &records };
            match search.run(self.site, self.fetcher)? {
                Ok(prebuilt) => {
                    let records = prebuilt.packages.clone();
                    stack.prebuilt.push(prebuilt);
                    return Ok(records);
                }
                Err(reason) => {
                    let unfit = format!("no release package of {component} {version} fits: {reason}");
                    if request.from == Some(Origin::Release) {
                        bail!(Problem::new(component, format!("{unfit}. Without `from`, it is compiled")));
                    }
                    let news = Problem::new(component, format!("{unfit}. It will be compiled")).on(platform);
                    if let NoRelease::NoneMade(_) = reason {
                        eprintln!("{news}");
                    } else {
                        let message = format!("{news}, which `from: source` does without this warning");
                        stack.warnings.push(Problem { message, ..news });
                    }
                    if let NoRelease::Missing(url) = reason {
                        missing.push(url);
                    }
                }
            }
        }
        stack.builds.push(Build {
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

fn cuda_sysroot(release: &Release) -> Result<CudaSysroot, Problem> {
    let packages = release.packages(&CATALOG.cuda_sysroot)?;
    let borrowed = packages.iter().any(|package| package.borrowed);
    let files = packages.into_iter().map(Available::file).collect::<Result<_, _>>();
    let files = files.map_err(|fault| Problem::new(Component::CUDA, fault))?;
    Ok(CudaSysroot { version: release.version.clone(), files, borrowed })
}

//! Whether a CUDA release, or a build of a library, runs on the driver and GPUs that a recipe names.

use crate::catalog::{CATALOG, Driver};
use crate::component::Component;
use crate::request::Requirements;
use crate::request_error::{Key, RequestError};
use crate::version::Version;

pub fn check(requirements: &Requirements, cuda: &Version) -> Result<(), RequestError> {
    if let Some(driver) = &requirements.driver {
        let refusal = match Driver::oldest_for(cuda) {
            Some(needed) if driver.is_at_least(needed) => None,
            Some(needed) => Some(format!("CUDA {cuda} needs driver {needed} or later, not {driver}")),
            None => Some(format!("this gpufile does not know which driver CUDA {cuda} needs")),
        };
        refusal.map_or(Ok(()), |message| Err(RequestError::new(Key::Driver, message)))?;
    }
    for gpu in &requirements.gpus {
        let supported = &CATALOG.gpus[&gpu.capability()];
        if cuda.series() < supported.from {
            return Err(RequestError::new(
                Key::Gpus,
                format!("{gpu} needs CUDA {} or later, not {cuda}", supported.from),
            ));
        }
        if let Some(last) = supported.until.filter(|&last| cuda.major() > last) {
            return Err(RequestError::new(
                Key::Gpus,
                format!("{gpu} needs CUDA {last} or earlier, not {cuda}"),
            ));
        }
    }
    Ok(())
}

/// Judges a library in an image with `cuda`. `made_for` is the series that its build names, if any.
pub fn check_library(
    requirements: &Requirements,
    library: Component,
    version: &Version,
    made_for: Option<&Version>,
    cuda: &Version,
) -> Result<(), RequestError> {
    let Some(limits) = library.library().map(|library| &library.hardware) else { return Ok(()) };
    if !limits.is_essential && !requirements.components.contains_key(&library) {
        return Ok(());
    }
    for gpu in &requirements.gpus {
        let refuse = |why: String| Err(RequestError::new(Key::Gpus, format!("{gpu} needs {why}")));
        let mut drops = limits.oldest_gpu.range(..=version);
        if let Some((dropped_in, oldest)) = drops.find(|(_, oldest)| gpu.capability() < **oldest) {
            if dropped_in.parts() == [0] {
                let message = format!("{library} needs sm_{oldest} or later, not {gpu}");
                return Err(RequestError::new(Key::Gpus, message));
            }
            return refuse(format!("{library} older than {dropped_in}, not {version}"));
        }
        let first = limits.first_version.range(..=gpu.capability()).next_back();
        if let Some((_, first)) = first.filter(|(_, first)| version < *first) {
            return refuse(format!("{library} {first} or later, not {version}"));
        }
        let first_cuda = &CATALOG.gpus[&gpu.first_of_generation()].from;
        if let Some(made_for) = made_for.filter(|made_for| *made_for < first_cuda) {
            return refuse(format!(
                "{library} built for CUDA {first_cuda} or later, and {version} is built for {made_for}"
            ));
        }
    }
    if let (Some(driver), Some(made_for)) = (&requirements.driver, made_for)
        && !limits.any_driver_of_major
        && may_outrun_driver(requirements, made_for, cuda)
    {
        let message =
            format!("{library} {version} is built for CUDA {made_for}, which is newer than driver {driver}");
        return Err(RequestError::new(Key::Driver, message));
    }
    Ok(())
}

/// Whether a build is for a later CUDA than the image's, and no `driver` says that the hosts have it.
fn may_outrun_driver(requirements: &Requirements, made_for: &Version, cuda: &Version) -> bool {
    let reported = requirements.driver.as_ref().and_then(Driver::reports);
    *made_for > cuda.series() && reported.is_none_or(|reported| reported < made_for)
}

pub fn later_build_warning(
    requirements: &Requirements,
    library: Component,
    version: &Version,
    made_for: &Version,
    cuda: &Version,
) -> Option<RequestError> {
    let series = cuda.series();
    let message = format!(
        "{library} {version} is built for CUDA {made_for}, as no build for {series} or earlier fits; \
         it may need a newer driver than {series} does"
    );
    may_outrun_driver(requirements, made_for, cuda).then(|| RequestError::new(library, message))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::recipe::Recipe;

    #[test]
    fn a_bases_library_is_judged_only_if_it_is_essential_or_named() {
        let runs = |recipe: &str, library: &str, version: &str| {
            let recipe = Recipe::parse(format!("base: a\ngpus: [sm_70]\n{recipe}").as_bytes()).unwrap();
            let requirements = recipe.request(None, &BTreeMap::new()).unwrap().0.requirements;
            let (version, cuda) = (version.parse().unwrap(), "12.4.1".parse().unwrap());
            check_library(&requirements, library.parse().unwrap(), &version, None, &cuda).is_ok()
        };
        assert!(runs("", "cusparselt", "0.8.1.1"));
        assert!(!runs("cusparselt: 0.8", "cusparselt", "0.8.1.1"));
        assert!(!runs("", "cudnn", "9.11.0"));
    }
}

//! The components that use CUDA were built for the image's major version of CUDA.

use std::rc::Rc;

use gpufile_model::checks::facts::{FACTS, component_of};
use gpufile_model::checks::{Check, Finding};
use gpufile_model::component::Component;
use gpufile_model::component::Library;
use gpufile_model::package::PackageMetadata;
use gpufile_model::version::Version;
use itertools::Itertools;

use crate::package::inventory;
use crate::verify::image::Object;
use crate::verify::stack::numbers;
use crate::verify::survey::{Place, Survey};

/// The major version that a file was built for, and how we know.
struct Clue {
    file: Rc<Object>,
    major: u32,
    source: String,
}

pub fn check(survey: &Survey, modules: &[Rc<Object>], cuda: &Version) -> Vec<Finding> {
    let on_path = survey.image.objects.iter().filter(|object| survey.place(&object.path) == Place::OnPath);
    let banners = Component::iter().filter_map(|component| banner(survey, component));
    let clues = on_path.chain(modules).filter_map(linked_with).chain(banners);
    let clues = clues.chain(packaged_for(survey)).filter(|clue| clue.major != cuda.major());
    let runtimes = survey.installed("libcudart");
    let majors = runtimes.iter().filter_map(|runtime| Some(numbers(&runtime.name())?.major())).collect_vec();
    let report = |Clue { file, major, source }| {
        let problem = format!("was built for CUDA {major} ({source}), and the image has CUDA {cuda}");
        let remedy = format!("install a build of it for CUDA {}", cuda.major());
        Check::CudaMajor.found(&file.path, problem, remedy).warning_if(majors.contains(&major))
    };
    clues.unique_by(|clue| component_of(&clue.file.path)).map(report).collect()
}

fn linked_with(file: &Rc<Object>) -> Option<Clue> {
    component_of(&file.path).filter(|component| component.uses_cuda())?;
    let tells = |name: &&String| {
        name.split_once(".so.").is_some_and(|(stem, _)| FACTS.numbered_like_cuda.iter().any(|s| s == stem))
    };
    let name = file.binary.needed.iter().find(tells)?;
    Some(Clue { file: file.clone(), major: numbers(name)?.major(), source: format!("it needs {name}") })
}

fn banner(survey: &Survey, component: Component) -> Option<Clue> {
    let verify = &component.definition().verify;
    let start = verify.banner.as_ref()?;
    let file = survey.installed(&verify.library).into_iter().next()?;
    let series = |text: &str| {
        let built_for = text.strip_prefix(start)?.split_once("+cuda")?.1;
        built_for.parse::<Version>().ok()
    };
    let major = survey.image.constants(&file.path, series).first()?.major();
    Some(Clue { file, major, source: "its banner says so".into() })
}

/// The package's name or version says, as in `libcudnn9-cuda-12` and `2.21.5-1+cuda12.4`.
fn packaged_for(survey: &Survey) -> Vec<Clue> {
    let with_files = |(component, library): (Component, _)| {
        (library, survey.installed(&component.definition().verify.library))
    };
    let libraries: Vec<(&Library, _)> = Component::libraries().map(with_files).collect();
    if libraries.iter().all(|(_, files)| files.is_empty()) {
        return Vec::new();
    }
    let clue = |PackageMetadata { name, version, .. }: PackageMetadata| {
        let (library, files) = libraries.iter().find(|(library, _)| library.owns(&name))?;
        let upstream = version.upstream()?;
        let series = version.cuda_tag().or_else(|| name.rsplit_once("-cuda-")?.1.parse().ok())?;
        let is_its = |file: &&Rc<Object>| {
            // Builds for two major versions of CUDA can stand side by side, each in its own directory.
            let is_placed =
                library.library_directory.is_none() || file.folder().ends_with(series.major().to_string());
            is_placed && numbers(&file.name()).is_some_and(|own| upstream.starts_with(&own))
        };
        let source = format!("its package is {name} {version}");
        Some(Clue { file: files.iter().find(is_its)?.clone(), major: series.major(), source })
    };
    let packages =
        inventory::installed(survey.image.root).into_iter().sorted_by_key(|record| record.name.len());
    packages.filter_map(clue).collect()
}

//! The image's CUDA is as full as the recipe's flavor, and `nvcc` is its compiler.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use gpufile_model::checks::facts::{component_of, file_name};
use gpufile_model::checks::{Check, Finding, Settings};
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::toolkit;
use gpufile_model::toolkit::{COMPILER, LINK, PROGRAMS};
use gpufile_model::version::Version;

use crate::cuda_home;
use crate::verify::image::Object;
use crate::verify::loader::absolute_folders;
use crate::verify::survey::Survey;

const NAME_CUDA: &str = "add `cuda: latest`, which completes the base's CUDA and keeps its version";
/// What `nvcc --version` prints before its series.
const BANNER: &str = "Cuda compilation tools, release ";

pub fn check(survey: &Survey, settings: &Settings, cuda: &Version) -> Option<Finding> {
    let is_named = settings.asked.components.contains_key(&Component::CUDA);
    let has_toolkit = cuda_home::linked_home(survey.image.root).is_some();
    match settings.asked.flavor.filter(|_| has_toolkit)? {
        Flavor::Devel => compiler(survey, &settings.path, cuda, is_named),
        Flavor::Runtime if !is_named => libraries(survey),
        _ => None,
    }
}

fn libraries(survey: &Survey) -> Option<Finding> {
    let is_more_than_base = |object: &Rc<Object>| {
        let name = object.name();
        component_of(Path::new(&name)) == Some(Component::CUDA) && !name.starts_with("libcudart")
    };
    let has_some = survey.image.objects.iter().any(is_more_than_base);
    let problem = "has none of the libraries of `flavor: runtime`";
    (!has_some).then(|| Check::Flavor.found(Path::new(LINK), problem, NAME_CUDA))
}

fn compiler(survey: &Survey, path: &str, cuda: &Version, is_named: bool) -> Option<Finding> {
    let root = survey.image.root;
    let own = root.resolve(COMPILER).ok().filter(|own| root.find(own).is_some());
    let on_path = absolute_folders(path).map(|folder| folder.join("nvcc"));
    let programs =
        on_path.filter_map(|name| root.resolve(name).ok()).filter(|file| root.find(file).is_some());
    // ccache and its like stand in under the compiler's name, and run the next on `PATH`.
    let mut compilers = programs.filter(|file| Some(file) == own.as_ref() || file_name(file) == "nvcc");
    let (file, problem, remedy) = match (compilers.next(), &own) {
        (Some(first), _) if Some(&first) == own.as_ref() || is_as_good(survey, &first, cuda) => return None,
        (Some(first), Some(_)) => (
            first,
            format!("comes first on PATH, and is not the compiler of CUDA {cuda}"),
            format!("put {PROGRAMS} before its folder"),
        ),
        (None, Some(_)) => {
            (PathBuf::from(COMPILER), "is not on PATH".into(), format!("add {PROGRAMS} to PATH"))
        }
        (_, None) => {
            let remedy = if is_named { "use a base whose CUDA is whole, or has none" } else { NAME_CUDA };
            (COMPILER.into(), "is missing from an image of `flavor: devel`".into(), remedy.into())
        }
    };
    Some(Check::Flavor.found(&file, problem, remedy))
}

/// Another copy for the same series, as from conda, or a script that runs the toolkit's.
fn is_as_good(survey: &Survey, compiler: &Path, cuda: &Version) -> bool {
    let text = survey.image.text(compiler);
    let stated = text.split(BANNER).skip(1).find_map(|rest| rest.split_once(',')?.0.parse::<Version>().ok());
    match toolkit::series_around(compiler).or(stated) {
        Some(series) => series == cuda.series(),
        None => text.starts_with("#!") && [LINK, "CUDA_HOME"].iter().any(|word| text.contains(word)),
    }
}

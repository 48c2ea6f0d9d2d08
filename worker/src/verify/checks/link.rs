//! `/usr/local/cuda` leads to the image's CUDA.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use gpufile_model::checks::{Check, Expected, Finding};
use gpufile_model::component::Component;
use gpufile_model::component::statement::agree;
use gpufile_model::toolkit;
use gpufile_model::toolkit::LINK;

use crate::fs::under;
use crate::verify::image::Object;
use crate::verify::stack;
use crate::verify::survey::Survey;

/// Where no recipe names CUDA, only a link that has been led astray is a fault.
pub fn check(survey: &Survey, expected: Option<&Expected>) -> Option<Finding> {
    let (root, link) = (survey.image.root, Path::new(LINK));
    let series = expected.and_then(|expected| expected.version.clone()).map(|version| version.shortened(2));
    let fits = |runtime: &&Rc<Object>| {
        let version = stack::version_of(survey, Component::CUDA, runtime);
        version.zip(series.as_ref()).is_none_or(|(version, series)| agree(&version, series))
    };
    let runtimes = survey.image.objects.iter().filter(|object| object.name().starts_with("libcudart.so"));
    let mut runtimes = runtimes.filter(fits);
    if runtimes.clone().any(|runtime| survey.is_in_toolkit(runtime)) {
        return None;
    }
    let home = runtimes.find_map(|runtime| toolkit::series_around(&runtime.path))?;
    let home = toolkit::home(&home);
    let (problem, remedy) = match fs::symlink_metadata(under(root.0, link)) {
        Ok(found) if found.is_symlink() => (
            format!("leads to {}", root.resolve(link).unwrap_or_default().display()),
            format!("remove what has moved it, or run `update-alternatives --set cuda {home}` after that"),
        ),
        _ if expected.is_none() => return None,
        Ok(_) => (
            "is a folder of the base's, with a toolkit or with files that would take the place of CUDA's"
                .into(),
            "remove it from the base".into(),
        ),
        Err(_) => ("is missing".into(), "make it a link there in the base".into()),
    };
    Some(Check::Link.found(link, format!("{problem}, and the image's CUDA is in {home}"), remedy))
}

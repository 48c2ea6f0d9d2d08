//! UCX has its modules.

use gpufile_model::checks::Check;
use gpufile_model::component::Component;
use gpufile_model::version::Version;

use super::Modules;
use crate::verify::image::Object;
use crate::verify::survey::Survey;

pub fn modules(survey: &Survey, ucx: Component, has_cuda: bool) -> Modules {
    let mut modules = Modules::default();
    let Some(library) = survey.installed("libucs").into_iter().next() else { return modules };
    let libucp = survey.installed("libucp").into_iter().next();
    let version = libucp.and_then(|libucp| version(survey, &libucp));
    for module in ucx.definition().verify.modules.iter().filter(|module| has_cuda || !module.cuda) {
        let path = library.folder().join(format!("ucx/lib{}.so.0", module.name));
        let is_expected = version.as_ref().map_or(!module.optional, |version| *version >= module.since);
        match survey.image.object(&path) {
            Some(object) => modules.present.push(object),
            None if is_expected => {
                let problem = format!("is missing, so {}", module.without);
                let remedy = match module.cuda {
                    true => {
                        "name `cuda` in the recipe, install the UCX package that has it, or build UCX with CUDA"
                    }
                    false => "install the UCX package that has it, or build UCX with that transport",
                };
                modules
                    .findings
                    .push(Check::UcxModule.found(&path, problem, remedy).warning_if(module.optional));
            }
            None => {}
        }
    }
    modules
}

/// UCX's file names never change, so this looks for the text that `ucp_get_version_string` returns.
pub fn version(survey: &Survey, libucp: &Object) -> Option<Version> {
    let release = |text: &str| {
        let before = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let version = text[before.len()..].parse::<Version>().ok()?;
        let is_symbol_version = before.ends_with('_');
        (version.major() == 1 && version.parts().len() == 3 && !is_symbol_version)
            .then_some((before.len(), version))
    };
    // The linker may have folded it into the end of a longer text.
    survey.image.constants(&libucp.path, release).into_iter().min().map(|(_, version)| version)
}

//! UCX has its modules.

use gpufile_model::checks::Check;
use gpufile_model::checks::facts::FACTS;

use super::Modules;
use crate::verify::stack;
use crate::verify::survey::Survey;

pub fn modules(survey: &Survey, has_cuda: bool) -> Modules {
    let mut modules = Modules::default();
    let Some(library) = survey.installed("libucs").into_iter().next() else { return modules };
    let libucp = survey.installed("libucp").into_iter().next();
    let version = libucp.and_then(|libucp| stack::ucx(survey, &libucp));
    for module in FACTS.ucx_modules.iter().filter(|module| has_cuda || !module.cuda) {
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

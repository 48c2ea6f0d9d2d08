//! The variables and labels that state a version say what the files do.

use std::collections::BTreeMap;
use std::path::Path;

use gpufile_model::checks::{Check, Finding};
use gpufile_model::component::Component;
use gpufile_model::component::statement::Statement;
use gpufile_model::version::Version;

use crate::verify::survey::Survey;

pub fn check(
    survey: &Survey,
    statements: &[Statement],
    stack: &BTreeMap<Component, Option<Version>>,
) -> Vec<Finding> {
    let judge = |statement: &Statement| {
        let Statement { component, name, value, .. } = statement;
        statement.version()?;
        let Some(found) = stack.get(component) else {
            // pip's and conda's are off the loader's path, and some of NVIDIA's images name an NCCL that they lack.
            let library = format!("{}.so", component.definition().verify.library);
            let is_elsewhere = survey.image.libraries.keys().any(|name| name.starts_with(&library));
            let problem = format!("says {value}, and the image has no {library}");
            let finding =
                Check::Variable.found(Path::new(name), problem, format!("empty it, or install {component}"));
            return (!is_elsewhere).then(|| finding.warning_if(true));
        };
        let found = found.as_ref().filter(|found| !statement.fits(found))?;
        let problem = format!("says {value}, and the loader finds {component} {found}");
        let remedy = format!("set it to {found}, or put back the {component} that it names");
        Some(Check::Variable.found(Path::new(name), problem, remedy))
    };
    statements.iter().filter_map(judge).collect()
}

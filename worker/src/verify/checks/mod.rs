//! The checks, a file for each subject.

mod architecture;
mod component;
mod cuda_major;
mod driver;
mod flavor;
mod link;
mod linking;
mod packages;
mod statements;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gpufile_model::checks::{Check, Finding, Settings, Severity};
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::version::Version;

use self::component::Named;
use super::components::{self, Modules};
use super::survey::Survey;

pub fn all(
    survey: &Survey,
    settings: &Settings,
    stack: &BTreeMap<Component, Option<Version>>,
) -> Result<Vec<Finding>> {
    let (asked, found) = (&settings.asked, |component| stack.get(&component).and_then(Option::as_ref));
    let cuda = found(Component::CUDA);
    let named = asked.components.iter().map(|(&component, expected)| Named { survey, component, expected });
    let named: Vec<_> = named.collect();
    let Modules { present: modules, findings: of_modules } = components::modules(survey, cuda.is_some());
    let mut findings = [
        architecture::check(survey, &modules),
        link::check(survey, asked.components.get(&Component::CUDA)).into_iter().collect(),
        named.iter().filter_map(|named| named.check(found(named.component))).collect(),
        cuda.and_then(|cuda| flavor::check(survey, settings, cuda)).into_iter().collect(),
        packages::check(survey.image.root, &asked.packages)?,
        driver::check(survey),
        cuda.map(|cuda| cuda_major::check(survey, &modules, cuda)).unwrap_or_default(),
        of_modules,
        linking::check(survey, &modules),
        statements::check(survey, &settings.statements, stack),
    ]
    .concat();
    for finding in &mut findings {
        finding.is_asked = match finding.check {
            Check::Component | Check::Flavor | Check::Package => true,
            Check::Link => {
                asked.components.contains_key(&Component::CUDA) || asked.flavor == Some(Flavor::Devel)
            }
            Check::Variable => asked.statements.contains(&finding.file),
            _ => named.iter().any(|named| named.owns(Path::new(&finding.file))),
        };
        // It runs on the other runtime, but a recipe's libraries are for its CUDA.
        if finding.is_asked && finding.check == Check::CudaMajor {
            finding.severity = Severity::Error;
        }
    }
    Ok(findings)
}

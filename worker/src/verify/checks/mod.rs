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
mod ucx;
mod verbs;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use gpufile_model::checks::{Check, Finding, Settings, Severity};
use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;
use gpufile_model::version::Version;

use self::component::Named;
use super::image::Object;
use super::survey::Survey;

/// What a library opens by itself at run time, and passes over in silence if that fails.
#[derive(Default)]
struct Modules {
    present: Vec<Rc<Object>>,
    findings: Vec<Finding>,
}

pub fn all(
    survey: &Survey,
    settings: &Settings,
    stack: &BTreeMap<Component, Option<Version>>,
) -> Result<Vec<Finding>> {
    let (asked, found) = (&settings.asked, |component| stack.get(&component).and_then(Option::as_ref));
    let cuda = found(Component::Cuda);
    let named = asked.components.iter().map(|(&component, expected)| Named { survey, component, expected });
    let named: Vec<_> = named.collect();
    let (ucx, verbs) = (ucx::modules(survey, cuda.is_some()), verbs::providers(survey));
    let modules = [ucx.present, verbs.present].concat();
    let mut findings = [
        architecture::check(survey, &modules),
        link::check(survey, asked.components.get(&Component::Cuda)).into_iter().collect(),
        named.iter().filter_map(|named| named.check(found(named.component))).collect(),
        cuda.and_then(|cuda| flavor::check(survey, settings, cuda)).into_iter().collect(),
        packages::check(survey.image.root, &asked.packages)?,
        driver::check(survey),
        cuda.map(|cuda| cuda_major::check(survey, &modules, cuda)).unwrap_or_default(),
        ucx.findings,
        verbs.findings,
        linking::check(survey, &modules),
        statements::check(survey, &settings.statements, stack),
    ]
    .concat();
    for finding in &mut findings {
        finding.is_asked = match finding.check {
            Check::Component | Check::Flavor | Check::Package => true,
            Check::Link => {
                asked.components.contains_key(&Component::Cuda) || asked.flavor == Some(Flavor::Devel)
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

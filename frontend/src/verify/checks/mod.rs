//! The checks, a file for each subject.

mod architecture;
mod cuda_major;
mod driver;
mod hidden;
mod linking;
mod ucx;
mod verbs;

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Finding;
use super::image::Object;
use super::survey::Survey;
use crate::components::Component;
use crate::version::Version;

/// What a library opens by itself at run time, and passes over in silence if that fails.
#[derive(Default)]
struct Modules {
    present: Vec<Rc<Object>>,
    findings: Vec<Finding>,
}

pub fn all(survey: &Survey, cuda: Option<&Version>, installed: &BTreeSet<Component>) -> Vec<Finding> {
    let (ucx, verbs) = (ucx::modules(survey, cuda.is_some()), verbs::providers(survey));
    let modules = [ucx.present, verbs.present].concat();
    [
        architecture::check(survey, &modules),
        driver::check(survey),
        cuda.map(|cuda| cuda_major::check(survey, &modules, cuda)).unwrap_or_default(),
        hidden::check(survey, installed),
        ucx.findings,
        verbs.findings,
        linking::check(survey, &modules),
    ]
    .concat()
}

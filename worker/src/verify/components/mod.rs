//! What the checks need to know of a component beyond its definition: a module for each.

mod rdma_core;
mod ucx;

use std::rc::Rc;

use gpufile_model::checks::Finding;
use gpufile_model::component::Component;
use gpufile_model::version::Version;

use super::image::Object;
use super::survey::Survey;

pub struct Code {
    /// The component's version, from its main library.
    pub version: fn(&Survey, &Object) -> Option<Version>,
    /// The flag says whether the image has CUDA.
    modules: fn(&Survey, Component, bool) -> Modules,
}

/// What a library opens by itself at run time, and passes over in silence if that fails.
#[derive(Default)]
pub struct Modules {
    pub present: Vec<Rc<Object>>,
    pub findings: Vec<Finding>,
}

pub fn code_of(component: Component) -> Option<Code> {
    match component.name() {
        "rdma-core" => Some(Code { version: rdma_core::version, modules: rdma_core::providers }),
        "ucx" => Some(Code { version: ucx::version, modules: ucx::modules }),
        _ => None,
    }
}

pub fn modules(survey: &Survey, has_cuda: bool) -> Modules {
    let mut all = Modules::default();
    for component in Component::iter() {
        let Some(code) = code_of(component) else { continue };
        let Modules { present, findings } = (code.modules)(survey, component, has_cuda);
        all.present.extend(present);
        all.findings.extend(findings);
    }
    all
}

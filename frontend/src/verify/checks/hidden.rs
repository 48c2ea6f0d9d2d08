//! The rdma-core and UCX that a recipe installs are the ones that programs get.

use std::collections::BTreeSet;

use crate::components::Component;
use crate::verify::survey::Survey;
use crate::verify::{Check, Finding};

const LIBRARIES: [(Component, &str); 2] = [(Component::RdmaCore, "libibverbs"), (Component::Ucx, "libucp")];
/// Where packages have them, unlike what `make install` or an unpacked archive leaves.
const PACKAGED: [&str; 4] = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"];

pub fn check(survey: &Survey, installed: &BTreeSet<Component>) -> Vec<Finding> {
    let hides = |&(component, stem): &(Component, &str)| {
        let first = survey.installed(stem).into_iter().next().filter(|_| installed.contains(&component))?;
        let remedy = format!("take that copy off the loader's path, or `{component}` out of the recipe");
        let finding = Check::Library.found(&first.path, format!("hides the recipe's {component}"), remedy);
        (!PACKAGED.iter().any(|folder| first.path.starts_with(folder))).then_some(finding)
    };
    LIBRARIES.iter().filter_map(hides).collect()
}

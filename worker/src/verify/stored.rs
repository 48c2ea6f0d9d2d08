//! The report that an image got when it was built still describes it.

use std::collections::BTreeMap;
use std::path::Path;

use gpufile_model::checks::{Check, Finding, REPORT_FILE};
use gpufile_model::component::Component;
use gpufile_model::component::statement::agree;
use gpufile_model::version::Version;
use serde::Deserialize;

use super::image::Image;

const REMEDY: &str = "undo the change or, if it is meant, delete the file";

/// Another gpufile may have written it, so no more is read than this.
#[derive(Deserialize)]
struct Stored {
    stack: BTreeMap<String, Option<Version>>,
}

pub fn check(image: &Image, stack: &BTreeMap<Component, Option<Version>>) -> Vec<Finding> {
    let file = Path::new(REPORT_FILE);
    if image.root.find(file).is_none() {
        return Vec::new();
    }
    let Ok(stored) = serde_json::from_slice::<Stored>(&image.bytes(file)) else {
        return vec![Check::Report.found(file, "is not a report", "delete it").warning_if(true)];
    };
    let compare = |component: Component| {
        let (problem, is_mild) = match (stored.stack.get(&component.to_string()), stack.get(&component)) {
            (Some(Some(was)), Some(Some(is))) if !agree(was, is) => {
                // The distro's rdma-core and UCX move with an upgrade, as they should.
                (format!("says {component} {was}, and the loader finds {is}"), !component.is_from_nvidia())
            }
            (Some(_), None) => (format!("lists {component}, which the loader no longer finds"), false),
            // Any package may bring one.
            (None, Some(_)) => (format!("lacks {component}, which was added later"), true),
            _ => return None,
        };
        Some(Check::Report.found(file, problem, REMEDY).warning_if(is_mild))
    };
    Component::iter().filter_map(compare).collect()
}

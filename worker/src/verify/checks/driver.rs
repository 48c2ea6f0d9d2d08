//! Nothing in the image can be loaded in place of the host's driver.

use std::path::Path;

use gpufile_model::checks::facts::{FACTS, file_name};
use gpufile_model::checks::{Check, Finding};

use crate::verify::image::{Object, is_library_name, is_stub_folder};
use crate::verify::survey::{Place, Survey};

const FOR_LINKING: &str = "to link against stubs, name their folder in LIBRARY_PATH";

pub fn check(survey: &Survey) -> Vec<Finding> {
    let folders = survey.loader.folders.iter();
    let mut findings: Vec<_> =
        folders.flat_map(|(folder, setting)| on_path(survey, folder, setting)).collect();
    for object in survey.image.objects.iter().filter(|object| object.is_native) {
        let is_private = survey.place(&object.path) == Place::Private;
        if FACTS.driver.matches(&object.name()) && !is_compat(&object.path) {
            findings.push(driver_library(&object.path).warning_if(is_private));
        }
        findings.extend(own_path(survey, object).map(|finding| finding.warning_if(is_private)));
    }
    findings
}

fn on_path(survey: &Survey, folder: &Path, setting: &str) -> Vec<Finding> {
    if holds_stubs(survey, folder) {
        let problem = format!("holds stubs, and {setting} puts it on the run-time path");
        return vec![Check::Stub.found(folder, problem, format!("take it out; {FOR_LINKING}"))];
    }
    let judge = |entry: &Path| {
        let file =
            survey.image.root.resolve(entry).ok().filter(|_| survey.image.root.find(entry).is_some())?;
        if file.parent().is_some_and(is_stub_folder) {
            let problem = format!("is on the run-time path and leads to the stub {}", file.display());
            return Some(Check::Stub.found(entry, problem, format!("remove the link; {FOR_LINKING}")));
        }
        FACTS.driver.matches(&file_name(entry)).then_some(())?;
        if !is_compat(&file) {
            return Some(driver_library(&file));
        }
        let problem =
            format!("is a forward-compatibility driver, and {setting} puts it on the run-time path");
        let remedy =
            "unless all hosts have an older driver, take it out: the container runtime adds it where needed";
        Some(Check::Driver.found(file.parent()?, problem, remedy).warning_if(true))
    };
    let entries = survey.image.list(folder).into_iter().filter(|entry| is_library_name(&file_name(entry)));
    entries.filter_map(|entry| judge(&entry)).collect()
}

fn own_path(survey: &Survey, object: &Object) -> Option<Finding> {
    let stubs = survey.loader.own_folders(object).into_iter().find(|folder| holds_stubs(survey, folder))?;
    // Stubs lack the names that programs load, until someone adds links.
    let loads_one = object.binary.needed.iter().any(|name| survey.image.native(&stubs.join(name)).is_some());
    let problem = format!("has the stubs in {} on its own run-time path", stubs.display());
    let remedy = format!("link it without that -rpath; {FOR_LINKING}");
    Some(Check::Stub.found(&object.path, problem, remedy).warning_if(!loads_one))
}

fn holds_stubs(survey: &Survey, folder: &Path) -> bool {
    survey.image.root.resolve(folder).is_ok_and(|folder| is_stub_folder(&folder))
        && survey.image.list(folder).iter().any(|entry| is_library_name(&file_name(entry)))
}

fn is_compat(file: &Path) -> bool {
    file.iter().any(|part| part.to_string_lossy().contains("compat"))
}

fn driver_library(file: &Path) -> Finding {
    let problem = "is a library of NVIDIA's driver, which must be the host's own";
    Check::Driver.found(file, problem, "remove it, or the package that brought it")
}

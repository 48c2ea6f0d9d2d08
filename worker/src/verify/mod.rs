//! Checks an image by reading its files: natively, without running any of them, and without a GPU.
//! `docs/verify.md` says what counts as a fault.

mod checks;
mod components;
mod image;
mod job;
mod loader;
pub mod loader_cache;
mod stack;
mod stored;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::Result;
use gpufile_model::catalog::Driver;
use gpufile_model::checks::{Report, Settings};
use gpufile_model::component::Component;
use gpufile_model::nvidia::requirement::Admitted;
use gpufile_model::version::Version;

pub use self::job::run;
use crate::fs::Root;

/// What becomes of a report that is in the image already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum OldReport {
    Compared,
    Replaced,
}

fn inspect(root: Root, settings: &Settings, old_report: OldReport) -> Result<Report> {
    let image = image::Image::scan(root, settings.platform)?;
    let survey = survey::Survey::new(&image, settings);
    let stack = stack::find(&survey, &settings.statements);
    let cuda = stack.get(&Component::CUDA).and_then(Option::as_ref);
    let mut findings = checks::all(&survey, settings, &stack)?;
    if old_report == OldReport::Compared {
        findings.extend(stored::check(&image, &stack));
    }
    let (driver, older_drivers) =
        (oldest_driver(cuda, &settings.admitted), settings.admitted.exceptions.clone());
    let (platform, corrected) = (settings.platform, BTreeMap::new());
    let mut report = Report { platform, stack, driver, older_drivers, corrected, findings };
    report.tidy();
    Ok(report)
}

/// The later of what the container runtime demands and what the image's CUDA needs. None if either is unknown.
fn oldest_driver(cuda: Option<&Version>, admitted: &Admitted) -> Option<Driver> {
    let needed = match cuda {
        Some(cuda) => Some(Driver::oldest_for(cuda)?.clone()),
        None => None,
    };
    needed.max(admitted.oldest.clone()).filter(|_| !admitted.is_partly_unknown)
}

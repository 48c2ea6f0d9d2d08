//! The build step that checks an image. A fault is its result and not its failure.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use gpufile_model::checks::{Asked, Baseline, Check, Finding, REPORT_FILE, Report, Severity};
use gpufile_model::protocol::VerifyJob;

use super::{OldReport, inspect};
use crate::fs::{Root, set_time, under};

pub fn run(job: &VerifyJob, image: &Path, base: &Path, out: &Path) -> Result<()> {
    let old_report = if job.baseline.is_some() { OldReport::Replaced } else { OldReport::Compared };
    let mut report = inspect(Root(image), &job.settings, old_report)?;
    if let Some(baseline) = job.baseline.as_ref().filter(|_| !report.findings.is_empty()) {
        downgrade_inherited(
            baseline,
            &mut report,
            &inspect(Root(base), &baseline.base, old_report)?,
            &job.settings.asked,
        );
        correct_statements(&mut report, &job.settings.asked);
    }
    let file = under(out, Path::new(REPORT_FILE));
    let folder = file.parent().unwrap_or(out);
    fs::create_dir_all(folder)?;
    fs::write(&file, serde_json::to_string_pretty(&report)? + "\n")?;
    [&file, folder, out].into_iter().try_for_each(|path| set_time(path, 0))
}

fn downgrade_inherited(baseline: &Baseline, report: &mut Report, base: &Report, asked: &Asked) {
    let old: BTreeSet<_> = base.findings.iter().map(identity).collect();
    for finding in report.findings.iter_mut().filter(|finding| !finding.is_asked) {
        let component = finding.component();
        // A recipe's `env` can put stubs on the path of any image.
        let is_original = finding.check != Check::Stub && baseline.original.contains(&component);
        finding.inherited = is_original || old.contains(&identity(finding));
        // Another package may bring just the part of a component that it uses.
        let is_part = finding.check.owner().is_some()
            && component.is_none_or(|component| !asked.components.contains_key(&component));
        if finding.inherited || is_part {
            finding.severity = Severity::Warning;
        }
    }
    report.tidy();
}

/// A variable that the recipe does not set follows the files. One of the base's that was wrong before,
/// about a component that the recipe leaves alone, stays as it was.
fn correct_statements(report: &mut Report, asked: &Asked) {
    let Report { stack, corrected, findings, .. } = report;
    findings.retain(|finding| {
        let is_ours_to_set = finding.check == Check::Variable && !finding.is_asked;
        let Some(component) = finding.component().filter(|_| is_ours_to_set) else { return true };
        match (asked.components.get(&component), stack.get(&component).cloned().flatten()) {
            (None, Some(_)) if finding.inherited => return true,
            // It has the version of the package, which tells more than the file.
            (Some(expected), _) if expected.is_new => {}
            (_, found) => corrected.extend(found.map(|found| (finding.file.clone(), found))),
        }
        false
    });
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fault<'a> {
    Lacks(&'a str),
    Says(&'a str),
    Fails(Check),
}

/// A file that could not load a library before is no new fault because it now finds too old a one.
fn identity(finding: &Finding) -> (&str, Fault<'_>) {
    let fault = match (&finding.library, finding.check) {
        (Some(library), _) => Fault::Lacks(library),
        (None, Check::Variable) => Fault::Says(&finding.problem),
        (None, check) => Fault::Fails(check),
    };
    (&finding.file, fault)
}

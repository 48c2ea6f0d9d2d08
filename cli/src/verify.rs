//! `verify`, which checks any image through the user's builder.

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use gpufile_model::arch::Arch;
use gpufile_model::checks::{Finding, Report};
use gpufile_model::component::Component;
use gpufile_model::frontend_request::FrontendRequest;
use gpufile_model::nvidia::requirement::VARIABLE;
use gpufile_model::request_error::listed;
use gpufile_oci::ImageName;

use crate::buildx::{BuildInvocation, Buildx};
use crate::table::table;

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// Any image that the builder has or can pull
    image: ImageName,
    /// Which of the image's platforms [default: the builder's own, if the image has it]
    #[arg(long)]
    platform: Option<Arch>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    buildx: Buildx,
}

impl VerifyArgs {
    pub fn run(&self) -> Result<()> {
        let frontend_request = FrontendRequest::Verify { image: self.image.clone(), platform: self.platform };
        // buildx wants a build file, although this request has no use for one.
        let folder = tempfile::tempdir()?;
        let invocation =
            BuildInvocation { file: folder.path().join("Dockerfile"), ..BuildInvocation::default() };
        std::fs::write(&invocation.file, "FROM scratch\n")?;
        let report: Report = self.buildx.ask(&frontend_request, &invocation)?;
        let text = if self.json { serde_json::to_string_pretty(&report)? } else { describe(&report) };
        writeln!(stdout(), "{text}")?;
        ensure!(report.errors().is_empty(), "{} fails its checks", self.image);
        Ok(())
    }
}

fn describe(Report { platform, stack, driver, older_drivers, findings, .. }: &Report) -> String {
    let has = |component| stack.contains_key(&component);
    let held = |component| match stack.get(&component) {
        Some(Some(version)) => version.to_string(),
        Some(None) => "of unknown version".to_owned(),
        None => match stack.keys().find_map(|other| other.definition().verify.without.get(&component)) {
            Some(consequence) => format!("none, so {consequence}"),
            None => "none".to_owned(),
        },
    };
    let without_driver = if has(Component::CUDA) { "unknown for this CUDA" } else { "none needed" };
    let driver = driver.as_ref().map_or(without_driver.to_owned(), |driver| format!("{driver} or later"));

    let mut rows = vec![("platform".to_owned(), platform.to_string())];
    rows.extend(Component::iter().map(|component| (component.to_string(), held(component))));
    rows.push(("driver".to_owned(), driver));
    if !older_drivers.is_empty() {
        let branches = listed(older_drivers);
        rows.push((String::new(), format!("also {branches}, on the GPU brands that {VARIABLE} names")));
    }
    rows.extend(findings.is_empty().then(|| ("findings".to_owned(), "none".to_owned())));
    for Finding { severity, check, file, problem, remedy, .. } in findings {
        rows.push((severity.to_string(), format!("{check}: {file} {problem}")));
        rows.push((String::new(), remedy.clone()));
    }
    table(rows)
}

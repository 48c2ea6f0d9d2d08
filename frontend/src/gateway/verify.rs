//! Runs the checks, and turns their findings into a build's warnings and errors.

use futures_util::future::try_join_all;
use gpufile_llb::gateway::{BuildError, BuildResult, Gateway};
use gpufile_llb::llb::State;
use gpufile_model::arch::Arch;
use gpufile_model::checks::{Check, Finding, LIBRARY_PATH, REPORT_FILE, Report};
use gpufile_model::request_error::{Key, RequestError};
use gpufile_oci::{ImageConfig, ImageName};
use itertools::Itertools;
use strum::{EnumString, VariantNames};

use super::bases::LookupFailure;
use super::failure::BuildFailure;
use super::session::Session;
use super::{Result, bases, build_args};
use crate::plan::{self, SourceMap};

const SWITCH: &str = "GPUFILE_VERIFY";
const MAX_REPORT_BYTES: usize = 64 << 20;
/// For one platform.
const MAX_WARNINGS: usize = 3;
const MAX_ERRORS: usize = 20;

/// What a fault in a Dockerfile's final stage is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Strictness {
    Warn,
    Error,
}

/// `step` is the check that [`plan::image`] gave, if any, and `config` the configuration, which it may correct.
pub async fn selection(
    gateway: &Gateway,
    source_map: &SourceMap,
    step: Option<&State>,
    config: &mut ImageConfig,
) -> Result<(), BuildFailure> {
    let Some(step) = step else { return Ok(()) };
    let report = read(gateway, step).await?;
    if let Some(first) = report.errors().first() {
        let problem = RequestError::new(line_to_blame(first, source_map), describe(&report.errors()));
        return Err(BuildFailure::Unplannable(problem.on(report.platform)));
    }
    report.correct(config);
    for warning in warnings(&report) {
        gateway.warn(&warning, source_map.location(&Key::Base).as_ref()).await?;
    }
    Ok(())
}

/// Builds a Dockerfile and, if the user asks, checks what comes of it.
pub async fn final_stage(
    session: &Session<'_>,
    build: impl Future<Output = Result<BuildResult, BuildError>>,
) -> Result<BuildResult> {
    let Some(strictness) = build_args::read(session.options, SWITCH)? else { return build.await };
    let (result, gateway) = (build.await?, session.gateway);
    let planner = session.planner.for_stage(session.options.target.as_deref());
    let images = result.built_images(gateway).await?;
    let checking = images.iter().map(async |(filesystem, config)| {
        let platform = match Arch::try_from(&config.platform()) {
            Ok(platform) => platform,
            Err(reason) => {
                let message = format!("{SWITCH} cannot check the image: {reason}");
                return match strictness {
                    Strictness::Warn => gateway.warn(&message, None).await,
                    Strictness::Error => Err(BuildError::new(message)),
                };
            }
        };
        let report = read(gateway, &plan::check_image(&planner, filesystem, config, platform)).await?;
        if strictness == Strictness::Error && !report.errors().is_empty() {
            return Err(BuildError::new(format!("on {platform}, {}", describe(&report.errors()))));
        }
        for warning in warnings(&report) {
            gateway.warn(&warning, None).await?;
        }
        Ok(())
    });
    try_join_all(checking).await?;
    Ok(result)
}

/// Answers `gpufile verify`. With no platform given, the builder's own is preferred.
pub async fn image(session: &Session<'_>, name: &ImageName, platform: Option<Arch>) -> Result<Report> {
    let any = [Arch::native(), Arch::Amd64, Arch::Arm64, Arch::Ppc64le].into_iter().unique().collect();
    let mut absences = Vec::new();
    for platform in platform.map_or(any, |platform| vec![platform]) {
        match bases::look_up(session, name, &platform.platform()).await {
            Ok(found) => {
                let planner = &session.planner;
                let files = planner.image(&found.image, &platform.platform(), None);
                return read(session.gateway, &plan::check_image(planner, &files, &found.config, platform))
                    .await;
            }
            Err(LookupFailure::Absent(cause)) => absences.push(cause),
            Err(LookupFailure::Unknown(cause)) => return Err(BuildError::new(cause)),
        }
    }
    Err(BuildError::new(absences.swap_remove(0)))
}

/// The step's result is a layer of its own, so this fetches no other from a remote cache.
async fn read(gateway: &Gateway, step: &State) -> Result<Report> {
    let json = gateway.read_file(&gateway.solve(step).await?, REPORT_FILE, MAX_REPORT_BYTES).await?;
    serde_json::from_slice(&json).map_err(|error| BuildError::new(format!("cannot read a report: {error}")))
}

fn line_to_blame(finding: &Finding, source_map: &SourceMap) -> Key {
    let own = match finding.check {
        Check::Stub => vec![Key::Env(LIBRARY_PATH.into())],
        Check::Variable => vec![Key::Env(finding.file.clone())],
        Check::Package => vec![Key::Package(finding.file.clone())],
        Check::Flavor => vec![Key::Env("PATH".into()), Key::Flavor],
        _ => Vec::new(),
    };
    let mut suspects = own.into_iter().chain(finding.component().map(Key::from)).chain([Key::Packages]);
    suspects.find(|key| source_map.has(key)).unwrap_or(Key::Base)
}

fn describe(errors: &[&Finding]) -> String {
    let mut lines = errors.iter().take(MAX_ERRORS).map(ToString::to_string).collect_vec();
    if errors.len() > MAX_ERRORS {
        lines.push(format!("and {} more", errors.len() - MAX_ERRORS));
    }
    format!("the image fails its checks:\n  {}", lines.join("\n  "))
}

fn warnings(report: &Report) -> Vec<String> {
    let Report { platform, findings, .. } = report;
    let shown = findings.iter().take(MAX_WARNINGS).map(|finding| {
        format!("on {platform}, {}{finding}", if finding.inherited { "already in the base: " } else { "" })
    });
    let mut warnings = shown.collect_vec();
    if findings.len() > MAX_WARNINGS {
        let more = findings.len() - MAX_WARNINGS;
        warnings.push(format!("on {platform}, the checks found {more} more; `gpufile verify` lists them"));
    }
    warnings
}

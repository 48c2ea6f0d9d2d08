//! Answers `--sbom` for a recipe. The daemon runs no scanner for a result that has an SBOM.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use gpufile_llb::docker::Options;
use gpufile_llb::gateway::BuildResult;
use gpufile_model::protocol::{SbomJob, paths};
use gpufile_model::timestamp::Timestamp;
use gpufile_oci::{ImageConfig, Platform};

use super::Result;
use super::session::Session;
use super::target::Built;
use crate::plan;

pub async fn attach(
    mut result: BuildResult,
    session: &Session<'_>,
    built: &BTreeMap<Platform, Built>,
) -> Result<BuildResult> {
    let Session { gateway, options, .. } = session;
    if !is_ours_to_write(options) {
        return Ok(result);
    }
    let planner = session.planner.for_stage(options.target.as_deref());
    let write = async |Built { resolved, filesystem, config, .. }: &Built| {
        let job = SbomJob { resolved: resolved.clone(), created: created(options, config) };
        gateway.solve(&plan::sbom(&planner, job, filesystem)).await
    };
    for (platform, folder) in built.keys().zip(try_join_all(built.values().map(write)).await?) {
        result.attach_sbom(platform, folder, paths::SBOM_FILE);
    }
    Ok(result)
}

/// Whether an SBOM is asked for, and no scanner is named to make it.
fn is_ours_to_write(options: &Options) -> bool {
    let requests = ["attest:", "build-arg:BUILDKIT_ATTEST_"].map(|prefix| options.with_prefix(prefix));
    let mut requests =
        requests.iter().flatten().filter(|(kind, _)| kind.eq_ignore_ascii_case("sbom")).peekable();
    let is_generator = |setting: &str| setting.trim_start_matches('"').starts_with("generator=");
    requests.peek().is_some() && !requests.any(|(_, settings)| settings.split(',').any(is_generator))
}

/// The image's own date, if that is fixed, so that the document too is the same on every run.
fn created(options: &Options, config: &ImageConfig) -> Option<Timestamp> {
    let asked_for = options.source_date_epoch().map(|seconds| Timestamp::from_unix(seconds.into()));
    asked_for.or_else(|| Some(config.created()?.parse().unwrap_or(Timestamp::EPOCH)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_scanner_is_left_to_the_daemon() {
        for (key, value, is_ours) in [
            ("attest:sbom", "", true),
            ("attest:sbom", "type=sbom,disabled=false", true),
            ("build-arg:BUILDKIT_ATTEST_SBOM", "true", true),
            ("attest:sbom", "type=sbom,generator=mine", false),
            ("attest:provenance", "mode=max", false),
        ] {
            let options = Options::parse([(key.into(), value.into())].into()).unwrap();
            assert_eq!(is_ours_to_write(&options), is_ours, "{key}={value}");
        }
    }
}

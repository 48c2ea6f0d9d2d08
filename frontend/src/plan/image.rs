//! The order of an image's layers.

use gpufile_llb::llb::State;
use gpufile_model::holds;
use gpufile_model::package::{FileContents, ImageFile, PackageFile};
use gpufile_model::request::Request;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::Resolved;
use gpufile_oci::ImageConfig;
use itertools::Itertools;

use super::install::{Transaction, install, register};
use super::planner::{Planner, Task};
use super::{compile, config, cuda, depth, nvidia, repair, verify};

/// Repairing, installing twice, registering and checking add one each.
const MAX_STEP_LAYERS: usize = 5;

pub struct Plan {
    pub filesystem: State,
    pub config: ImageConfig,
    /// The report of the checks, which is also the top layer. Whoever builds the plan must read it.
    pub report: Option<State>,
}

pub fn image(
    planner: &Planner,
    request: &Request,
    resolved: &Resolved,
    base_config: &ImageConfig,
) -> Result<Plan, RequestError> {
    let Resolved { base, selection, distro, toolchain, .. } = resolved;
    let mut config = config::configure(request, resolved, base_config)?;
    let mut history = Vec::new();
    let names = |packages: &[PackageFile]| packages.iter().map(|package| &package.name).join(" ");

    let pulled = planner.base(base, selection.platform).with_layers(base_config.layers());
    let mut filesystem = repair::with_repairs(planner, &pulled, base, selection);
    if !selection.source_overrides.is_empty() {
        history.push("use the distro's archived repositories".to_owned());
    }

    if !distro.dependencies.is_empty() || !selection.remove.is_empty() {
        let transaction = Transaction {
            what: "the distro's packages",
            key: Key::Base,
            install: &distro.dependencies,
            remove: &selection.remove,
            cuda: None,
        };
        filesystem = install(planner, selection, &filesystem, transaction);
        history.push(format!("install {}", names(&distro.dependencies)));
    }

    let mut layers = nvidia::binary_layers(planner, request, selection);
    layers.extend(nvidia::archive_layers(planner, selection, &layers));
    if let Some(toolchain) = toolchain {
        layers.extend(compile::compile_all(planner, selection, &distro.sysroot, toolchain));
    }
    let holds = holds::of_selection(selection, cuda::declared(&config).as_ref());
    let is_written = |file: &ImageFile| !matches!(file.contents, FileContents::Appended(_));
    let needs_setup = !selection.setup.links.is_empty() || selection.setup.files.iter().any(is_written);
    if !layers.is_empty() || needs_setup || !holds.is_empty() {
        let joining =
            Task::new(selection.platform, "join layers, because the base has many", Some(Key::Base));
        let parts = depth::fitted(planner, &layers, base_config.layers() + MAX_STEP_LAYERS, &joining);
        filesystem = register(planner, resolved, &filesystem, &layers, &parts, holds);
        history.extend(parts.into_iter().flat_map(|part| part.descriptions));
        history.push("register packages".to_owned());
    }

    if !distro.user_packages.is_empty() {
        let transaction = Transaction {
            what: "the recipe's packages",
            key: Key::Packages,
            install: &distro.user_packages,
            remove: &[],
            cuda: cuda::present(resolved, base_config),
        };
        filesystem = install(planner, selection, &filesystem, transaction);
        history.push(format!("install {}", names(&distro.user_packages)));
    }

    // An exported cache holds only what the image is made of, so the report joins it.
    let report = verify::check_recipe_image(planner, request, resolved, &filesystem, &config, base_config);
    if let Some(report) = &report {
        filesystem = planner.merge_layers(&filesystem, [report.clone()], &verify::task(selection.platform));
        history.push("check the image".to_owned());
    }

    depth::check_depth(planner.daemon(), base_config.layers(), history.len())
        .map_err(|problem| problem.on(selection.platform))?;
    for layer in history {
        config.describe_layer(&format!("gpufile: {layer}"));
    }
    Ok(Plan { filesystem, config, report })
}

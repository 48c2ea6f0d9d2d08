//! The layers of what comes compiled: NVIDIA's packages and archives, and projects' own releases.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::component::Component;
use gpufile_model::protocol::{ConvertedFromRpm, ExtractJob, Job, Purpose, paths};
use gpufile_model::request::Request;
use gpufile_model::request_error::Key;
use gpufile_model::resolution::{Archive, Selection};
use itertools::Itertools;

use super::layers::{Layer, Unpacking, placed, with_manifests};
use super::online::online_job;
use super::package::repackage;
use super::planner::{Planner, Task};

/// Components share no layer, so that changing one leaves the others' digests alone.
pub fn binary_layers(planner: &Planner, request: &Request, selection: &Selection) -> Vec<Layer> {
    let Selection { platform, family, layout, nvidia, .. } = selection;
    let drops_static = request
        .requirements
        .components
        .get(&Component::CUDA)
        .is_some_and(|cuda| cuda.keep_static == Some(false));
    let purpose = if drops_static { Purpose::LayerWithoutStatic } else { Purpose::Layer };
    let converted_from_rpm = nvidia
        .iter()
        .filter_map(|package| package.converted_from_rpm.clone())
        .map(|record| ConvertedFromRpm { record, platform: *platform });
    let unpacking = Unpacking {
        scope: platform,
        family: *family,
        layout,
        purpose,
        converted_from_rpm: converted_from_rpm.collect(),
    };
    let mut layers = Vec::new();
    for component in nvidia.iter().map(|package| package.component).unique() {
        let packages =
            nvidia.iter().filter(|package| package.component == component).map(|package| &package.file);
        let what = match component {
            Some(component) if let Some(version) = selection.versions.get(&component) => {
                format!("{component} {version}")
            }
            Some(component) => component.to_string(),
            None => "NVIDIA's".to_owned(),
        };
        let key = component.map_or(Key::Packages, Key::from);
        layers.extend(unpacking.layers(planner, &packages.collect_vec(), &what, Some(&key)));
    }
    layers.extend(selection.prebuilt.iter().map(|prebuilt| repackage(planner, selection, prebuilt)));
    layers
}

/// An archive is unpacked through the links of the packages, so it waits for their manifests.
pub fn archive_layers(planner: &Planner, selection: &Selection, packages: &[Layer]) -> Vec<Layer> {
    let layer = |archive: &Archive| {
        let task = Task::new(selection.platform, format_args!("unpack {}", archive.name()), Some(Key::Base));
        let job = ExtractJob {
            archive: archive.clone(),
            layout: selection.layout.clone(),
            links: selection.setup.links.clone(),
            packages: placed(selection.nvidia.iter().map(|package| package.file.name.as_str()), packages),
        };
        let command = online_job(planner, &Job::Extract(job), &task)
            .mount(paths::MANIFESTS, Mount::output(&State::scratch()));
        let outputs = with_manifests(command, packages).run(&State::scratch(), planner.step(&task));
        Layer::new(archive.name().to_owned(), vec![archive.name().to_owned()], &outputs)
    };
    selection.archives.iter().map(layer).collect()
}

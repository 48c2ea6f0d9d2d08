//! The layers of what comes compiled: NVIDIA's packages and archives, and projects' own releases.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::component::Component;
use gpufile_model::problem::Key;
use gpufile_model::protocol::{Borrowed, ExtractJob, Job, Purpose, paths};
use gpufile_model::request::Request;
use gpufile_model::resolution::{Archive, Stack};
use itertools::Itertools;

use super::layers::{Layer, Unpacking, placed, with_receipts};
use super::online::online_job;
use super::package::repackage;
use super::planner::{Planner, Task};

/// Components share no layer, so that changing one leaves the others' digests alone.
pub fn binary_layers(planner: &Planner, request: &Request, stack: &Stack) -> Vec<Layer> {
    let Stack { platform, family, layout, vendor, .. } = stack;
    let drops_static =
        request.contents.components.get(&Component::CUDA).is_some_and(|cuda| cuda.keep_static == Some(false));
    let purpose = if drops_static { Purpose::LayerWithoutStatic } else { Purpose::Layer };
    let borrowed = vendor
        .iter()
        .filter_map(|package| package.borrowed.clone())
        .map(|record| Borrowed { record, platform: *platform });
    let unpacking =
        Unpacking { scope: platform, family: *family, layout, purpose, borrowed: borrowed.collect() };
    let mut layers = Vec::new();
    for component in vendor.iter().map(|package| package.component).unique() {
        let packages =
            vendor.iter().filter(|package| package.component == component).map(|package| &package.file);
        let what = match component {
            Some(component) if let Some(version) = stack.versions.get(&component) => {
                format!("{component} {version}")
            }
            Some(component) => component.to_string(),
            None => "NVIDIA's".to_owned(),
        };
        let key = component.map_or(Key::Packages, Key::from);
        layers.extend(unpacking.layers(planner, &packages.collect_vec(), &what, Some(&key)));
    }
    layers.extend(stack.prebuilt.iter().map(|prebuilt| repackage(planner, stack, prebuilt)));
    layers
}

/// An archive is unpacked through the links of the packages, so it waits for their receipts.
pub fn archive_layers(planner: &Planner, stack: &Stack, packages: &[Layer]) -> Vec<Layer> {
    let layer = |archive: &Archive| {
        let task = Task::new(stack.platform, format_args!("unpack {}", archive.name()), Some(Key::Base));
        let job = ExtractJob {
            archive: archive.clone(),
            layout: stack.layout.clone(),
            links: stack.setup.links.clone(),
            packages: placed(stack.vendor.iter().map(|package| package.file.name.as_str()), packages),
        };
        let command = online_job(planner, &Job::Extract(job), &task)
            .mount(paths::RECEIPTS, Mount::output(&State::scratch()));
        let outputs = with_receipts(command, packages).run(&State::scratch(), planner.step(&task));
        Layer::new(archive.name().to_owned(), vec![archive.name().to_owned()], &outputs)
    };
    stack.archives.iter().map(layer).collect()
}

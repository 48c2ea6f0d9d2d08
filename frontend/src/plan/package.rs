//! The layers of the packages that we make.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::component::Component;
use gpufile_model::package::PackageMetadata;
use gpufile_model::protocol::{Job, PackageJob, paths};
use gpufile_model::request::Origin;
use gpufile_model::resolution::{Build, Prebuilt, Selection};

use super::layers::Layer;
use super::online::fetch;
use super::planner::{Planner, Task};

pub fn package_build(planner: &Planner, selection: &Selection, build: &Build, installed: &State) -> Layer {
    let Build { component, version, .. } = build;
    let action = format_args!("package {component} {version}");
    let task = Task::new(selection.platform, action, Some((*component).into()));
    package(planner, selection, *component, build.records(selection.family), Origin::Source, installed, &task)
}

pub fn repackage(planner: &Planner, selection: &Selection, prebuilt: &Prebuilt) -> Layer {
    let Prebuilt { component, version, asset, packages } = prebuilt;
    let action = format_args!("unpack the release packages of {component} {version}");
    let task = Task::new(selection.platform, action, Some((*component).into())).in_parts();
    let folder = fetch(planner, [(paths::ASSET.to_owned(), asset.clone())].into(), &task);
    package(planner, selection, *component, packages.clone(), Origin::Release, &folder, &task)
}

fn package(
    planner: &Planner,
    selection: &Selection,
    component: Component,
    packages: Vec<PackageMetadata>,
    origin: Origin,
    input: &State,
    task: &Task,
) -> Layer {
    let Selection { platform, family, .. } = *selection;
    let description = format!("{component} {}", selection.versions[&component]);
    let names = packages.iter().map(|record| record.name.clone()).collect();
    let job = PackageJob { platform, family, layout: selection.layout.clone(), component, packages, origin };
    let outputs = planner
        .job(&Job::Package(job), task)
        .mount(paths::INPUT, Mount::read_only(input))
        .mount(paths::MANIFESTS, Mount::output(&State::scratch()))
        .run(&State::scratch(), planner.step(task));
    Layer::new(description, names, &outputs)
}

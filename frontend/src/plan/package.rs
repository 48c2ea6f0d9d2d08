//! The layers of the packages that we make.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::component::Component;
use gpufile_model::package::Record;
use gpufile_model::protocol::{Job, PackageJob, paths};
use gpufile_model::request::Origin;
use gpufile_model::resolution::{Build, Prebuilt, Stack};

use super::layers::Layer;
use super::online::fetch;
use super::planner::{Planner, Task};

pub fn package_build(planner: &Planner, stack: &Stack, build: &Build, installed: &State) -> Layer {
    let Build { component, version, .. } = build;
    let action = format_args!("package {component} {version}");
    let task = Task::new(stack.platform, action, Some((*component).into()));
    package(planner, stack, *component, build.records(stack.family), Origin::Source, installed, &task)
}

pub fn repackage(planner: &Planner, stack: &Stack, prebuilt: &Prebuilt) -> Layer {
    let Prebuilt { component, version, asset, packages } = prebuilt;
    let action = format_args!("unpack the release packages of {component} {version}");
    let task = Task::new(stack.platform, action, Some((*component).into())).in_parts();
    let folder = fetch(planner, [(paths::ASSET.to_owned(), asset.clone())].into(), &task);
    package(planner, stack, *component, packages.clone(), Origin::Release, &folder, &task)
}

fn package(
    planner: &Planner,
    stack: &Stack,
    component: Component,
    packages: Vec<Record>,
    origin: Origin,
    input: &State,
    task: &Task,
) -> Layer {
    let Stack { platform, family, .. } = *stack;
    let description = format!("{component} {}", stack.versions[&component]);
    let names = packages.iter().map(|record| record.name.clone()).collect();
    let job = PackageJob { platform, family, layout: stack.layout.clone(), component, packages, origin };
    let outputs = planner
        .job(&Job::Package(job), task)
        .mount(paths::INPUT, Mount::read_only(input))
        .mount(paths::RECEIPTS, Mount::output(&State::scratch()))
        .run(&State::scratch(), planner.step(task));
    Layer::new(description, names, &outputs)
}

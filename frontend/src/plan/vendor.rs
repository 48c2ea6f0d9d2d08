//! The layers of what vendors have compiled: NVIDIA's packages and archives, and UCX's releases.

use gpufile_llb::llb::{Mount, State};
use gpufile_model::component::Component;
use gpufile_model::problem::Key;
use gpufile_model::protocol::{Borrowed, ExtractJob, Job, Purpose, paths};
use gpufile_model::request::Request;
use gpufile_model::resolution::{Archive, Stack};
use itertools::Itertools;

use super::builder::{Builder, Task};
use super::layers::{Layer, Unpacking, placed, with_receipts};

impl Builder<'_> {
    /// Components share no layer, so that changing one leaves the others' digests alone.
    pub fn vendor_layers(&self, request: &Request, stack: &Stack) -> Vec<Layer> {
        let Stack { platform, family, layout, vendor, .. } = stack;
        let drops_static = request
            .contents
            .components
            .get(&Component::CUDA)
            .is_some_and(|cuda| cuda.keep_static == Some(false));
        let purpose = if drops_static { Purpose::LayerWithoutStatic } else { Purpose::Layer };
        let borrowed = vendor
            .iter()
            .filter_map(|package| package.borrowed.clone())
            .map(|record| Borrowed { record, platform: *platform });
        let unpacking = Unpacking {
            builder: self,
            scope: platform,
            family: *family,
            layout,
            purpose,
            borrowed: borrowed.collect(),
        };
        let of_component = |component: Option<Component>| {
            let packages =
                vendor.iter().filter(|package| package.component == component).map(|package| &package.file);
            let what = match component.map(|component| (component, stack.versions.get(&component))) {
                Some((component, Some(version))) => format!("{component} {version}"),
                Some((component, None)) => component.to_string(),
                None => "NVIDIA's".to_owned(),
            };
            unpacking.layers(
                &packages.collect_vec(),
                &what,
                Some(&component.map_or(Key::Packages, Into::into)),
            )
        };
        let packages = vendor.iter().map(|package| package.component).unique().flat_map(of_component);
        packages.chain(stack.prebuilt.iter().map(|prebuilt| self.repackage(stack, prebuilt))).collect()
    }

    /// An archive is unpacked through the links of the packages, so it waits for their receipts.
    pub(super) fn archive_layers(&self, stack: &Stack, vendor: &[Layer]) -> Vec<Layer> {
        let layer = |archive: &Archive| {
            let task = Task::new(stack.platform, format_args!("unpack {}", archive.name()), Some(Key::Base));
            let job = ExtractJob {
                archive: archive.clone(),
                layout: stack.layout.clone(),
                links: stack.setup.links.clone(),
                packages: placed(stack.vendor.iter().map(|package| package.file.name.as_str()), vendor),
            };
            let command = self
                .online_job(&Job::Extract(job), &task)
                .mount(paths::RECEIPTS, Mount::output(&State::scratch()));
            let outputs = with_receipts(command, vendor).run(&State::scratch(), self.step(&task));
            Layer::new(archive.name().to_owned(), vec![archive.name().to_owned()], &outputs)
        };
        stack.archives.iter().map(layer).collect()
    }
}

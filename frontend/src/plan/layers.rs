//! Splits packages over layers, and unpacks each on its own.

use std::cmp::Reverse;
use std::fmt::Display;

use gpufile_llb::llb::{Exec, ExecOutputs, Mount, State};
use gpufile_model::layout::Layout;
use gpufile_model::package::{Family, PackageFile};
use gpufile_model::protocol::{ConvertedFromRpm, Job, Purpose, UnpackJob, paths};
use gpufile_model::request_error::Key;
use itertools::Itertools;

use super::online::online_job;
use super::planner::{Planner, Task};

/// A package of this many compressed bytes is worth a step and a layer of its own: it is then
/// unpacked and exported beside the others, and shared with every image that has it.
const LARGE_BYTES: u64 = 8 << 20;
/// A package of this many is spread over two layers, because BuildKit compresses a layer on one core. More
/// would not help: in cuBLAS and cuDNN, one file is over half.
const HUGE_BYTES: u64 = 256 << 20;
/// For one component. Overlay filesystems stop at about 125 layers, and users add their own.
const MAX_LARGE_LAYERS: usize = 16;

pub struct Layer {
    /// One for each of the image's layers that `files` is.
    pub descriptions: Vec<String>,
    pub packages: Vec<String>,
    pub files: State,
    pub manifests: State,
}

impl Layer {
    pub fn new(description: String, packages: Vec<String>, outputs: &ExecOutputs) -> Self {
        let (files, manifests) = (outputs.at(paths::OUT), outputs.at(paths::MANIFESTS));
        Self { descriptions: vec![description], packages, files, manifests }
    }
}

/// Each name with the number of the layer that holds it.
pub fn placed<'a>(names: impl Iterator<Item = &'a str>, layers: &[Layer]) -> Vec<(String, usize)> {
    let layer_of =
        |name: &str| layers.iter().position(|layer| layer.packages.iter().any(|held| held == name));
    names.filter_map(|name| Some((name.to_owned(), layer_of(name)?))).collect()
}

pub fn with_manifests(command: Exec, layers: &[Layer]) -> Exec {
    let numbered = layers.iter().enumerate();
    numbered.fold(command, |command, (number, layer)| {
        command.mount(paths::manifests(number), Mount::read_only(&layer.manifests))
    })
}

/// How a set of packages is unpacked.
pub struct Unpacking<'a> {
    pub scope: &'a dyn Display,
    pub family: Family,
    pub layout: &'a Layout,
    pub purpose: Purpose,
    pub converted_from_rpm: Vec<ConvertedFromRpm>,
}

impl Unpacking<'_> {
    /// `what` names the group of small packages.
    pub fn layers(
        &self,
        planner: &Planner,
        packages: &[&PackageFile],
        what: &str,
        key: Option<&Key>,
    ) -> Vec<Layer> {
        split(packages).into_iter().map(|group| self.layer(planner, &group, what, key)).collect()
    }

    /// The files alone, of packages that are never registered.
    pub fn trees(&self, planner: &Planner, packages: &[PackageFile], what: &str) -> Vec<State> {
        let layers = self.layers(planner, &packages.iter().collect_vec(), what, None);
        layers.into_iter().map(|layer| layer.files).collect()
    }

    fn layer(&self, planner: &Planner, packages: &[&PackageFile], what: &str, key: Option<&Key>) -> Layer {
        let description = match packages {
            [only] => format!("{} {}", only.name, only.version),
            several => format!("{} packages of {what}", several.len()),
        };
        let task = Task::new(self.scope, format_args!("unpack {description}"), key.cloned());
        let is_here = |converted_from_rpm: &&ConvertedFromRpm| {
            packages.iter().any(|package| package.name == converted_from_rpm.record.name)
        };
        let is_huge = matches!(packages, [only] if only.download.size >= Some(HUGE_BYTES));
        let spreads = is_huge && planner.daemon().can_merge && self.purpose != Purpose::Sysroot;
        let job = Job::Unpack(UnpackJob {
            family: self.family,
            layout: self.layout.clone(),
            purpose: self.purpose,
            packages: packages.iter().copied().cloned().collect(),
            converted_from_rpm: self.converted_from_rpm.iter().filter(is_here).cloned().collect(),
            spreads,
        });
        let mut command =
            online_job(planner, &job, &task).mount(paths::MANIFESTS, Mount::output(&State::scratch()));
        if spreads {
            command = command.mount(paths::LARGEST_FILE, Mount::output(&State::scratch()));
        }
        let outputs = command.run(&State::scratch(), planner.step(&task));
        let names = packages.iter().map(|package| package.name.clone()).collect();
        let mut layer = Layer::new(description.clone(), names, &outputs);
        if spreads {
            let joining = Task::new(self.scope, format_args!("stack the layers of {description}"), None);
            layer.files = planner.merge_layers(&layer.files, [outputs.at(paths::LARGEST_FILE)], &joining);
            layer.descriptions.push(format!("the largest file of {description}"));
        }
        layer
    }
}

fn split<'a>(packages: &[&'a PackageFile]) -> Vec<Vec<&'a PackageFile>> {
    let size = |package: &PackageFile| package.download.size.unwrap_or(LARGE_BYTES);
    let large = packages.iter().copied().filter(|package| size(package) >= LARGE_BYTES);
    let large = large.sorted_by_key(|package| Reverse(size(package))).take(MAX_LARGE_LAYERS).collect_vec();
    let small = packages.iter().copied().filter(|package| !large.contains(package)).collect_vec();
    large.into_iter().map(|package| vec![package]).chain([small]).filter(|group| !group.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use gpufile_model::download::Download;
    use gpufile_oci::Digest;

    use super::*;

    #[test]
    fn large_packages_stand_alone_up_to_the_budget() {
        let package = |mebibytes: u64| {
            let download = Download::new("", Digest::of(""), Some(mebibytes << 20));
            PackageFile { name: mebibytes.to_string(), version: "1".into(), download, signed_by: None }
        };
        let packages = (1..=30).map(package).collect_vec();
        let groups = split(&packages.iter().collect_vec());
        assert_eq!(groups.iter().map(Vec::len).collect_vec(), [vec![1; 16], vec![14]].concat());
        assert_eq!(groups[0][0].name, "30");
        assert!(split(&[]).is_empty());
    }
}

//! Keeps `/usr/local/cuda` at the image's CUDA, whatever the base has there and whichever packages join it.

use std::collections::BTreeSet;
use std::path::Path;

use gpufile_model::package::ImageFile;
use gpufile_model::shell::Script;
use gpufile_model::toolkit;
use gpufile_model::toolkit::{COMPILER, LINK};
use gpufile_model::version::Version;

use crate::cuda_home;
use crate::fs::{Root, under};
use crate::package::Manifest;

pub struct Links<'a> {
    below: Root<'a>,
    /// None for an image without a toolkit.
    home: Option<String>,
    /// The series that have libraries behind a link of the base's, or in a new package.
    series: BTreeSet<Version>,
}

impl<'a> Links<'a> {
    /// Without a `cuda` of the stack's, the base's toolkit stays in place.
    pub fn new(below: Root<'a>, cuda: Option<&Version>) -> Self {
        let of_base = || Some(cuda_home::linked_home(below)?.to_str()?.to_owned());
        let home = cuda.map(toolkit::home).or_else(of_base);
        let links = home.as_deref().map(toolkit::links_to).unwrap_or_default();
        let series = links.iter().filter_map(|link| toolkit::series_at(&below.resolve(link).ok()?)).collect();
        Self { below, home, series }
    }

    pub fn add(&mut self, manifest: &Manifest) {
        let homes = manifest.listing.iter().filter_map(|entry| entry.path.strip_suffix("/lib64"));
        self.series.extend(homes.filter_map(|home| toolkit::series_at(Path::new(home))));
    }

    /// No package's script puts a link in place of a folder. One that holds a toolkit cannot be mixed with ours.
    pub fn make_way(&self) -> Script {
        let is_folder = under(self.below.0, Path::new(LINK)).symlink_metadata().is_ok_and(|it| it.is_dir());
        let is_toolkit = cuda_home::linked_home(self.below).is_some() || self.below.find(COMPILER).is_some();
        match &self.home {
            Some(home) if is_folder && !is_toolkit => toolkit::merge_into(home),
            _ => Script::new(),
        }
    }

    pub fn take_back(&self) -> Script {
        let Some(home) = &self.home else { return Script::new() };
        let mut script = toolkit::lead(home);
        script.run_then(["test", "-e", LINK], "||").run_then(["test", "!", "-d", home], "||");
        script.run(["ln", "-s", "--", home, LINK]);
        script
    }

    /// The loader finds another series only through the links, so it is told of each, after the image's own.
    pub fn loader_settings(&self) -> Vec<ImageFile> {
        let Some(own) = self.home.as_deref().map(Path::new).and_then(toolkit::series_at) else {
            return Vec::new();
        };
        let file = |other: &Version| {
            let folders = format!("{}/lib64\n{}/lib64\n", toolkit::home(&own), toolkit::home(other));
            ImageFile::text(format!("/etc/ld.so.conf.d/000_cuda-{other}.conf"), folders)
        };
        self.series.iter().filter(|series| **series != own).map(file).collect()
    }
}

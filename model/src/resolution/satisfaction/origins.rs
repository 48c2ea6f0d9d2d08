//! Whether the files were made for the base's distro.

use itertools::{Itertools, chain};

use super::Resolution;
use crate::catalog::CATALOG;
use crate::nvidia::repository::{cuda_repository, machine_learning_repository};
use crate::package::{Family, FileContents, PackageFile};
use crate::request_error::{Key, RequestError};

impl Resolution<'_> {
    pub(super) fn check_origins(&self) -> Result<(), RequestError> {
        let Self { selection, distro, .. } = self;
        let refuse = |file: &PackageFile, base: &dyn std::fmt::Display| {
            let message =
                format!("{} is not made for a base of {base}: it is {}", file.name, file.download.url);
            Err(RequestError::new(Key::Base, message))
        };
        let other_ending = if selection.family == Family::Deb { ".rpm" } else { ".deb" };
        let own = selection
            .nvidia
            .iter()
            .filter(|package| package.converted_from_rpm.is_none())
            .map(|package| &package.file);
        let mut files = chain!(own, &distro.dependencies, &distro.user_packages, &distro.sysroot);
        if let Some(file) = files.find(|file| file.download.url.ends_with(other_ending)) {
            return refuse(file, &format_args!("{}s", selection.family));
        }

        let Some(folder) = self.distro_folder() else { return Ok(()) };
        let suitable = self.suitable_addresses(folder);
        let nvidia =
            [&CATALOG.nvidia.url, &CATALOG.nvidia.machine_learning.url].map(|url| before_distro(url));
        let is_misplaced = |file: &&PackageFile| {
            let is_in = |folder: &str| file.download.url.starts_with(folder);
            nvidia.into_iter().any(is_in) && !suitable.iter().any(|address| is_in(address))
        };
        let headers = selection.builds.iter().flat_map(|build| &build.cuda).flat_map(|cuda| &cuda.files);
        let mut files = selection.nvidia.iter().map(|package| &package.file).chain(headers);
        files.find(is_misplaced).map_or(Ok(()), |file| refuse(file, &folder))
    }

    /// A lock that records nothing of its base still has the file that names NVIDIA's repository in the image.
    pub(super) fn distro_folder(&self) -> Option<&str> {
        let selection = self.selection;
        if selection.base.is_some() || self.rebuild.is_some() {
            return selection.base.as_ref()?.distro.as_deref();
        }
        let file = selection
            .setup
            .files
            .iter()
            .find(|file| file.path == selection.family.repository_file("cuda"))?;
        let FileContents::Text(text) = &file.contents else { return None };
        let folder = text.split_once(before_distro(&CATALOG.nvidia.url))?.1.split('/').next()?;
        Some(folder)
    }

    fn suitable_addresses(&self, folder: &str) -> Vec<String> {
        let (family, platform, nvidia) = (self.selection.family, self.selection.platform, &CATALOG.nvidia);
        let own = [
            cuda_repository(folder, family, platform),
            machine_learning_repository(folder, family, platform),
        ];
        let fallback_distro = nvidia
            .borrowing
            .contains(&platform)
            .then(|| cuda_repository(&nvidia.fallback_distro, Family::Rpm, platform));
        let named = self.rebuild.iter().flat_map(|rebuild| rebuild.repositories.clone());
        let mut addresses =
            chain!(own, fallback_distro, named).map(|repository| repository.url).collect_vec();
        let single_files = self.rebuild.iter().flat_map(|rebuild| &rebuild.downloads);
        addresses.extend(single_files.map(|file| file.url.clone()));
        addresses
    }
}

fn before_distro(template: &str) -> &str {
    template.split_once("{distro}").map_or(template, |(start, _)| start)
}

//! What an image gets in place of the first choice. Each is a warning that stays with the resolution, and
//! so with a lock, which is why none names a mirror or quotes a server.

use gpufile_model::arch::Arch;
use gpufile_model::catalog::CATALOG;
use gpufile_model::component::Component;
use gpufile_model::nvidia::repository;
use gpufile_model::nvidia::repository::Repository;
use gpufile_model::package::Family;
use gpufile_model::request_error::{Key, RequestError, Warned};
use gpufile_model::resolution::{DistroFiles, Selection};

use crate::package::{Base, PassedOver};

/// The folders that NVIDIA is known to have, but that answered 404.
pub fn missing_folders(repository: &Repository, arch: Arch) -> impl Iterator<Item = &String> {
    repository.absent.iter().filter(move |url| should_exist(url, arch))
}

fn should_exist(url: &str, arch: Arch) -> bool {
    let catalog = &CATALOG.nvidia;
    let is_among =
        |folders: &[String]| url.split('/').any(|part| folders.iter().any(|folder| folder == part));
    match repository::is_machine_learning(url) {
        true => is_among(&catalog.machine_learning.folders),
        false => !catalog.borrowing.contains(&arch) || is_among(&catalog.not_borrowing),
    }
}

pub fn without_folder(url: &str) -> RequestError {
    let message = format!(
        "NVIDIA's repository {url} was not found, so packages were chosen without it; \
         if you use a mirror, add that folder to it"
    );
    RequestError::new(Component::CUDA, message)
}

pub fn borrowing(selection: &Selection, base: &Base) -> Option<RequestError> {
    let fallback_distro = &CATALOG.nvidia.fallback_distro;
    let lenders_folder = repository::cuda_repository(fallback_distro, Family::Rpm, selection.platform).url;
    let is_lent =
        selection.nvidia.iter().any(|package| package.file.download.url.starts_with(&lenders_folder));
    let message =
        format!("NVIDIA has no such CUDA for {}, so the image has its files for {fallback_distro}", base.os);
    (is_lent && repository::folder(&base.os).as_ref() != Some(fallback_distro))
        .then(|| RequestError::new(Component::CUDA, message).on(selection.platform))
}

/// The warnings say why each repository was passed over, and the files only that it was.
pub fn passing_over(mut files: DistroFiles, passed_over: &[PassedOver], arch: Arch) -> Warned<DistroFiles> {
    let on_base = |message: String| RequestError::new(Key::Base, message).on(arch);
    files.warnings.extend(passed_over.iter().map(|PassedOver { repository, .. }| {
        on_base(format!(
            "the base's repository {repository} is passed over: it failed when these packages were locked; \
             `gpufile lock --update packages` tries it again"
        ))
    }));
    let warnings = passed_over.iter().map(|left_out| on_base(left_out.to_string())).collect();
    Warned { value: files, warnings, missing: may_come_back(passed_over) }
}

pub fn may_come_back(passed_over: &[PassedOver]) -> Vec<String> {
    let remote = passed_over.iter().filter(|left_out| left_out.is_remote);
    remote.map(|left_out| left_out.repository.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_nvidia_never_had_is_not_missed() {
        let is_missed = |folder, family, arch| {
            [repository::cuda_repository, repository::machine_learning_repository]
                .map(|repository| should_exist(&repository(folder, family, arch).url, arch))
        };
        assert_eq!(is_missed("ubuntu1804", Family::Deb, Arch::Ppc64le), [true, true]);
        assert_eq!(is_missed("rhel7", Family::Rpm, Arch::Ppc64le), [true, true]);
        assert_eq!(is_missed("ubuntu2204", Family::Deb, Arch::Ppc64le), [false, false]);
        assert_eq!(is_missed("rhel9", Family::Rpm, Arch::Ppc64le), [false, false]);
        assert_eq!(is_missed("debian12", Family::Deb, Arch::Amd64), [true, false]);
    }

    #[test]
    fn only_a_server_is_asked_again_and_none_is_quoted_in_a_lock() {
        let left_out = |repository: &str, is_remote| PassedOver {
            repository: repository.into(),
            fault: "404 from the mirror".into(),
            remedy: String::new(),
            is_remote,
        };
        let passed_over = [left_out("ppa", true), left_out("cdrom", false)];
        let Warned { value, warnings, missing } =
            passing_over(DistroFiles::default(), &passed_over, Arch::Amd64);
        let quote =
            |all: &[RequestError]| Vec::from_iter(all.iter().map(|it| it.message.contains("the mirror")));
        assert_eq!(missing, ["ppa"]);
        assert_eq!([quote(&warnings), quote(&value.warnings)], [[true; 2], [false; 2]]);
    }
}

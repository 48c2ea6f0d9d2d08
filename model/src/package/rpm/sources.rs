//! yum's and dnf's settings for a vendor's repository.

use crate::armour::armour_key;
use crate::package::image_file::ImageFile;
use crate::package::repository::NvidiaRepository;

pub fn repository_file(name: &str) -> String {
    format!("/etc/yum.repos.d/{name}.repo")
}

pub fn repository_files(repository: &NvidiaRepository, key: &[u8]) -> Vec<ImageFile> {
    let id = repository.file.rsplit('/').next().unwrap_or_default().trim_end_matches(".repo");
    let suffix = if id == "cuda" { String::new() } else { format!("-{id}") };
    let key_file = format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-NVIDIA{suffix}");
    let settings = format!(
        "[{id}]\nname={id}\nbaseurl={}\nenabled=1\ngpgcheck=1\ngpgkey=file://{key_file}\n",
        repository.url
    );
    vec![ImageFile::text(key_file, armour_key(key)), ImageFile::text(&repository.file, settings)]
}

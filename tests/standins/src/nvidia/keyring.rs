//! `cuda-keyring`, the deb that enables its own repository.

use std::fs;

use super::Recipe;
use super::repository::Repository;
use crate::package::{Format, Package};
use crate::tree::Tree;
use crate::workshop::Part;

pub const DEFINITION: [&str; 1] = [include_str!("keyring.rs")];

const KEYRING: &str = "/usr/share/keyrings/cuda-archive-keyring.gpg";
const PIN: &str = "Package: *\nPin: release l=NVIDIA CUDA\nPin-Priority: 600\n";

pub fn recipes(keys: &Part, repository: Repository) -> Vec<Recipe> {
    if repository.format == Format::Rpm {
        return Vec::new();
    }
    let (key, folder) = (keys.join("nvidia.gpg"), repository.folder);
    let fill = move |tree: &Tree| {
        fs::copy(&key, tree.place(KEYRING)?)?;
        let name = folder.replace("/repos", "").replace('/', "-");
        let source =
            format!("deb [signed-by={KEYRING}] https://developer.download.nvidia.com/compute/{folder}/ /\n");
        tree.file(&format!("/etc/apt/sources.list.d/{name}.list"), 0o644, &source)?;
        tree.file("/etc/apt/preferences.d/cuda-repository-pin-600", 0o644, PIN)
    };
    let package = Package { fits_any_architecture: true, ..Package::new("cuda-keyring", "1.1", "1") };
    vec![Recipe { package, fill: Box::new(fill) }]
}

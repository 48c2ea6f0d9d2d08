//! Every CUDA release in NVIDIA's manifests, from an index that has them all side by side.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{ARCH, Index};
use crate::catalog::CATALOG;
use crate::nvidia::cuda::CudaRelease;
use crate::package::Family;

const FOLDERS: [(&str, Family); 5] = [
    ("ubuntu2004/x86_64", Family::Deb),
    ("ubuntu2004/sbsa", Family::Deb),
    ("rhel8/x86_64", Family::Rpm),
    ("rhel8/sbsa", Family::Rpm),
    ("rhel8/ppc64le", Family::Rpm),
];

/// It is a driver, which the images take at its newest, as NVIDIA's do.
const COMPAT: &str = "cuda-compat-";

/// What several ways of asking install of a release.
fn installed(index: &Index, release: &str, own: &BTreeSet<String>) -> Vec<String> {
    let mut recipes =
        ["base", "runtime", "devel"].map(|flavor| format!("cuda: {release}\nflavor: {flavor}")).to_vec();
    recipes.push(format!("cuda: {{version: {release}, libraries: [cusolver, nvrtc]}}\nflavor: devel"));
    let is_driver =
        |name: &&str| ["cuda-drivers", "cuda-runtime-", "cuda-demo-"].iter().any(|s| name.starts_with(s));
    let is_everything =
        |name: &&str| name.trim_end_matches(|c: char| c == '-' || c.is_ascii_digit()) == "cuda";
    // Nsight Compute's name holds its own version, and what belongs to it is left to a metapackage.
    let names = own.iter().filter_map(|line| line.split(' ').next());
    for name in names.filter(|name| !is_driver(name) && !is_everything(name)) {
        recipes.push(format!("cuda: {release}\nflavor: base\npackages: [{name}]"));
    }
    let resolve =
        |recipe: &String| index.resolve(recipe).unwrap_or_else(|why| panic!("{recipe}: {why}")).packages;
    let mut packages = recipes.iter().flat_map(resolve).collect_vec();

    let release = CudaRelease::new(&index.0[&ARCH], release.parse().unwrap());
    let sysroot = release.packages(&CATALOG.cuda_sysroot).unwrap();
    packages
        .extend(sysroot.iter().map(|package| format!("{} {}", package.record.name, package.record.version)));
    packages
}

#[test]
fn each_release_resolves_to_exactly_its_own_versions() {
    let mut strays = BTreeSet::new();
    for (folder, family) in FOLDERS {
        let entries = standins::cuda_index(folder);
        let lines = entries.iter().map(|entry| format!("{} {} {}", entry.name, entry.version, entry.depends));
        let index = Index::new(family, &lines.collect_vec().join("\n"));
        let mut resolved = 0;
        for release in standins::cuda_releases() {
            let own = standins::cuda_release_packages(release, folder);
            let own: BTreeSet<_> = own.iter().map(|(name, version)| format!("{name} {version}")).collect();
            if own.is_empty() {
                assert!(index.resolve(&format!("cuda: {release}")).is_err(), "{release} in {folder}");
                continue;
            }
            let others =
                installed(&index, release, &own).into_iter().filter(|package| !own.contains(package));
            strays.extend(
                others
                    .filter(|package| !package.starts_with(COMPAT))
                    .map(|package| format!("{release} in {folder} takes {package}")),
            );
            resolved += 1;
        }
        assert!(resolved >= if folder.ends_with("ppc64le") { 24 } else { 37 }, "{resolved} in {folder}");
    }
    assert!(strays.is_empty(), "{}", strays.iter().join("\n"));
}

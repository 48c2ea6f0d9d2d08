use std::collections::BTreeMap;

use gpufile_oci::Digest;
use serde_json::{Value, json};

use super::*;
use crate::nvidia::repository::cuda_repository;
use crate::package::{Family, PackageFile};
use crate::recipe::Recipe;
use crate::resolution::setup::Setup;

const RECIPE: &str = "cuda: 12.4\nnccl: 2";

/// Satisfies [`RECIPE`] on a base that has only `bash` and another architecture's `jq`.
struct Sample {
    family: Family,
    selection: Value,
    distro: DistroFiles,
}

fn for_both_families(test: impl Fn(Sample)) {
    for (family, distro) in [(Family::Deb, "ubuntu2004"), (Family::Rpm, "rhel8")] {
        let folder = cuda_repository(distro, family, Arch::Amd64).url;
        let nvidia = [
            ("cuda", "cuda-cudart-12-4", "12.4.127-1"),
            ("cuda", "cuda-compat-12-4", "550.54.15-1"),
            ("cuda", "libcufft-12-4", "11.2.1.3-1"),
            ("cuda", "cuda-libraries-12-4", "12.4.1-1"),
            ("nccl", "libnccl2", "2.21.5-1+cuda12.4"),
        ];
        let nvidia = nvidia.map(|(component, name, version)| {
            let mut package = file(&folder, name, version, family);
            package["component"] = json!(component);
            package
        });
        let selection = json!({
            "platform": "linux/amd64", "family": family, "nvidia": nvidia,
            "versions": {"cuda": "12.4.1", "nccl": "2.21.5"},
            "base": {"distro": distro, "packages": {"bash": "5.0-1", "jq:s390x": "1.6-1"}},
            "layout": {"links": {}, "filters": []}, "setup": Setup::default(),
            "archives": [], "builds": [], "prebuilt": [], "remove": [], "source_overrides": [],
        });
        test(Sample { family, selection, distro: DistroFiles::default() });
    }
}

fn file(folder: &str, name: &str, version: &str, family: Family) -> Value {
    json!({"name": name, "version": version, "url": format!("{folder}{name}.{family}"), "sha256": Digest::of("")})
}

impl Sample {
    fn judge(&self, recipe: &str) -> Result<(), String> {
        let recipe = Recipe::parse(format!("base: a\n{recipe}").as_bytes()).unwrap();
        let requirements = recipe.request(None, &BTreeMap::new()).unwrap().0.requirements;
        let mut selection: Selection = serde_json::from_value(self.selection.clone()).unwrap();
        for wanted in
            demands(&requirements, &selection, None).into_iter().flat_map(|demand| demand.requirement.0)
        {
            selection.base.as_mut().unwrap().packages.entry(wanted.name).or_default();
        }
        let resolution = Resolution { rebuild: None, selection: &selection, distro: &self.distro };
        resolution.satisfies(&requirements, Arch::Amd64).map_err(|problem| problem.message)
    }

    #[track_caller]
    fn assert_refused(&self, recipe: &str, cause: &str) {
        let refusal = self.judge(recipe).unwrap_err();
        assert!(refusal.starts_with("on linux/amd64, ") && refusal.contains(cause), "{refusal}");
    }

    fn distro_file(&self, name: &str, version: &str) -> PackageFile {
        serde_json::from_value(file("https://distro.example/", name, version, self.family)).unwrap()
    }
}

#[test]
fn each_part_of_a_request_is_judged() {
    for_both_families(|sample| {
        assert_eq!(sample.judge(RECIPE), Ok(()));
        for (recipe, cause) in [
            ("cuda: 12.4.0\nnccl: 2", "cuda 12.4.1, not 12.4.0"),
            ("cuda: 12.4\nnccl: 2.20", "nccl 2.21.5, not 2.20"),
            ("cuda: 12.4", "does not ask for nccl"),
            ("cuda: {version: 12, compat: false}\nnccl: 2", "cuda-compat-12-4, which the recipe leaves out"),
            (
                "cuda: {version: 12, libraries: [cufft]}\nnccl: 2",
                "cuda-libraries-12-4, which the recipe leaves out",
            ),
        ] {
            sample.assert_refused(recipe, cause);
        }
        for (more, cause) in [
            ("cudnn: 9", "no cudnn"),
            ("rdma-core: 56", "no rdma-core"),
            ("rdma-core: distro", "no libibverbs"),
            ("flavor: base", "cuda-libraries-12-4, which the recipe leaves out"),
            ("flavor: devel", "lack the headers of nccl 2.21.5"),
            ("driver: 470", "needs driver 525"),
            ("gpus: [sm_100]", "sm_100 needs CUDA 12.8"),
            ("packages: [libcufft-12-4=11.2.0.44-1]", "would have libcufft-12-4 11.2.1.3-1"),
            ("packages: [bash=5.1-1]", "would have bash 5.0-1"),
            ("packages: [git]", "would have no git"),
            ("packages: [jq]", "would have only the base's jq:s390x"),
        ] {
            sample.assert_refused(&format!("{RECIPE}\n{more}"), cause);
        }
    });
}

#[test]
fn a_flavor_and_a_choice_of_libraries_need_their_packages() {
    for_both_families(|mut sample| {
        sample.selection["nvidia"].as_array_mut().unwrap().truncate(3);
        sample.selection["versions"] = json!({"cuda": "12.4.1"});
        assert_eq!(sample.judge("cuda: {version: 12, libraries: [cufft], compat: true}"), Ok(()));
        sample.assert_refused("cuda: 12", "no cuda-libraries-12-4");
        sample.assert_refused("cuda: {version: 12, libraries: [cublas]}", "no libcublas-12-4");
        sample.assert_refused("cuda: {version: 12, libraries: []}\nflavor: devel", "no cuda-cudart-dev");
    });
}

#[test]
fn files_must_be_what_the_versions_say_and_for_the_base() {
    for (pointer, value, cause) in [
        ("/platform", "linux/arm64", "the files are for linux/arm64"),
        ("/base/distro", "ubuntu2204", "cuda-cudart-12-4 is not made for a base of ubuntu2204"),
        ("/nvidia/3/version", "12.4.0-1", "cuda-libraries-12-4 12.4.0-1 is not of cuda 12.4.1"),
        ("/nvidia/4/version", "2.20.5-1+cuda12.4", "is not of nccl 2.21.5"),
        ("/nvidia/4/version", "2.21.5-1+cuda11.0", "is not built for CUDA 12.4.1"),
    ] {
        for_both_families(|mut sample| {
            *sample.selection.pointer_mut(pointer).unwrap() = json!(value);
            sample.assert_refused(RECIPE, cause);
        });
    }
    for_both_families(|mut sample| {
        sample.selection["family"] = json!(if sample.family == Family::Deb { "rpm" } else { "deb" });
        sample.assert_refused(RECIPE, "is not made for a base of");
    });
}

#[test]
fn what_the_base_holds_counts_and_must_match() {
    for_both_families(|mut sample| {
        sample.selection["base"]["holds"] = json!({"cuda": "12.4", "cudnn": "9.11.0.98"});
        assert_eq!(sample.judge(&format!("{RECIPE}\ncudnn: 9")), Ok(()));
        sample.assert_refused(&format!("{RECIPE}\ncudnn: 8"), "cudnn 9.11.0.98, not 8");
        sample.assert_refused(&format!("{RECIPE}\ngpus: [sm_70]"), "cudnn older than 9.11");
        sample.selection["base"]["holds"] = json!({"cuda": "12.4.0"});
        sample.assert_refused(RECIPE, "the base has cuda 12.4.0, not 12.4.1");
    });
}

#[test]
fn a_package_is_what_is_installed_last_or_what_provides_its_name() {
    for_both_families(|mut sample| {
        let with = |packages: &str| format!("{RECIPE}\npackages: [{packages}]");
        assert_eq!(sample.judge(&with("bash=5.0-1, 'jq:s390x'")), Ok(()));
        sample.distro.dependencies.push(sample.distro_file("bash", "5.1-1"));
        sample.assert_refused(&with("bash=5.0-1"), "would have bash 5.1-1");
        sample.distro.user_packages.push(sample.distro_file("bash", "4.4-1"));
        sample.distro.provided.push(Dependency::any("awk"));
        assert_eq!(sample.judge(&with("bash=4.4-1, awk")), Ok(()));
    });
}

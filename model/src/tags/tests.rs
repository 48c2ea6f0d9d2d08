use itertools::Itertools;

use super::coverage::all;
use super::rebuild;
use super::rebuild::LooseFile;
use super::*;
use crate::package::Operator;

fn look_up(name: &str, arch: Arch) -> Option<Result<Rebuild, String>> {
    rebuild(&name.parse().unwrap(), arch)
}

fn built(tag: &str, arch: Arch) -> Rebuild {
    look_up(&format!("nvidia/cuda:{tag}"), arch).unwrap().unwrap()
}

fn refusal(tag: &str, arch: Arch) -> String {
    look_up(&format!("nvidia/cuda:{tag}"), arch).unwrap().unwrap_err()
}

/// The packages whose names contain `part`, as `NAME=VERSION`.
fn packages(rebuild: &Rebuild, part: &str) -> String {
    let named = rebuild.packages.iter().filter(|package| package.name.contains(part));
    let written = named.map(|package| match package.limit(Operator::Exactly) {
        Some(version) => format!("{}={version}", package.name),
        None => package.name.clone(),
    });
    written.sorted().join(" ")
}

fn path(url: &str) -> &str {
    url.strip_prefix("https://developer.download.nvidia.com/compute/").unwrap()
}

/// Each as the address of its key.
fn repositories(rebuild: &Rebuild) -> Vec<String> {
    rebuild.repositories.iter().map(|repository| [path(&repository.url), &repository.key].concat()).collect()
}

fn members(file: &LooseFile) -> Vec<&str> {
    file.extract.iter().flatten().flat_map(|run| &run.members).map(String::as_str).collect()
}

#[test]
fn every_listed_tag_can_be_assembled() {
    for (tag, platforms) in all() {
        for arch in platforms {
            let rebuild = built(&tag.to_string(), arch);
            assert!(rebuild.cuda.starts_with(&tag.release), "{tag}");
            assert!(packages(&rebuild, "cuda-cudart").contains('='), "{tag} on {arch}");
            assert!(rebuild.repositories.iter().map(|repository| &repository.file).all_unique(), "{tag}");
            assert!(rebuild.env.keys().all(|name| !name.contains("_DL_")), "{tag}");
            assert!(!rebuild.labels.contains_key("maintainer"), "{tag}");
        }
    }
}

mod names {
    use super::*;
    use crate::arch::Arch::{Amd64, Arm64, Ppc64le};

    #[test]
    fn any_registry_can_hold_the_repository() {
        let registries = ["", "docker.io/", "index.docker.io/", "registry-1.docker.io/", "nvcr.io/"];
        for prefix in registries.into_iter().chain(["mirror.example.com/dockerhub/", "localhost:5000/"]) {
            assert!(look_up(&format!("{prefix}nvidia/cuda:11.8.0-base-ubi8"), Amd64).unwrap().is_ok());
        }
    }

    #[test]
    fn look_alikes_and_digests_are_not_ours() {
        for name in ["nvidia/cudagl", "nvcr.io/nvidia/cuda-dl-base", "a.io/mynvidia/cuda", "me/nvidia/cuda"] {
            assert_eq!(look_up(&format!("{name}:11.8.0-base-ubi8"), Amd64), None, "{name}");
        }
        let digest = gpufile_oci::Digest::of("");
        assert_eq!(look_up(&format!("nvidia/cuda:11.8.0-base-ubi8@{digest}"), Amd64), None);
    }

    #[test]
    fn aliases_are_spelt_out() {
        for (name, arch, tag) in [
            ("nvidia/cuda", Amd64, "11.2.0-devel-ubuntu20.04"),
            ("nvidia/cuda:8.0", Amd64, "8.0-devel-ubuntu16.04"),
            ("nvidia/cuda:9.1-cudnn7-devel", Amd64, "9.1-cudnn7-devel-ubuntu16.04"),
            ("nvidia/cuda:9.2-base", Amd64, "9.2-base-ubuntu18.04"),
            ("nvidia/cuda:11.0-base", Amd64, "11.0-base-ubuntu20.04"),
            ("nvidia/cuda-ppc64le:11.0-base", Ppc64le, "11.0-base-ubuntu18.04"),
            ("nvidia/cuda-arm64:11.1-devel", Arm64, "11.1-devel-ubuntu18.04"),
        ] {
            let rebuild = look_up(name, arch).unwrap().unwrap();
            assert_eq!(rebuild.tag, tag);
            assert_eq!(rebuild.labels["io.gpufile.rebuild-of"], format!("nvidia/cuda:{tag}"));
            assert_eq!(flavor(&name.parse().unwrap()), Some(rebuild.flavor));
        }
    }

    #[test]
    fn a_tag_newer_than_the_catalog_still_has_a_flavor() {
        assert_eq!(flavor(&"nvidia/cuda:99.0.0-cudnn-devel-ubi20".parse().unwrap()), Some(Flavor::Devel));
    }

    #[test]
    fn a_single_platform_repository_serves_no_other() {
        let error = look_up("nvidia/cuda-ppc64le:10.2-base-ubi8", Amd64).unwrap().unwrap_err();
        assert!(error.contains("is for linux/ppc64le alone"), "{error}");
    }

    #[test]
    fn a_refusal_says_why_and_what_is_nearest() {
        for (tag, arch, why, nearest) in [
            ("11.8-devel-ubuntu22.04", Amd64, "no such tag", "11.8.0-devel-ubuntu22.04"),
            ("12.1-base-ubi8", Amd64, "no such tag", "12.1.1-base-ubi8"),
            ("11.8.0-devel", Amd64, "no such tag", "11.8.0-devel-ubuntu22.04"),
            ("11.8.0-devl-ubi8", Amd64, "no such tag", "11.8.0-devel-ubi8"),
            ("12.4.1-cudnn9-devel-ubi8", Amd64, "no such tag", "12.4.1-cudnn-devel-ubi8"),
            ("8.0-base-centos7", Amd64, "no such tag", "8.0-runtime-centos7"),
            ("12.5.0-base-ubi8", Ppc64le, "only for linux/amd64, linux/arm64", "12.4.1-base-ubi8"),
            ("11.8.0-base-rockylinux8", Ppc64le, "only for", "11.8.0-base-ubi8"),
            ("12.9.0-base-azl3", Amd64, "tdnf", "12.9.0-base-"),
            ("13.0.0-base-opensuse15", Amd64, "zypper", "13.0.0-base-"),
            ("10.1-base-centos6", Ppc64le, "no ppc64le port", "10.1-base-centos7"),
            ("10.2-base-ubuntu18.04", Arm64, "pre-release", "11.0"),
        ] {
            let error = refusal(tag, arch);
            assert!(error.contains(why) && error.contains(&format!("can be are `{nearest}")), "{error}");
        }
    }
}

mod source_overrides {
    use super::*;
    use crate::arch::Arch::{Amd64, Ppc64le};

    #[test]
    fn cuda_10_0_on_centos7_gets_cublas_and_a_repository_with_its_nccl() {
        for (arch, folder) in [(Amd64, "x86_64"), (Ppc64le, "ppc64le")] {
            let rebuild = built("10.0-devel-centos7", arch);
            assert_eq!(
                packages(&rebuild, "cublas"),
                "cuda-cublas-10-0=10.0.130-1 cuda-cublas-dev-10-0=10.0.130-1"
            );
            assert_eq!(packages(&rebuild, "nccl"), "libnccl-devel=2.6.4-1+cuda10.0 libnccl=2.6.4-1+cuda10.0");
            assert_eq!(
                repositories(&rebuild)[1],
                format!("machine-learning/repos/rhel7/{folder}/7fa2af80.pub")
            );
            assert_eq!(rebuild.cuda.to_string(), "10.0.130");
        }
    }

    #[test]
    fn cudnn_7_for_10_0_on_centos7_is_two_single_packages() {
        let rebuild = built("10.0-cudnn7-devel-centos7", Amd64);
        assert_eq!(
            packages(&rebuild, "cudnn"),
            "libcudnn7-devel=7.6.5.32-1.cuda10.0 libcudnn7=7.6.5.32-1.cuda10.0"
        );
        let sums = rebuild.downloads.iter().map(|file| file.sha256.hex()[..8].to_owned());
        assert_eq!(sums.sorted().collect_vec(), ["bd024f26", "ced1d54b"]);
        assert_eq!(packages(&rebuild, "wget"), "");
    }

    #[test]
    fn cuda_10_1_on_centos7_takes_its_own_architectures_nccl_once() {
        let rebuild = built("10.1-cudnn7-devel-centos7", Amd64);
        let nccl = rebuild.downloads.iter().filter(|file| file.url.contains("nccl")).exactly_one().unwrap();
        assert_eq!(path(&nccl.url), "redist/nccl/v2.8/nccl_2.8.4-1+cuda10.1_x86_64.txz");
        assert!(["*/lib/libnccl.so.*", "*/include/*"].iter().all(|member| members(nccl).contains(member)));
    }

    #[test]
    fn cuda_10_2_on_centos7_keeps_its_own_architecture() {
        let rebuild = built("10.2-cudnn8-devel-centos7", Amd64);
        assert_eq!(rebuild.env["NVARCH"], "x86_64");
        assert_eq!(packages(&rebuild, "cublas"), "libcublas-devel=10.2.2.89-1 libcublas10=10.2.2.89-1");
        assert_eq!(packages(&rebuild, "cudnn8-devel"), "libcudnn8-devel=8.6.0.163-1.cuda10.2");
    }

    #[test]
    fn the_two_part_11_0_on_centos7_is_11_0_3_with_todays_key() {
        let rebuild = built("11.0-cudnn8-devel-centos7", Amd64);
        assert_eq!((rebuild.cuda.to_string().as_str(), rebuild.entrypoint), ("11.0.3", false));
        assert_eq!(
            repositories(&rebuild),
            ["cuda/repos/rhel7/x86_64/D42D0685.pub", "machine-learning/repos/rhel7/x86_64/7fa2af80.pub"]
        );
    }

    #[test]
    fn cuda_11_2_1_on_centos7_is_not_the_last_update_of_its_series() {
        let rebuild = built("11.2.1-cudnn8-devel-centos7", Amd64);
        assert_eq!(
            packages(&rebuild, "libraries"),
            "cuda-libraries-11-2=11.2.1-1 cuda-libraries-devel-11-2=11.2.1-1"
        );
        assert_eq!(rebuild.env["NVIDIA_CUDA_END_OF_LIFE"], "1");
    }

    #[test]
    fn misspelt_and_missing_packages_are_put_right() {
        for (tag, part, expected) in [
            ("8.0-runtime-centos7", "cublas", "cuda-cublas-8-0=8.0.61.2-1"),
            ("8.0-devel-centos7", "cudart", "cuda-cudart-8-0=8.0.61-1 cuda-cudart-dev-8-0=8.0.61-1"),
            ("8.0-devel-ubi7", "license", "cuda-license-8-0=8.0.61-1"),
            ("8.0-runtime-ubuntu16.04", "cusolver", "cuda-cusolver-8-0=8.0.61-1"),
            ("9.0-runtime-centos7", "cublas", "cuda-cublas-9-0=9.0.176.4-1"),
            ("9.2-runtime-ubi7", "cublas", "cuda-cublas-9-2=9.2.148-1"),
            ("9.1-devel-centos6", "cublas", ""),
            ("10.0-devel-centos6", "cublas", "cuda-cublas-dev-10-0=10.0.130-1"),
            ("11.0.3-devel-centos7", "nccl-devel", "libnccl-devel=2.19.3-1+cuda11.0"),
            ("11.1.1-cudnn8-runtime-ubuntu18.04", "cudnn", "libcudnn8=8.0.5.39-1+cuda11.1"),
            ("12.3.2-cudnn9-devel-ubi8", "cudnn9-cuda", "libcudnn9-cuda-12=9.0.0.312-1"),
        ] {
            assert_eq!(packages(&built(tag, Amd64), part), expected, "{tag}");
        }
    }

    #[test]
    fn a_runtime_image_takes_only_shared_libraries_from_an_archive() {
        let [amd64, ppc64le] = [Amd64, Ppc64le].map(|arch| built("9.0-cudnn7-runtime-centos7", arch));
        assert_eq!(members(&amd64.downloads[0]), ["cuda/lib64/libcudnn.so.*"]);
        assert_eq!(members(&ppc64le.downloads[0]), ["cuda/targets/ppc64le-linux/lib/libcudnn.so.*"]);
    }

    #[test]
    fn an_archive_has_its_own_checksum() {
        let rebuild = built("10.0-cudnn7-runtime-centos8", Amd64);
        let cudnn = rebuild.downloads.iter().find(|file| file.url.contains("cudnn")).unwrap();
        assert!(cudnn.sha256.hex().starts_with("28355e"));
    }

    #[test]
    fn cuda_10_1_on_ubuntu_16_04_uses_its_own_repository() {
        assert_eq!(
            repositories(&built("10.1-base-ubuntu16.04", Amd64))[0],
            "cuda/repos/ubuntu1604/x86_64/3bf863cc.pub"
        );
    }

    #[test]
    fn cuda_10_1_on_the_rhel_8_family_gets_the_nccl_that_its_headers_need() {
        assert!(members(&built("10.1-runtime-ubi8", Amd64).downloads[0]).contains(&"*/lib/libnccl.so.*"));
    }
}

mod rules {
    use super::*;
    use crate::arch::Arch::{Amd64, Arm64, Ppc64le};

    #[test]
    fn each_flavor_adds_to_the_one_before() {
        let [base, runtime, devel] =
            ["base", "runtime", "devel"].map(|flavor| built(&format!("11.8.0-{flavor}-ubuntu20.04"), Amd64));
        assert_eq!(packages(&base, ""), "ca-certificates cuda-compat-11-8 cuda-cudart-11-8=11.8.89-1 gnupg2");
        assert_eq!(packages(&runtime, "nccl"), "libnccl2=2.16.2-1+cuda11.8");
        assert_eq!(packages(&devel, "nccl"), "libnccl-dev=2.16.2-1+cuda11.8 libnccl2=2.16.2-1+cuda11.8");
        assert_eq!([base.entrypoint, runtime.entrypoint, devel.entrypoint], [false, true, true]);
        assert!(devel.env.keys().take(runtime.env.len()).eq(runtime.env.keys()));
        assert_eq!(devel.env["LIBRARY_PATH"], "/usr/local/cuda/lib64/stubs");
    }

    #[test]
    fn each_family_and_era_spells_cudnn_its_own_way() {
        for (tag, cudnn) in [
            ("11.8.0-cudnn8-runtime-ubuntu20.04", "libcudnn8=8.9.6.50-1+cuda11.8"),
            ("11.8.0-cudnn8-runtime-ubi8", "libcudnn8=8.9.6.50-1.cuda11.8"),
            ("13.0.2-cudnn-runtime-ubi9", "libcudnn9-cuda-13=9.14.0.64-1"),
        ] {
            assert_eq!(packages(&built(tag, Amd64), "cudnn"), cudnn);
        }
    }

    #[test]
    fn versions_differ_by_distro_and_architecture() {
        let nccl = |tag, arch| packages(&built(tag, arch), "nccl");
        assert_eq!(nccl("11.0.3-runtime-ubi8", Amd64), "libnccl=2.15.5-1+cuda11.0");
        assert_eq!(nccl("11.0.3-runtime-ubi8", Arm64), "libnccl=2.12.12-1+cuda11.0");
        assert_eq!(nccl("11.0.3-runtime-centos8", Amd64), "libnccl=2.11.4-1+cuda11.0");
        assert_eq!(nccl("13.0.2-runtime-amzn2023", Amd64), "");
    }

    #[test]
    fn arm64_lacks_some_packages() {
        assert_eq!(packages(&built("11.8.0-devel-ubuntu20.04", Arm64), "compat"), "");
        assert_eq!(packages(&built("11.8.0-devel-ubi8", Arm64), "nvprof"), "");
    }

    #[test]
    fn repositories_have_todays_keys() {
        for (tag, arch, key) in [
            ("11.8.0-base-ubuntu22.04", Arm64, "cuda/repos/ubuntu2204/sbsa/3bf863cc.pub"),
            ("11.0-base-ubuntu18.04", Ppc64le, "cuda/repos/ubuntu1804/ppc64el/3bf863cc.pub"),
            ("11.6.0-base-centos8", Amd64, "cuda/repos/rhel8/x86_64/D42D0685.pub"),
            ("13.0.1-base-ubi10", Amd64, "cuda/repos/rhel10/x86_64/CDF6BA43.pub"),
            ("9.2-base-ubuntu18.04", Amd64, "cuda/repos/ubuntu1710/x86_64/7fa2af80.pub"),
        ] {
            assert_eq!(repositories(&built(tag, arch))[0], key);
        }
    }

    #[test]
    fn loader_paths_and_links_follow_the_release() {
        let [old, new] = ["11.2.2-base-ubi8", "12.8.1-base-ubi8"].map(|tag| built(tag, Amd64));
        assert_eq!(old.loader_paths["nvidia.conf"], ["/usr/local/nvidia/lib", "/usr/local/nvidia/lib64"]);
        assert_eq!(old.links["/usr/local/cuda"], "cuda-11.2");
        assert_eq!(new.loader_paths["nvidia.conf"], ["/usr/local/cuda/lib64"]);
        assert!(new.links.is_empty() && !new.env["PATH"].contains("/usr/local/nvidia/bin"));
    }

    #[test]
    fn driver_constraints_are_spelt_out() {
        let require = |tag, arch| built(tag, arch).env["NVIDIA_REQUIRE_CUDA"].clone();
        assert_eq!(
            require("11.0.3-base-centos8", Amd64),
            "cuda>=11.0 brand=tesla,driver>=418,driver<419 brand=tesla,driver>=440,driver<441 driver>=450"
        );
        assert_eq!(require("11.8.0-base-ubi8", Ppc64le), "cuda>=11.8");
        assert_eq!(require("9.0-base-ubi8", Amd64), "cuda>=9.0 ");
    }

    #[test]
    fn a_deb_distro_borrows_versions_for_power() {
        let rebuild = built("11.8.0-cudnn8-runtime-ubuntu22.04", Ppc64le);
        assert_eq!(rebuild.base.to_string(), "ubuntu:22.04");
        assert_eq!(packages(&rebuild, "cudnn"), "libcudnn8=8.9.6.50-1+cuda11.8");
        assert_eq!([&rebuild.env["NVARCH"], &rebuild.env["NVIDIA_REQUIRE_CUDA"]], ["ppc64le", "cuda>=11.8"]);
        assert!(rebuild.repositories.is_empty() && packages(&rebuild, "keyring").is_empty());
        // On amd64 this tag has NCCL 2.16.2.
        assert_eq!(
            packages(&built("11.8.0-runtime-ubuntu20.04", Ppc64le), "nccl"),
            "libnccl2=2.15.5-1+cuda11.8"
        );
    }

    #[test]
    fn an_rpm_distro_borrows_the_repository_too() {
        let rebuild = built("12.4.1-base-rockylinux9", Ppc64le);
        assert_eq!(repositories(&rebuild), ["cuda/repos/rhel8/ppc64le/D42D0685.pub"]);
    }
}

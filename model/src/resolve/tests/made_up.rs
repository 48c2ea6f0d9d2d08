//! Version choice and dependency following, on small made-up indexes.

use super::Index;

/// A line is `NAME VERSION DEPENDENCIES`.
const INDEX: &str = "
cuda-cudart-10-1 10.1.243-1
cuda-libraries-10-1 10.1.243-1 cuda-cudart-10-1 (>= 10.1.243), libcublas10 (>= 10.2.1.243)
libcublas10 10.2.1.243-1
libcublas10 10.2.2.89-1
cuda-toolkit-config-common 12.0.107-1
cuda-toolkit-config-common 13.0.96-1
cuda-cudart-12-0 12.0.107-1 cuda-toolkit-config-common, libc6
cuda-cudart-12-0 12.0.146-1 cuda-toolkit-config-common
cuda-libraries-12-0 12.0.0-1 cuda-cudart-12-0 (>= 12.0.107)
cuda-libraries-12-0 12.0.1-1 cuda-cudart-12-0 (>= 12.0.146)
cuda-cudart-13-0 13.0.96-1
cuda-libraries-13-0 13.0.2-1 cuda-cudart-13-0 (>= 13.0.96)
cuda-cudart-99-1 99.1.5-1
cuda-libraries-99-1 99.1.0-1 cuda-cudart-99-1 (>= 99.1.5)
libnccl2 2.17.1-1+cuda11.0
libnccl2 2.17.1-1+cuda12.0
libnccl2 2.17.1-1+cuda12.1
libnccl-dev 2.17.1-1+cuda12.0 libnccl2 (= 2.17.1-1+cuda12.0)
libnccl-dev 2.16.2-1+cuda12.0 libnccl2 (= 2.16.2-1+cuda12.0)
libnccl-dev 2.17.1-1+cuda12.1
libnccl2 2.18.1-1+cuda12.0
libnccl2 2.20.5-1+cuda12.2
libnccl2 2.20.5-1+cuda12.4
libnccl-dev 2.20.5-1+cuda12.2
libnccl-dev 2.20.5-1+cuda12.4
needs-old-nccl 1-1 libnccl2 (<< 2.17)
libnccl2 2.16.2-1+cuda12.0
";

fn resolve(recipe: &str, installed: &[&str], base_cuda: Option<&str>) -> Result<Vec<String>, String> {
    Index::of_debs(INDEX).resolve_onto(recipe, installed, base_cuda).map(|outcome| outcome.packages)
}

fn packages(recipe: &str) -> Vec<String> {
    resolve(recipe, &[], None).unwrap()
}

#[test]
fn a_floor_is_the_version_and_dependencies_come_first() {
    let expected = [
        "cuda-toolkit-config-common 12.0.107-1",
        "cuda-cudart-12-0 12.0.107-1",
        "cuda-libraries-12-0 12.0.0-1",
    ];
    assert_eq!(packages("cuda: 12.0.0"), expected);
    assert!(packages("cuda: 10.1").contains(&"libcublas10 10.2.1.243-1".to_owned()));
}

#[test]
fn a_release_newer_than_the_catalog_needs_only_the_index() {
    assert_eq!(packages("cuda: latest"), ["cuda-cudart-99-1 99.1.5-1", "cuda-libraries-99-1 99.1.0-1"]);
}

#[test]
fn a_library_is_the_newest_made_for_the_release_that_has_headers() {
    let nccl = |wanted: &str| packages(&format!("cuda: 12.0\nnccl: {wanted}")).pop().unwrap();
    assert_eq!(nccl("2"), "libnccl2 2.17.1-1+cuda12.0");
    assert_eq!(nccl("2.20"), "libnccl2 2.20.5-1+cuda12.2", "only later builds exist, so the nearest");
}

#[test]
fn the_hardware_narrows_a_prefix() {
    assert_eq!(packages("cuda: latest\ngpus: [7.0]").pop().unwrap(), "cuda-libraries-12-0 12.0.1-1");
    assert_eq!(packages("cuda: latest\ndriver: 440").pop().unwrap(), "cuda-libraries-10-1 10.1.243-1");
    let refusal = resolve("cuda: 13\ngpus: [sm_70]", &[], None).unwrap_err();
    assert_eq!(
        refusal,
        "sm_70 needs CUDA 12 or earlier, not 13.0.2. CUDA releases that would do: 10.1.243, 12.0.0, 12.0.1"
    );
}

#[test]
fn what_the_base_has_is_kept_and_checked() {
    let installed = ["cuda-cudart-12-0 12.0.107-1"];
    assert_eq!(resolve("cuda: 12", &installed, Some("12.0.0")).unwrap(), ["cuda-libraries-12-0 12.0.0-1"]);
    assert_eq!(resolve("nccl: 2", &installed, Some("12.0.0")).unwrap(), ["libnccl2 2.17.1-1+cuda12.0"]);
    assert!(
        resolve("cuda: 13", &installed, Some("12.0.0"))
            .unwrap_err()
            .starts_with("the base has cuda 12.0.0, not 13")
    );
}

#[test]
fn two_versions_of_one_package_are_refused() {
    let refusal = resolve("cuda: 12.0\nnccl: 2\npackages: [needs-old-nccl]", &[], None).unwrap_err();
    assert_eq!(
        refusal,
        "needs-old-nccl needs libnccl2 (<< 2.17), but the image gets libnccl2 2.17.1-1+cuda12.0"
    );
}

#[test]
fn a_package_without_a_version_goes_with_what_the_image_has() {
    let installed = ["libnccl2 2.16.2-1+cuda12.0"];
    assert_eq!(
        resolve("packages: [libnccl-dev, libnccl2]", &installed, Some("12.0.0")).unwrap(),
        ["libnccl-dev 2.16.2-1+cuda12.0"]
    );
    assert_eq!(
        packages("cuda: 12.0\nnccl: 2.16\npackages: [libnccl-dev]").pop().unwrap(),
        "libnccl-dev 2.16.2-1+cuda12.0"
    );
}

/// TensorFlow's images are a `base` tag with whichever libraries apt found newest.
#[test]
fn a_later_update_in_the_base_is_not_taken_back() {
    let installed = ["cuda-cudart-12-0 12.0.146-1", "cuda-libraries-12-0 12.0.1-1"];
    assert_eq!(resolve("cuda: 12.0", &installed, Some("12.0.0")).unwrap(), [""; 0]);
}

#[test]
fn a_base_that_tells_only_its_series_has_the_release_of_its_runtime() {
    let onto = |recipe| resolve(recipe, &["cuda-cudart-12-0 12.0.107-1"], Some("12.0"));
    for recipe in ["cuda: 12.0.0", "cuda: 12"] {
        assert_eq!(onto(recipe).unwrap(), ["cuda-libraries-12-0 12.0.0-1"]);
    }
    assert_eq!(
        onto("cuda: 12.0.1").unwrap_err(),
        "cuda 12.0.1 does not exist with the base's cudart 12.0.107-1 on linux/amd64. Versions on linux/amd64: 12.0.0"
    );
}

#[test]
fn a_release_whose_floors_are_malformed_is_refused() {
    let index =
        Index::of_debs(&INDEX.replace("cuda-libraries-12-0 12.0.0-1 ", "!cuda-libraries-12-0 12.0.0-1 "));
    assert!(
        index
            .resolve("cuda: 12.0.0\nflavor: base")
            .unwrap_err()
            .contains("malformed entry for cuda-libraries")
    );
}

#[test]
fn a_malformed_entry_is_refused_only_when_it_is_the_one_to_take() {
    let index =
        Index::of_debs(&INDEX.replace("cuda-cudart-12-0 12.0.107-1 ", "!cuda-cudart-12-0 12.0.107-1 "));
    assert!(index.resolve("cuda: 12.0.1").is_ok());
    let refusal = index.resolve("cuda: 12.0.0").unwrap_err();
    assert!(
        refusal.starts_with("NVIDIA's index has a malformed entry for cuda-cudart-12-0 12.0.107-1: torn")
    );
}

//! The image against its recipe.

use std::fs;

use gpufile_model::component::Component;
use gpufile_model::flavor::Flavor;

use super::baseline::check;
use super::stack::{MLX5, add_rdma_core};
use super::tree::{TOOLKIT, Tree, assert_has_findings};

const CONDA: &str = "/opt/conda/lib";

fn with_conda_first() -> Tree {
    let mut tree = Tree::with_cuda();
    tree.settings.library_path = format!("{CONDA}:{}", tree.settings.library_path);
    tree
}

#[test]
fn only_another_version_under_the_same_soname_hides_a_library() {
    let mut tree = with_conda_first();
    tree.versioned("/usr/lib", "libcudnn.so.9", ".1.0").link();
    tree.versioned("/usr/lib", "libnccl.so.2", ".21.5").link();
    tree.install("cudnn".parse::<Component>().unwrap(), "9.1.0.70");
    tree.install("nccl".parse::<Component>().unwrap(), "2.21.5");
    tree.versioned(CONDA, "libcudnn.so.8", ".9.7").link();
    tree.versioned(CONDA, "libnccl.so.2", ".21.5").link();
    tree.library("/opt/conda/site-packages/nvidia/libcudnn.so.9").link();
    tree.assert_finds(&[]);

    tree.library("/opt/conda/lib/libcudnn.so.9").link();
    tree.remove("/opt/conda/lib/libnccl.so.2");
    tree.versioned(CONDA, "libnccl.so.2", ".19.3").link();
    tree.assert_finds(&[
        "error component /opt/conda/lib/libcudnn.so.9 hides the recipe's cudnn in /usr/lib/libcudnn.so.9.1.0; \
         take /opt/conda/lib out of LD_LIBRARY_PATH",
        "error component /opt/conda/lib/libnccl.so.2.19.3 hides the recipe's nccl",
    ]);
}

#[test]
fn a_stray_file_beside_the_packages_hides_it_too() {
    let mut tree = Tree::new();
    tree.library("/usr/lib/libnccl.so.2.21.5").flag("-Wl,-soname,libnccl.so.2").link();
    tree.versioned("/usr/lib", "libnccl.so.2", ".22.3").link();
    tree.install("nccl".parse::<Component>().unwrap(), "2.21.5");
    tree.assert_finds(&["error component /usr/lib/libnccl.so.2.22.3 hides … remove it from the base"]);
}

#[test]
fn each_of_cudas_libraries_must_be_the_recipes() {
    let mut tree = with_conda_first();
    tree.install(Component::CUDA, "12.4.1");
    tree.versioned(TOOLKIT, "libcublas.so.12", ".4.5.8").link();
    tree.versioned(CONDA, "libcudart.so.12", ".4.127").link();
    tree.versioned(CONDA, "libcublas.so.11", ".11.3.6").link();
    tree.assert_finds(&[]);
    tree.versioned(CONDA, "libcublas.so.12", ".1.3.1").link();
    tree.assert_finds(&["error component /opt/conda/lib/libcublas.so.12.1.3.1 hides the recipe's cuda"]);

    tree.versioned("/usr/local/cuda-12.5/lib64", "libcublas.so.12", ".5.3.2").link();
    tree.settings.library_path = "/usr/local/cuda-12.5/lib64:/usr/local/cuda/lib64".into();
    tree.assert_finds(&[]);
    tree.versioned("/usr/local/cuda-12.5/lib64", "libcudart.so.12", ".5.82").link();
    tree.assert_finds(&["error component /usr/local/cuda-12.5/lib64/libcudart.so.12.5.82 hides"]);
    tree.settings.library_path.clear();
    tree.assert_finds(&[
        "error component /usr/local/cuda-12.4/lib64/libcudart.so.12.4.127 is where the loader",
    ]);
}

#[test]
fn what_a_base_has_must_be_there_at_the_recipes_version() {
    let mut tree = Tree::with_cuda();
    tree.keep(Component::CUDA, "12.4");
    tree.keep("cudnn".parse::<Component>().unwrap(), "9.1");
    tree.assert_finds(&["error component libcudnn.so is not on the loader's path"]);
    tree.library("/usr/lib/libcudnn.so.9").link();
    tree.assert_finds(&[]);

    tree.library("/usr/lib/libcudnn.so.9.10.2").flag("-Wl,-soname,libcudnn.so.9").link();
    tree.keep(Component::CUDA, "12.4.0");
    tree.assert_finds(&[
        "error component /usr/lib/libcudnn.so.9 gives the image cudnn 9.10.2, and the recipe asks for cudnn 9.1",
        "error component … gives the image cuda 12.4.1, and the recipe asks for cuda 12.4.0",
    ]);
}

#[test]
fn the_base_is_no_excuse_for_a_component_that_the_recipe_names() {
    let (base, mut image) = (Tree::new(), Tree::new());
    for tree in [&base, &image] {
        add_rdma_core(tree);
        tree.remove(MLX5);
        tree.versioned("/usr/lib", "libcudnn.so.8", ".9.7").needs("libz.so.1").link();
        tree.versioned("/usr/lib", "libcudnn.so.9", ".1.0").needs("libz.so.1").link();
    }
    image.keep("rdma-core".parse::<Component>().unwrap(), "distro");
    image.keep("cudnn".parse::<Component>().unwrap(), "9");
    let expected =
        ["error verbs-provider", "error library … libcudnn.so.9", "warning library … libcudnn.so.8"];
    assert_has_findings(&check(&image, &base, |_| ()), &expected);
}

#[test]
fn the_link_leads_to_the_images_cuda() {
    let mut tree = Tree::with_cuda();
    tree.settings.library_path = TOOLKIT.into();
    tree.versioned("/usr/local/cuda-12.5/lib64", "libcublas.so.12", ".5.3.2").link();
    tree.remove("/usr/local/cuda");
    tree.assert_finds(&[]);
    tree.symlink("/usr/local/cuda", "cuda-12.5");
    let astray = "error link /usr/local/cuda leads to /usr/local/cuda-12.5, and the image's CUDA is in /usr/local/cuda-12.4";
    tree.assert_finds(&[astray]);

    // With a runtime of its own, that is a choice, unless a recipe says otherwise.
    tree.versioned("/usr/local/cuda-12.5/lib64", "libcudart.so.12", ".5.82").link();
    tree.assert_finds(&[]);
    tree.install(Component::CUDA, "12.4.1");
    tree.assert_finds(&[astray]);
    tree.remove("/usr/local/cuda");
    tree.assert_finds(&["error link /usr/local/cuda is missing"]);
    fs::create_dir(tree.place("/usr/local/cuda")).unwrap();
    tree.assert_finds(&["error link /usr/local/cuda is a folder"]);
}

#[test]
fn devel_has_its_cudas_compiler_first_on_the_path() {
    let mut tree = Tree::with_cuda();
    tree.settings.asked.flavor = Some(Flavor::Devel);
    tree.assert_finds(&["error flavor /usr/local/cuda/bin/nvcc is missing … add `cuda: latest`"]);
    tree.program("/usr/local/cuda-12.4/bin/nvcc").link();
    tree.assert_finds(&[]);

    tree.program("/usr/bin/ccache").link();
    tree.symlink("/usr/lib/ccache/nvcc", "/usr/bin/ccache");
    tree.settings.path = "/usr/lib/ccache".into();
    tree.assert_finds(&["error flavor /usr/local/cuda/bin/nvcc is not on PATH"]);
    tree.settings.path = "/usr/lib/ccache:/opt/conda/bin:/usr/local/cuda/bin".into();
    tree.assert_finds(&[]);

    let another = "/opt/conda/bin/nvcc";
    tree.program(another).says("Cuda compilation tools, release 12.1, V12.1.105").link();
    tree.assert_finds(&["error flavor /opt/conda/bin/nvcc comes first on PATH"]);
    tree.program(another).says("Cuda compilation tools, release 12.4, V12.4.131").link();
    tree.assert_finds(&[]);
    tree.write(another, "#!/bin/sh\nexec $CUDA_HOME/bin/nvcc -ccbin $CXX \"$@\"\n");
    tree.assert_finds(&[]);
}

#[test]
fn a_flavor_is_about_cuda_only_where_there_is_a_toolkit() {
    let (mut plain, mut tree) = (Tree::new(), Tree::with_cuda());
    plain.versioned("/usr/lib", "libcudart.so.12", ".1.105").link();
    plain.settings.asked.flavor = Some(Flavor::Devel);
    plain.assert_finds(&[]);
    tree.settings.asked.flavor = Some(Flavor::Runtime);
    tree.assert_finds(&["error flavor /usr/local/cuda has none of the libraries"]);
    tree.versioned(TOOLKIT, "libcufft.so.11", ".2.1.3").link();
    tree.assert_finds(&[]);
}

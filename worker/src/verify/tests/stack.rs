//! The driver, and the components.

use gpufile_model::component::Component;
use serde_json::json;

use super::tree::{TOOLKIT, Tree};

pub const MLX5: &str = "/usr/lib/libibverbs/libmlx5-rdmav34.so";

pub fn add_rdma_core(tree: &Tree) {
    tree.versioned("/usr/lib", "libibverbs.so.1", ".14.56.1").defines("IBVERBS_PRIVATE_34").link();
    tree.library(MLX5).needs_version("libibverbs.so.1", "IBVERBS_PRIVATE_34").link();
    tree.write("/etc/libibverbs.d/mlx5.driver", "driver mlx5\n");
}

fn add_ucx(tree: &Tree) {
    tree.versioned("/usr/lib", "libucs.so.0", ".0.0").link();
    tree.versioned("/usr/lib", "libucp.so.0", ".0.0").says("gcc 1.2.3").says("1.16.0").link();
    for module in ["uct_ib", "uct_rdmacm", "uct_cma", "uct_cuda", "ucm_cuda"] {
        tree.library(&format!("/usr/lib/ucx/lib{module}.so.0")).link();
    }
}

#[test]
fn the_stack_is_read_from_the_files() {
    let tree = Tree::with_cuda();
    add_rdma_core(&tree);
    add_ucx(&tree);
    tree.versioned("/usr/lib", "libcudnn.so.8", ".9.7").link();
    tree.library("/usr/lib/libnccl.so").link();
    let stack =
        json!({"cuda": "12.4.1", "cudnn": "8.9.7", "nccl": null, "rdma-core": "56.1", "ucx": "1.16.0"});
    let expected =
        json!({"platform": tree.settings.platform, "stack": stack, "driver": "525.60.13", "findings": []});
    assert_eq!(json!(tree.report()), expected);
}

#[test]
fn a_driver_library_is_a_fault_and_compat_on_the_path_a_warning() {
    let mut tree = Tree::with_cuda();
    tree.versioned("/usr/lib", "libnvidia-ml.so.1", ".535").link();
    tree.library("/opt/copied/libcuda.so.1").link();
    // What committing a container leaves of the host's files.
    tree.write("/usr/lib/libcuda.so.535.1", "");
    tree.versioned("/usr/local/cuda-12.4/compat", "libcuda.so.1", ".550").link();
    tree.settings.library_path += ":/usr/local/cuda/compat";
    tree.assert_finds(&[
        "error driver /opt/copied/libcuda.so.1",
        "error driver /usr/lib/libcuda.so.535.1",
        "error driver /usr/lib/libnvidia-ml.so.1.535",
        "warning driver /usr/local/cuda-12.4/compat … LD_LIBRARY_PATH puts it",
    ]);
}

#[test]
fn stubs_are_a_fault_however_they_get_on_the_path() {
    let mut tree = Tree::with_cuda();
    let stubs = "/usr/local/cuda/lib64/stubs";
    tree.library(&format!("{TOOLKIT}/stubs/libcuda.so")).link();
    tree.write("/etc/ld.so.conf.d/stubs.conf", format!("# for linking\n{stubs}/\n"));
    tree.assert_finds(&[
        "error stub /usr/local/cuda/lib64/stubs holds stubs, and /etc/ld.so.conf.d/stubs.conf",
    ]);
    tree.remove("/etc/ld.so.conf.d/stubs.conf");

    tree.symlink("/usr/lib/libcuda.so.1", &format!("{stubs}/libcuda.so"));
    tree.assert_finds(&["error stub /usr/lib/libcuda.so.1 … remove the link"]);
    tree.remove("/usr/lib/libcuda.so.1");

    tree.program("/usr/bin/tool").needs("libcuda.so.1").runpath(stubs).link();
    tree.assert_finds(&["warning stub /usr/bin/tool"]);
    tree.symlink(&format!("{stubs}/libcuda.so.1"), "libcuda.so");
    tree.assert_finds(&["error stub /usr/bin/tool"]);
    tree.remove("/usr/bin/tool");

    tree.settings.library_path = stubs.into();
    tree.assert_finds(&["error stub /usr/local/cuda/lib64/stubs holds stubs, and LD_LIBRARY_PATH"]);
}

#[test]
fn ucx_needs_modules_that_load() {
    let tree = Tree::with_cuda();
    add_ucx(&tree);
    tree.library("/usr/lib/ucx/libuct_xpmem.so.0").needs("libxpmem.so.0").link();
    tree.library("/usr/lib/ucx/libuct_ib.so.0").needs("libibverbs.so.1").link();
    tree.remove("/usr/lib/ucx/libuct_cuda.so.0");
    let no_verbs = "error library /usr/lib/ucx/libuct_ib.so.0 needs libibverbs.so.1";
    tree.assert_finds(&["error ucx-module /usr/lib/ucx/libuct_cuda.so.0 is missing", no_verbs]);

    tree.remove(&format!("{TOOLKIT}/libcudart.so.12.4.127"));
    tree.remove("/usr/lib/ucx/libuct_ib.so.0");
    tree.library("/usr/lib/libucp.so.0.0.0").says("/build/ucx-1.18.1").link();
    tree.assert_finds(&["error ucx-module … falls back to TCP", "warning ucx-module … libuct_ib_mlx5"]);
}

#[test]
fn a_module_may_need_one_that_ucx_has_opened_before_it() {
    let tree = Tree::with_cuda();
    add_ucx(&tree);
    tree.library("/usr/lib/ucx/libuct_rdmacm.so.0").needs("libuct_ib.so.0").link();
    tree.assert_finds(&[]);
}

#[test]
fn no_other_copy_may_hide_the_one_that_the_recipe_installs() {
    let mut tree = Tree::with_cuda();
    add_ucx(&tree);
    tree.install("ucx".parse::<Component>().unwrap(), "1.16.0");
    tree.assert_finds(&[]);
    tree.versioned("/opt/ucx/lib", "libucp.so.0", ".0.0").says("1.13.1").link();
    tree.settings.library_path = "/opt/ucx/lib".into();
    tree.assert_finds(&["error component /opt/ucx/lib/libucp.so.0.0.0 hides the recipe's ucx"]);
    tree.settings.asked.components.clear();
    tree.assert_finds(&[]);
}

#[test]
fn each_provider_needs_its_file_its_setting_and_the_librarys_abi() {
    let tree = Tree::new();
    add_rdma_core(&tree);
    tree.library("/usr/lib/libibverbs/libefa-rdmav34.so").needs("libnl-3.so.200").link();
    tree.assert_finds(&["error verbs-provider … write `driver efa` to /etc/libibverbs.d/efa.driver"]);
    tree.write("/etc/libibverbs.d/efa.driver", "# Amazon\ndriver efa\n");
    tree.assert_finds(&["error library /usr/lib/libibverbs/libefa-rdmav34.so needs libnl-3.so.200"]);
    tree.remove("/usr/lib/libibverbs/libefa-rdmav34.so");
    tree.assert_finds(&["error verbs-provider … missing although /etc/libibverbs.d/efa.driver names it"]);
    tree.library("/usr/lib/libibverbs/libefa-rdmav25.so").link();
    tree.assert_finds(&["error verbs-provider … has ABI 25, and libibverbs.so.1.14.56.1 loads only ABI 34"]);

    for file in ["/usr/lib/libibverbs/libefa-rdmav25.so", "/etc/libibverbs.d/efa.driver", MLX5] {
        tree.remove(file);
    }
    tree.remove("/etc/libibverbs.d/mlx5.driver");
    tree.assert_finds(&[&format!("error verbs-provider {MLX5} is missing, so")]);
}

#[test]
fn providers_are_looked_for_where_libibverbs_was_built_to_look() {
    let tree = Tree::new();
    add_rdma_core(&tree);
    let library = tree.library("/usr/lib/libibverbs.so.1.14.56.1").defines("IBVERBS_PRIVATE_34");
    library.says("/opt/rdma/lib/lib%s-rdmav34.so").says("/opt/rdma/etc/libibverbs.d").link();
    tree.assert_finds(&["error verbs-provider /opt/rdma/lib/libmlx5-rdmav34.so is missing"]);
    tree.library("/opt/rdma/lib/libmlx5-rdmav34.so").link();
    tree.write("/opt/rdma/etc/libibverbs.d/mlx5.driver", "driver mlx5");
    tree.assert_finds(&[]);
}

#[test]
fn a_build_for_another_cuda_is_known_by_its_needs_its_banner_or_its_package() {
    let tree = Tree::with_cuda();
    add_ucx(&tree);
    tree.library("/usr/lib/ucx/libucm_cuda.so.0").needs("libcudart.so.11.0").link();
    tree.versioned("/usr/lib", "libnccl.so.2", ".15.5").says("NCCL version 2.15.5+cuda11.8").link();
    tree.versioned("/usr/lib", "libcudnn.so.9", ".1.0").link();
    let installed = |name| format!("Package: {name}\nStatus: install ok installed\nVersion: 9.1.0.70-1\n");
    tree.write("/var/lib/dpkg/status", installed("libcudnn9-cuda-13"));
    let cudnn = "error cuda-major /usr/lib/libcudnn.so.9.1.0 was built for CUDA 13 (its package is";
    tree.assert_finds(&[
        cudnn,
        "error cuda-major /usr/lib/libnccl.so.2.15.5 was built for CUDA 11 … install a build of it for CUDA 12",
        "error cuda-major /usr/lib/ucx/libucm_cuda.so.0 was built for CUDA 11",
        "error library /usr/lib/ucx/libucm_cuda.so.0",
    ]);

    // Two runtimes side by side do work.
    tree.versioned("/usr/lib", "libcudart.so.11.0", ".221").link();
    tree.write("/var/lib/dpkg/status", installed("libcudnn9-cuda-12"));
    tree.assert_finds(&["warning cuda-major … libnccl", "warning cuda-major … libucm_cuda"]);
}

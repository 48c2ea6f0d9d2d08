//! What real images have, and is no fault.

use super::tree::{CUDA, S390X, TOOLKIT, Tree};

#[test]
fn the_toolkits_oddities_pass() {
    let tree = Tree::with_cuda();
    let home = "/usr/local/cuda-12.4";
    tree.library(&format!("{TOOLKIT}/stubs/libcuda.so")).link();
    tree.library(&format!("{home}/compat/libcuda.so.1")).needs("libnvidia-fatbinaryloader.so.1").link();
    tree.library(&format!("{TOOLKIT}/libcufile_rdma.so.1")).needs("libmlx5.so.1").link();
    tree.library(&format!("{TOOLKIT}/libcupti.so.12"))
        .needs("libcuda.so.1")
        .needs("libnvidia-ml.so.1")
        .link();
    tree.program(&format!("{home}/bin/cuda-gdb")).needs("libtinfo.so.5").link();
    tree.program(&format!("{home}/gds/tools/gdsio")).needs("libnuma.so.1").link();
    tree.library("/opt/nvidia/nsight-compute/2024.1/host/plugins/libqxcb.so").needs("libxcb.so.1").link();
    for (path, machine) in
        [("/opt/nvidia/nsight-compute/2024.1/target/ncu", S390X), ("/usr/bin/kernel", CUDA)]
    {
        tree.program(path).link();
        tree.set_machine(path, machine);
    }
    tree.assert_finds(&[]);

    tree.library(&format!("{TOOLKIT}/libcusolver.so.10")).needs("libgomp.so.1").link();
    tree.assert_finds(&["warning library … libcusolver.so.10 needs libgomp.so.1"]);
}

#[test]
fn files_for_other_machines_pass_where_their_path_says_so() {
    let mut tree = Tree::new();
    tree.settings.library_path = "/usr/lib/s390x-linux-gnu".into();
    for path in [
        "/usr/lib/s390x-linux-gnu/libc.so.6",
        "/app/prebuilds/linux-s390x/addon.so",
        "/usr/local/go/src/debug/elf/testdata/libtiffxx.so",
        "/usr/lib/firmware/blob.so",
        "/usr/lib/python3/site-packages/fast/core.so",
    ] {
        tree.library(path).needs("libabsent.so").link();
        tree.set_machine(path, S390X);
    }
    tree.assert_finds(&["warning architecture /usr/lib/python3/site-packages/fast/core.so"]);
}

#[test]
fn plug_ins_may_rely_on_their_hosts() {
    let tree = Tree::with_cuda();
    let python = "/usr/local/lib/python3.12";
    tree.library(&format!("{python}/lib-dynload/_tkinter.so")).needs("libtk8.6.so").link();
    tree.library(&format!("{python}/site-packages/nvidia/libcublas.so.11")).link();
    tree.library(&format!("{python}/site-packages/torch/libtorch.so")).needs("libcublas.so.11").link();
    tree.library("/usr/lib/libbridge.so").needs("libjvm.so").link();
    tree.library("/opt/app/lib/libcore.so").link();
    tree.library("/opt/app/modules/extra.so").needs("libcore.so").link();
    tree.program("/usr/lib64/openmpi/bin/mpirun").needs("libmpi.so.40").link();
    tree.library("/usr/lib/debug/libbridge.so").needs("libabsent.so").link();
    tree.assert_finds(&[]);

    tree.library(&format!("{python}/site-packages/cupy/runtime.so")).needs("libcudart.so.11.0").link();
    tree.remove("/opt/app/lib/libcore.so");
    tree.assert_finds(&["error library /opt/app/modules/extra.so", "warning library … cupy/runtime.so"]);
}

#[test]
fn what_a_deb_only_recommends_is_a_warning() {
    let tree = Tree::new();
    tree.program("/usr/bin/plot").needs("libgd.so.3").link();
    tree.write("/var/lib/dpkg/info/tools.list", "/usr/bin\n/usr/bin/plot\n");
    let status = "Package: tools\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n";
    tree.write("/var/lib/dpkg/status", format!("{status}Depends: libgd3\nSuggests: manpages\n"));
    tree.assert_finds(&["error library /usr/bin/plot"]);
    tree.write("/var/lib/dpkg/status", format!("{status}Recommends: manpages, libgd3 (>= 2)\n"));
    tree.assert_finds(&["warning library /usr/bin/plot"]);
}

/// PyTorch's images have conda's Tk on `PATH`, and no X11.
#[test]
fn conda_may_lack_the_desktops_libraries_but_no_others() {
    let mut tree = Tree::new();
    tree.settings.path = "/opt/conda/bin".into();
    tree.program("/opt/conda/bin/wish8.6").needs("libX11.so.6").link();
    tree.library("/opt/conda/lib/libtk8.6.so").needs("libX11.so.6").link();
    tree.assert_finds(&["error library /opt/conda/bin/wish8.6", "error library /opt/conda/lib/libtk8.6.so"]);
    tree.write("/opt/conda/conda-meta/history", "");
    tree.assert_finds(&[]);
    tree.program("/opt/conda/bin/python").needs("libcrypt.so.1").link();
    tree.assert_finds(&["error library /opt/conda/bin/python"]);
}

#[test]
fn the_plug_ins_of_hpc_x_may_lack_their_devices_libraries() {
    let tree = Tree::new();
    tree.library("/opt/hpcx/ucx/lib/ucx/libuct_xpmem.so.0").needs("libxpmem.so.0").link();
    tree.library("/opt/hpcx/ompi/lib/openmpi/mca_plm_tm.so").needs("libtorque.so.2").link();
    tree.assert_finds(&[]);
}

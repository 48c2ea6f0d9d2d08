# syntax=gpufile
# The distro's Open MPI. It depends on UCX and rdma-core, and gets the recipe's.
args:
  BASE: ubuntu:22.04
base: ${BASE}
cuda: {version: 11.8.0, libraries: []}
rdma-core: 56.1
ucx: 1.18.1
targets:
  devel:
    flavor: devel
    packages: [libopenmpi-dev]
  runtime:
    packages: [openmpi-bin]

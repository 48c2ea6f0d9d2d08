# syntax=gpufile
# An image for Spark executors that shuffle over UCX, with RDMA and GPU memory.
args:
  CUDA_VER: 11.8.0
  RDMA_CORE_VERSION: 32.1
  UBUNTU_VER: 20.04
  UCX_VER: 1.16.0
base: nvidia/cuda:${CUDA_VER}-runtime-ubuntu${UBUNTU_VER}
platforms: [linux/amd64, linux/ppc64le]
rdma-core: ${RDMA_CORE_VERSION}
ucx: ${UCX_VER}

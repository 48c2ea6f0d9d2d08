# syntax=gpufile
base: almalinux:8
platforms: [linux/amd64, linux/ppc64le]
cuda: 11.8.0
cudnn: 8
rdma-core: 56.1
ucx: 1.18.1

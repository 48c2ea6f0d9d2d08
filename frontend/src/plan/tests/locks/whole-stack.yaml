# syntax=gpufile
base: ubuntu:20.04
cuda: {version: 12.4.1, libraries: [cublas]}
cudnn: 8
nccl: 2
rdma-core: 56.1
ucx: {version: 1.18.1, from: source}
packages: [jq]
env:
  PATH: /opt/app/bin:${PATH}
labels:
  org.opencontainers.image.title: whole stack

# syntax=gpufile
base: nvidia/cuda:10.0-devel-centos7
platforms: [linux/amd64, linux/ppc64le]
cudnn: 7.6.5

# Any deb- or rpm-based image, or an nvidia/cuda tag.
base: ubuntu:22.04
# base, runtime, or devel for compilers and headers.
flavor: runtime

# A version, the start of one, or `latest`.
cuda: 12.4
cudnn: 9
# nccl: 2

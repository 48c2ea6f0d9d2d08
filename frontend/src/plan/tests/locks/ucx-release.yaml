# syntax=gpufile
base: nvidia/cuda:12.4.1-base-ubuntu20.04
ucx: 1.16

# syntax=gpufile
args:
  BASE: ubuntu:22.04
  CUDA: 12.4
base: ${BASE}
cuda: ${CUDA}
targets:
  devel:
    flavor: devel
  # The program loads only the CUDA runtime library, and that is all of CUDA that `base` has.
  runtime:
    flavor: base

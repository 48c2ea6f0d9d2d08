# Its packages are in `data/nvidia.yaml`, and its rules in `model/src/nvidia`.
summary: The CUDA toolkit.
variable: CUDA_VERSION

verify:
  library: libcudart
  files:
    - libcublas*
    - libcudart.so*
    - libcufft*
    - libcufile*
    - libcupti.so*
    - libcurand.so*
    - libcusolver*
    - libcusparse.so*
    - libnpp*
    - libnvblas.so*
    - libnvJitLink.so*
    - libnvjpeg.so*
    - libnvrtc*
    - libnvToolsExt.so*

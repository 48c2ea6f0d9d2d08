summary: cuDNN, in a build for this CUDA release.
variable: CUDNN_VERSION
label: com.nvidia.cudnn.version

nvidia:
  prefixes: [libcudnn]
  packages:
    "0":
      runtime: {deb: "libcudnn{major}", rpm: "libcudnn{major}"}
      devel: {deb: "libcudnn{major}-dev", rpm: "libcudnn{major}-devel"}
    "9":
      runtime: {deb: "libcudnn{major}-cuda-{cuda}", rpm: "libcudnn{major}-cuda-{cuda}"}
      devel: {deb: "libcudnn{major}-dev-cuda-{cuda}", rpm: "libcudnn{major}-devel-cuda-{cuda}"}
      metapackages: [cudnn, "cudnn{major}"]
  companions: ["libcudnn{major}*", "cudnn{major}-*"]
  for-every-cuda: ["libcudnn[0-9]*"]
  cuda-libraries: [cublas, nvrtc]
  versioned-headers: cudnn
  # From its support matrices and release notes.
  hardware:
    is-essential: true
    oldest-gpu: {"8.9": 50, "9.11": 75}
    first-version: {100: "9.7"}
    any-driver-of-major: true

verify:
  library: libcudnn
  files: ["libcudnn*"]
  majors-side-by-side: true

# NVIDIA's repositories, packages and hardware. `model/src/catalog/mod.rs` describes each field.

nvidia:
  url: https://developer.download.nvidia.com/compute/cuda/repos/{distro}/{arch}/
  distros:
    ubuntu: ubuntu{major}{minor}
    debian: debian{major}
    rhel: rhel{major}
    centos: rhel{major}
    ol: rhel{major}
    fedora: fedora{major}
    amzn: amzn{major}
  drivers:
    - cuda-drivers*
    - libnvidia-compute*
    - libnvidia-gl*
    - libnvidia-ml*
    - nvidia-dkms*
    - nvidia-driver*
    - nvidia-kmod*
    - nvidia-open*
  keys: {deb: 3bf863cc.pub, rpm: D42D0685.pub}
  own-keys:
    ubuntu1404: 7fa2af80.pub
    ubuntu1710: 7fa2af80.pub
    rhel6: 7fa2af80.pub
    debian13: 8793F200.pub
    ubuntu2604: 60DF8A40.pub
    rhel10: CDF6BA43.pub
    fedora43: 1940C73E.pub
    fedora44: 73CD9B30.pub
  machine-learning:
    url: https://developer.download.nvidia.com/compute/machine-learning/repos/{distro}/{arch}/
    key: 7fa2af80.pub
    last-cuda: "11.4"
    folders: [ubuntu1404, ubuntu1604, ubuntu1804, ubuntu2004, rhel7, rhel8]
  borrowing: [linux/ppc64le]
  fallback-distro: rhel8
  not-borrowing: [ubuntu1604, ubuntu1804, rhel7, rhel8]

cuda:
  flavors:
    base:
      tools: {required: ["cuda-cudart-{series}"]}
    runtime:
      libraries: {required: ["cuda-libraries-{series}"], optional: ["cuda-nvtx-{series}"]}
    devel:
      libraries: {required: ["cuda-libraries-{dev}-{series}"]}
      tools:
        required:
          - cuda-cudart-{dev}-{series}
          - cuda-driver-{dev}-{series}
          - cuda-minimal-build-{series}
          - cuda-command-line-tools-{series}
          - cuda-nvml-{dev}-{series}
        optional: ["cuda-nvprof-{series}", "cuda-nsight-compute-{series}"]
  flavors-of-8:
    base:
      tools: {required: [cuda-cudart-8-0]}
    runtime:
      libraries:
        required:
          - cuda-cublas-8-0
          - cuda-cufft-8-0
          - cuda-curand-8-0
          - cuda-cusolver-8-0
          - cuda-cusparse-8-0
          - cuda-npp-8-0
          - cuda-nvgraph-8-0
          - cuda-nvrtc-8-0
    devel:
      libraries:
        required:
          - cuda-cublas-dev-8-0
          - cuda-cufft-dev-8-0
          - cuda-curand-dev-8-0
          - cuda-cusolver-dev-8-0
          - cuda-cusparse-dev-8-0
          - cuda-npp-dev-8-0
          - cuda-nvgraph-dev-8-0
          - cuda-nvrtc-dev-8-0
      tools:
        required:
          - cuda-command-line-tools-8-0
          - cuda-core-8-0
          - cuda-cudart-dev-8-0
          - cuda-driver-dev-8-0
          - cuda-misc-headers-8-0
          - cuda-nvml-dev-8-0
  compat: cuda-compat-{series}
  libraries:
    cublas: []
    cufft: [nvjitlink]
    cufile: []
    curand: []
    cusolver: [cublas, cusparse]
    cusparse: [nvjitlink]
    npp: []
    nvfatbin: []
    nvgraph: [curand, cusolver]
    nvjitlink: []
    nvjpeg: []
    nvrtc: []
    nvtx: []
    opencl: []
  library-packages:
    runtime: lib{name}-{series} | cuda-{name}-{series} | lib{name}10
    devel: lib{name}-{dev}-{series} | cuda-{name}-{dev}-{series} | lib{name}-dev | lib{name}-devel

cuda-sysroot:
  required:
    - cuda-cudart-{series}
    - cuda-cudart-{dev}-{series}
    - cuda-driver-{dev}-{series}
    - cuda-nvml-{dev}-{series}
    - cuda-crt-{series} | cuda-nvcc-{series}
  optional: ["cuda-cccl-{series} | cccl-{series}"]

# The first series of a major version has the oldest driver that the whole version runs on. The
# others have the driver that they shipped with.
drivers:
  "8.0": "375.26"
  "9.0": "384.81"
  "9.1": "387.26"
  "9.2": "396.26"
  "10.0": "410.48"
  "10.1": "418.87"
  "10.2": "440.33"
  "11.0": "450.80.02"
  "11.1": "455.32"
  "11.2": "460.32"
  "11.3": "465.19"
  "11.4": "470.82"
  "11.5": "495.29"
  "11.6": "510.47"
  "11.7": "515.65"
  "11.8": "520.61"
  "12.0": "525.60.13"
  "12.1": "530.30"
  "12.2": "535.104"
  "12.3": "545.23"
  "12.4": "550.54"
  "12.5": "555.42"
  "12.6": "560.35"
  "12.8": "570.124"
  "12.9": "575.57"
  "13.0": "580.65.06"
  "13.1": "590.48"
  "13.2": "595.58"
  "13.3": "610.43"
  "13.4": "615"
  "13.5": "620"

gpus:
  20: {from: "8.0", until: 8}
  30: {from: "8.0", until: 10}
  35: {from: "8.0", until: 11}
  37: {from: "8.0", until: 11}
  50: {from: "8.0", until: 12}
  52: {from: "8.0", until: 12}
  60: {from: "8.0", until: 12}
  61: {from: "8.0", until: 12}
  70: {from: "9.0", until: 12}
  75: {from: "10.0"}
  80: {from: "11.0"}
  86: {from: "11.1"}
  87: {from: "11.4"}
  88: {from: "13.2"}
  89: {from: "11.8"}
  90: {from: "11.8"}
  100: {from: "12.8"}
  101: {from: "12.8", until: 12}
  103: {from: "12.9"}
  110: {from: "13.0"}
  120: {from: "12.8"}
  121: {from: "12.9"}

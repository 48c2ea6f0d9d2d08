summary: NCCL, in a build for this CUDA release.
variable: NCCL_VERSION

nvidia:
  prefixes: [libnccl]
  packages:
    "0":
      runtime: {deb: libnccl2, rpm: libnccl}
      devel: {deb: libnccl-dev, rpm: libnccl-devel}
  companions: &all [libnccl, libnccl2, libnccl-dev, libnccl-devel, libnccl-static]
  for-every-cuda: *all
  # From its `makefiles/common.mk`.
  hardware:
    is-essential: true
    oldest-gpu: {"2.5": 35, "2.28": 60}

verify:
  library: libnccl
  files: ["libnccl.so*"]
  # It has the runtime linked in, but logs a line such as `NCCL version 2.21.5+cuda12.4`.
  banner: "NCCL version "
  without: {rdma-core: NCCL uses TCP between hosts}

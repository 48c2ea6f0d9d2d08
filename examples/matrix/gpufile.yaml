# syntax=gpufile
# Six CI images on CentOS 7. `docker buildx bake` builds them all.
targets:
  cpu: {base: "centos:7"}
  cu100: {base: "nvidia/cuda:10.0-cudnn7-devel-centos7"}
  cu101: {base: "nvidia/cuda:10.1-cudnn7-devel-centos7"}
  cu102: {base: "nvidia/cuda:10.2-cudnn8-devel-centos7"}
  cu110: {base: "nvidia/cuda:11.0-cudnn8-devel-centos7"}
  cu112: {base: "nvidia/cuda:11.2.1-cudnn8-devel-centos7"}

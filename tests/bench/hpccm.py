"""A recipe for NVIDIA's HPC Container Maker. It has no block for CUDA or cuDNN, so those are packages."""

base: str = USERARG["BASE"]
cuda: str = USERARG["CUDA"]
rdma_core_version: str | None = USERARG.get("RDMA_CORE")
ucx_version: str | None = USERARG.get("UCX")

repository: str = "https://developer.download.nvidia.com/compute/cuda/repos/rhel8/$(uname -m)/cuda-rhel8.repo"
add_repository: shell = shell(commands=[f"curl -fsSL -o /etc/yum.repos.d/cuda.repo {repository}"])

image = Stage1 if rdma_core_version else Stage0
image += baseimage(image=base, _distro="rockylinux8")
image += add_repository
image += yum(ospackages=[f"cuda-cudart-{cuda}", f"cuda-compat-{cuda}", *USERARG["LIBRARIES"].split()])
image += yum(ospackages=[USERARG["CUDNN"]])

if rdma_core_version:
    Stage0 += baseimage(image=base, _distro="rockylinux8", _as="build")
    Stage0 += gnu(fortran=False)
    Stage0 += yum(ospackages=["cmake", "diffutils", "findutils"])
    Stage0 += rdma_core(version=rdma_core_version)
    if ucx_version:
        Stage0 += add_repository
        headers: list[str] = [f"cuda-cudart-devel-{cuda}", f"cuda-driver-devel-{cuda}", f"cuda-nvml-devel-{cuda}"]
        Stage0 += yum(ospackages=[*headers, f"cuda-nvcc-{cuda}"])
        Stage0 += ucx(version=ucx_version, ofed="/usr/local/rdma-core", enable_mt=True)
    image += Stage0.runtime()

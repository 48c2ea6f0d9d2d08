"""A recipe for NVIDIA's HPC Container Maker, with the distro's RDMA packages."""

cuda: str = USERARG["CUDA"]
cudnn: str = "libcudnn8=" + USERARG["CUDNN"]
keyring: str = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2004/x86_64/cuda-keyring_1.1-1_all.deb"
rdma: list[str] = ["ibverbs-providers", "ibverbs-utils", "infiniband-diags", "rdmacm-utils"]

Stage0 += baseimage(image=USERARG["BASE"])
Stage0 += apt_get(ospackages=["ca-certificates", "curl", *rdma])
Stage0 += shell(commands=[f"curl -fsSL -o /tmp/keyring.deb {keyring}", "dpkg -i /tmp/keyring.deb"])
Stage0 += apt_get(ospackages=[f"cuda-cudart-{cuda}", f"cuda-compat-{cuda}", *USERARG["LIBRARIES"].split(), cudnn])

# As people write it: NVIDIA's chain of base, runtime and cuDNN images, then the distro's RDMA packages.
ARG BASE

FROM $BASE AS rdma
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && \
    curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2004/x86_64/cuda-keyring_1.1-1_all.deb && \
    dpkg -i cuda-keyring_*.deb && rm -rf cuda-keyring_*.deb /var/lib/apt/lists/*
ARG CUDA
RUN apt-get update && apt-get install -y --no-install-recommends cuda-cudart-$CUDA cuda-compat-$CUDA && \
    rm -rf /var/lib/apt/lists/*
ARG PLAIN_LIBRARIES
RUN apt-get update && apt-get install -y --no-install-recommends $PLAIN_LIBRARIES && rm -rf /var/lib/apt/lists/*
ARG CUDNN
RUN apt-get update && apt-get install -y --no-install-recommends libcudnn8=$CUDNN && rm -rf /var/lib/apt/lists/*
RUN apt-get update && apt-get install -y ibverbs-providers ibverbs-utils infiniband-diags rdmacm-utils && \
    rm -rf /var/lib/apt/lists/*

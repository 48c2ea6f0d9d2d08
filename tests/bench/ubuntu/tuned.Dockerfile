# As few runs of apt as NVIDIA's HTTPS allows, with cache mounts and no recommended packages.
ARG BASE

FROM scratch AS keyring
ADD https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2004/x86_64/cuda-keyring_1.1-1_all.deb /keyring.deb

FROM $BASE AS rdma
ARG DEBIAN_FRONTEND=noninteractive
RUN --mount=type=cache,target=/var/cache/apt,sharing=locked --mount=type=cache,target=/var/lib/apt,sharing=locked \
    rm /etc/apt/apt.conf.d/docker-clean && apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates ibverbs-providers ibverbs-utils infiniband-diags rdmacm-utils
ARG CUDA LIBRARIES CUDNN
RUN --mount=type=cache,target=/var/cache/apt,sharing=locked --mount=type=cache,target=/var/lib/apt,sharing=locked \
    --mount=from=keyring,target=/mnt \
    dpkg -i /mnt/keyring.deb && apt-get update && \
    apt-get install -y --no-install-recommends cuda-cudart-$CUDA cuda-compat-$CUDA $LIBRARIES libcudnn8=$CUDNN

# As people write it: NVIDIA's chain of base, runtime, devel and cuDNN images, and throwaway stages that build
# all of rdma-core and UCX with their default options.
ARG BASE

FROM $BASE AS base
ARG CUDA
RUN curl -fsSL -o /etc/yum.repos.d/cuda.repo \
    "https://developer.download.nvidia.com/compute/cuda/repos/rhel8/$(uname -m)/cuda-rhel8.repo"
RUN yum install -y cuda-cudart-$CUDA cuda-compat-$CUDA && yum clean all && rm -rf /var/cache/dnf/*

FROM base AS runtime
ARG PLAIN_LIBRARIES
RUN yum install -y $PLAIN_LIBRARIES && yum clean all && rm -rf /var/cache/dnf/*

FROM $BASE AS build-rdma-core
RUN yum install -y cmake gcc libnl3-devel libudev-devel make ninja-build pandoc pkgconfig python3-Cython \
    python3-devel python3-docutils valgrind-devel wget
ARG RDMA_CORE
RUN wget -q https://github.com/linux-rdma/rdma-core/releases/download/v$RDMA_CORE/rdma-core-$RDMA_CORE.tar.gz
RUN tar -xf rdma-core-*.tar.gz && cd rdma-core-$RDMA_CORE && \
    cmake -B build -G Ninja -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR=lib64 -DCMAKE_INSTALL_SYSCONFDIR=/etc \
        -DCMAKE_INSTALL_SYSTEMD_SERVICEDIR=/usr/lib/systemd/system && \
    DESTDIR=/out ninja -C build install

FROM runtime AS build-ucx
ARG CUDA
RUN yum install -y cuda-minimal-build-$CUDA cuda-driver-devel-$CUDA cuda-nvml-devel-$CUDA \
    diffutils file findutils gcc-c++ libnl3-devel make wget && yum clean all && rm -rf /var/cache/dnf/*
COPY --from=build-rdma-core /out/usr /usr
ARG UCX
RUN wget -q https://github.com/openucx/ucx/releases/download/v$UCX/ucx-$UCX.tar.gz
RUN ldconfig && tar -xf ucx-*.tar.gz && cd ucx-$UCX && \
    ./contrib/configure-release-mt --prefix=/usr --libdir=/usr/lib64 --with-cuda=/usr/local/cuda && \
    make -j"$(nproc)" && make DESTDIR=/out install

FROM runtime AS cuda
ARG CUDNN
RUN yum install -y $CUDNN && yum clean all && rm -rf /var/cache/dnf/*

FROM cuda AS rdma
RUN yum install -y libnl3 systemd-libs && yum clean all && rm -rf /var/cache/dnf/*
COPY --from=build-rdma-core /out/etc /etc
COPY --from=build-rdma-core /out/usr /usr
RUN ldconfig

FROM rdma AS full
COPY --from=build-ucx /out/usr /usr
RUN ldconfig

# The best that Docker's guide gives: stages that run side by side, cache mounts, no weak dependencies or
# documents, lean parallel compiles through ccache, and what changes most at the end.
ARG BASE

FROM $BASE AS base
RUN curl -fsSL -o /etc/yum.repos.d/cuda.repo \
        "https://developer.download.nvidia.com/compute/cuda/repos/rhel8/$(uname -m)/cuda-rhel8.repo" && \
    printf '%s\n' keepcache=True install_weak_deps=False tsflags=nodocs >>/etc/dnf/dnf.conf

FROM base AS tools
ARG TARGETARCH
RUN --mount=type=cache,id=tools-$TARGETARCH,target=/var/cache/dnf,sharing=locked \
    dnf install -y ccache cmake diffutils findutils gcc-c++ libnl3-devel make ninja-build pkgconfig
ENV CCACHE_DIR=/ccache CCACHE_NOHASHDIR=1

FROM tools AS build-rdma-core
ARG RDMA_CORE
WORKDIR /source
RUN --mount=type=cache,id=ccache-$TARGETARCH,target=/ccache \
    curl -fsSL https://github.com/linux-rdma/rdma-core/releases/download/v$RDMA_CORE/rdma-core-$RDMA_CORE.tar.gz | \
        tar -xz --strip-components=1 && \
    cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER=ccache \
        -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR=lib64 -DCMAKE_INSTALL_SYSCONFDIR=/etc \
        -DNO_MAN_PAGES=1 -DNO_PYVERBS=1 -DENABLE_VALGRIND=0 && \
    DESTDIR=/out ninja -C build install/strip

FROM tools AS build-ucx
ARG CUDA
RUN --mount=type=cache,id=tools-$TARGETARCH,target=/var/cache/dnf,sharing=locked \
    dnf install -y --repo='cuda-*' cuda-cudart-devel-$CUDA cuda-driver-devel-$CUDA cuda-nvcc-$CUDA cuda-nvml-devel-$CUDA
ARG UCX
WORKDIR /source
RUN curl -fsSL https://github.com/openucx/ucx/releases/download/v$UCX/ucx-$UCX.tar.gz | tar -xz --strip-components=1
COPY --from=build-rdma-core /out/usr /usr
RUN --mount=type=cache,id=ccache-$TARGETARCH,target=/ccache \
    ldconfig && \
    ./contrib/configure-release-mt --prefix=/usr --libdir=/usr/lib64 --with-cuda=/usr/local/cuda \
        --disable-static --disable-openmp --disable-dependency-tracking --disable-doxygen-doc \
        --without-java --without-go CC='ccache gcc' CXX='ccache g++' CFLAGS='-O3 -g0' CXXFLAGS='-O3 -g0' && \
    make -j"$(nproc)" && make -j"$(nproc)" DESTDIR=/out install-strip

FROM base AS cuda
ARG TARGETARCH CUDA LIBRARIES
RUN --mount=type=cache,id=runtime-$CUDA-$TARGETARCH,target=/var/cache/dnf,sharing=locked \
    dnf install -y --repo='cuda-*' cuda-cudart-$CUDA cuda-compat-$CUDA $LIBRARIES
ARG CUDNN
RUN --mount=type=cache,id=runtime-$CUDA-$TARGETARCH,target=/var/cache/dnf,sharing=locked \
    dnf install -y --repo='cuda-*' $CUDNN

FROM cuda AS rdma
RUN --mount=type=cache,id=tools-$TARGETARCH,target=/var/cache/dnf,sharing=locked \
    dnf install -y --repo=baseos libnl3
COPY --link --from=build-rdma-core /out/etc /etc
COPY --link --from=build-rdma-core /out/usr /usr
RUN ldconfig

FROM rdma AS full
COPY --link --from=build-ucx /out/usr /usr
RUN ldconfig

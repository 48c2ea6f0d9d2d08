# What is taken from distros. `distros.rs` describes each field.

compilers:
  deb: [build-essential]
  rpm: [gcc-c++, make, findutils]

https:
  deb: [ca-certificates, apt (>= 1.6) | apt-transport-https]
  rpm: []

distro-rdma:
  runtime:
    deb: [libibverbs1, ibverbs-providers, librdmacm1, libibumad3, ibverbs-utils, rdmacm-utils, infiniband-diags]
    rpm: [libibverbs, librdmacm, libibumad]
  tools:
    deb: []
    rpm: [libibverbs-utils, librdmacm-utils, infiniband-diags]
  devel:
    deb: [libibverbs-dev, librdmacm-dev, libibumad-dev]
    rpm: [rdma-core-devel]
  sysroot:
    deb: [libibverbs-dev, librdmacm-dev]
    rpm: [rdma-core-devel, libibverbs, librdmacm]
  links: {libibverbs.so: libibverbs.so.1, librdmacm.so: librdmacm.so.1, libibumad.so: libibumad.so.3}

sysroot:
  install:
    deb: [g++, libc6-dev]
    rpm:
      - glibc
      - glibc-devel
      - glibc-headers | glibc-headers-x86 | glibc-devel
      - kernel-headers
      - gcc
      - libgcc
      - libstdc++
      - libstdc++-devel
  for-rdma-core:
    deb: [libnl-3-dev, libnl-route-3-dev]
    # Without the headers, the toolchain's are used.
    rpm: [libnl3, libnl3-devel | libnl3]
  keep:
    - gcc
    - glibc*
    - ibverbs-providers
    - kernel-headers
    - libc6*
    - libgcc*
    - libibverbs*
    - libnl*
    - librdmacm*
    - libstdc++*
    - linux-libc-dev
    - rdma-core-devel

toolchain:
  image: debian:12-slim
  compiler:
    [clang-14, lld-14, binutils, cmake, ninja-build, make, pkgconf, ccache, python3-minimal, xz-utils, bzip2, libnl-3-dev]
  dnf: [python3-dnf, rpm]
  skip:
    - "lib*san[0-9]*"
    - libc-dev-bin
    - libc6-dev
    - libclang1-*
    - libcrypt-dev
    - libgcc-*-dev
    - libnl-3-200
    - libobjc*
    - libstdc++-*-dev
    - linux-libc-dev
    - llvm-*-linker-tools


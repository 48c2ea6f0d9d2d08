# What is taken from distros. `model/src/catalog/distros.rs` describes each field.

compilers:
  deb: [build-essential]
  rpm: [gcc-c++, make, findutils]

https:
  deb: [ca-certificates, apt (>= 1.6) | apt-transport-https]
  rpm: []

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
  keep:
    - gcc
    - glibc*
    - kernel-headers
    - libc6*
    - libgcc*
    - libstdc++*
    - linux-libc-dev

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


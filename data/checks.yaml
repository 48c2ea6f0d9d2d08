# What real images hold, so that the checks can tell a fault from an oddity. `facts.rs` describes each
# field. In patterns, `*` also matches `/`.

processors:
  - {name: amd64, machine: 62, bits: 64, companion: 3, words: [x86_64, x86-64, amd64, x64]}
  - {name: arm64, machine: 183, bits: 64, companion: 40, words: [aarch64, arm64, armv8, sbsa, a64]}
  - {name: ppc64le, machine: 21, bits: 64, companion: 20, words: [ppc64, powerpc64]}
  - {name: s390x, machine: 22, bits: 64, words: [s390]}
  - {name: riscv64, machine: 243, bits: 64, words: [riscv]}
  - {name: "386", machine: 3, bits: 32, words: [i386, i686, x86, ia32]}
  - {name: arm, machine: 40, bits: 32, words: [arm]}

interpreters:
  linux/amd64: /lib64/ld-linux-x86-64.so.2
  linux/arm64: /lib/ld-linux-aarch64.so.1
  linux/ppc64le: /lib64/ld64.so.2

unchecked:
  - /dev
  - /proc
  - /sys
  - "*/lib/debug"
  - "*.debug"
  - "*/firmware"
  - "*/testdata"
  - /usr/include
  - /usr/share/doc
  - /usr/share/locale
  - /usr/share/man
  # Caches of packages that are not installed.
  - "*/.cache"
  - "*conda*/pkgs"
  - "*forge*/pkgs"
  - "*mamba*/pkgs"
  # Profilers bundle Qt, Java, Python and agents for every other platform.
  - "*/nsight*"
  - "*/Nsight*"
  - /usr/local/cuda*/libnsight
  - /usr/local/cuda*/libnvvp

private:
  - /lib/*
  - /lib64/*
  - /usr/lib/*
  - /usr/lib64/*
  - /usr/libexec/*
  - /usr/share/*
  - /usr/src/*
  - /usr/*-linux-*/*
  - /var/*
  - /opt/nvidia/*
  - /opt/rh/*
  - /usr/local/cuda*/*
  - "*/lib/python*/*"
  - "*-packages/*"
  - "*/node_modules/*"
  - "*/gems/*"
  - "*/java*/*"
  - "*/*jdk*/*"
  - "*/jre*/*"
  - "*/plugins/*"
  - "*/lib/openmpi/*"
  - "*/lib/ucc/*"
  - "*/lib/ucx/*"
  - "*/sysroot/*"
  - "*/rustlib/*"

optional:
  # GPUDirect Storage opens them only where there is rdma-core.
  - libcufile_rdma.so*
  - libcuobjclient.so*
  # They want particular versions of ncurses and Python, or CUPTI from off the loader's path.
  - cuda-gdb*
  - nvprof
  - libaccinj64.so*
  - libcuinj64.so*

undeclared:
  # cuSOLVER and nvGRAPH before CUDA 11.
  - libgomp.so.1
  # GPUDirect Storage.
  - libibverbs.so.1
  - libmlx5.so.1
  - libnuma.so.1
  - librdmacm.so.1
  # The tools are built once for all distros, with whichever of these their builder has.
  - libcrypt*
  - libexpat.so*
  - libgmp.so*
  - libncurses*
  - libpython*
  - libssl.so*
  - libtinfo.so*
  - libxml2.so*

desktop: ["libEGL.so*", "libGL*", "libICE.so*", "libOpenGL.so*", "libSM.so*", "libX*", "libasound.so*", "libdrm*", "libxcb*"]

hosts: ["libjvm.so", "libjawt.so", "libpython*", "libperl.so*", "libR.so", "libruby*"]

driver:
  - libcuda.so*
  - libcudadebugger.so*
  - libnvcuvid.so*
  - libnvidia-allocator.so*
  - libnvidia-cfg.so*
  - libnvidia-compiler.so*
  - libnvidia-eglcore.so*
  - libnvidia-encode.so*
  - libnvidia-fatbinaryloader.so*
  - libnvidia-fbc.so*
  - libnvidia-gl*.so*
  - libnvidia-gpucomp.so*
  - libnvidia-ml.so*
  - libnvidia-ngx.so*
  - libnvidia-nvvm*.so*
  - libnvidia-opencl.so*
  - libnvidia-opticalflow.so*
  - libnvidia-ptxjitcompiler.so*
  - libnvidia-rtcore.so*
  - libnvidia-tls.so*
  - libnvoptix.so*
  - lib*_nvidia.so*

injected: ["libnvcudla.so*", "libnvdla_*", "libnvrm_*", "libnvsci*", "libnvidia-nscq.so*", "libdxcore.so"]

numbered-like-cuda: [libcudart, libcublas, libcublasLt, libnvrtc]

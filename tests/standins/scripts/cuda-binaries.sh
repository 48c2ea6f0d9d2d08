#!/bin/bash
# Sorts Debian's copy of CUDA 11.8 back into NVIDIA's packages: OUTPUT/PACKAGE/ is what that package
# has below /usr/local/cuda-11.8.
output=$1 debs=$2 triplet=$3 target=targets/$4

for deb in "$debs"/*.deb; do
    # The other static libraries are gigabytes.
    dpkg-deb --fsys-tarfile "$deb" |
        tar --extract --no-wildcards-match-slash --exclude 'libcu[!d]*_static*.a' --exclude 'lib[!c]*_static*.a'
done
lib=usr/lib/$triplet include=usr/include compiler=usr/lib/nvidia-cuda-toolkit

# give PACKAGE FOLDER FILE...
give() {
    mkdir -p "$output/$1/$2"
    mv "${@:3}" "$output/$1/$2"
}

# Debian takes the execute bit off libraries.
chmod 755 "$lib"/lib{cudart,cublas,cublasLt,nvvm}.so.*.*.* "$lib"/stubs/*

give cuda-cudart "$target/lib" "$lib"/libcudart.so.*
give libcublas "$target/lib" "$lib"/libcublas{,Lt}.so.*
give libcublas-dev "$target/include" "$include"/{cublas*,nvblas}.h
give libcublas-dev "$target/lib/stubs" "$lib"/stubs/libcublas{,Lt}.so
give cuda-driver-dev "$target/lib/stubs" "$lib/stubs/libcuda.so"
give cuda-nvml-dev "$target/lib/stubs" "$lib/stubs/libnvidia-ml.so"
give cuda-nvml-dev "$target/include" "$include/nvml.h"
give cuda-cccl "$target/include" "$include"/{cub,cuda,nv,thrust}
give cuda-profiler-api "$target/include" "$include"/{cuda_profiler_api,cudaProfiler}.h
give cuda-cuobjdump bin usr/bin/cuobjdump

give cuda-nvcc "$target/include" "$include"/{crt,fatbinary_section.h,nvPTXCompiler.h}
give cuda-nvcc bin "$compiler"/bin/{crt,nvcc} usr/bin/{__nvcc_device_query,bin2c,cudafe++,fatbinary,nvlink,ptxas}
give cuda-nvcc nvvm "$compiler/libdevice"
give cuda-nvcc nvvm/bin "$compiler/bin/cicc"
give cuda-nvcc nvvm/include "$include/nvvm.h"
give cuda-nvcc nvvm/lib64 "$lib"/libnvvm.so*
# The lab's images have gcc 12, one more than this nvcc accepts; the real ones have 8 and 9.
cat >"$output/cuda-nvcc/bin/nvcc.profile" <<EOF
TOP = \$(_HERE_)/..
NVVMIR_LIBRARY_DIR = \$(TOP)/nvvm/libdevice
PATH += \$(TOP)/nvvm/bin:\$(_HERE_):
INCLUDES += "-I\$(TOP)/$target/include" -D__NV_NO_HOST_COMPILER_CHECK \$(_SPACE_)
LIBRARIES =+ \$(_SPACE_) "-L\$(TOP)/$target/lib/stubs" "-L\$(TOP)/$target/lib"
EOF

# The runtime has the headers that remain after those of the libraries that stay tiny.
rm -r "$include"/{cuda-gdb,cudalibxt.h,cufft*,curand*,cusolver*,cusparse*,npp*,nv_decode.h,nvjpeg.h,nvrtc.h,nvToolsExt*,nvtx3}
give cuda-cudart-dev "$target/include" "$include"/*
give cuda-cudart-dev "$target/lib" "$lib"/lib{cudadevrt,cudart_static,culibos}.a

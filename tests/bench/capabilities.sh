#!/bin/sh
# Runs in an image, and prints what it can do. The arguments are the CUDA libraries that it must have.
set -eu

# folder_of LIBRARY PROGRAM: where the loader finds that library for that program.
folder_of() {
    dirname "$(ldd "$(command -v "$2")" | awk -v name="$1.so" 'index($1, name) == 1 { print $3 }')"
}

/project/cuda-versions | cut -d' ' -f1,2
for library; do
    basename "$(realpath "$(ldconfig -p | awk -v name="lib$library.so." 'index($1, name) == 1 { print $NF; exit }')")"
done
if command -v ibv_devinfo >/dev/null; then
    (cd "$(folder_of libibverbs ibv_devinfo)" && realpath libibverbs.so.1 libibverbs/*.so | sed 's,.*/,,')
fi
if command -v ucx_info >/dev/null; then
    ucx_info -v | grep 'Library version'
    ucx_info -d | grep 'Transport:' | sort -u
    (cd "$(folder_of libuct ucx_info)/ucx" && ls libuc[mt]_*.so.0)
fi

#!/bin/sh
# Runs in an image, and prints what it can do. The arguments are the CUDA libraries that it must have.
# Results go through variables, because a pipe or an argument would hide a failure.
set -eu

# folder_of LIBRARY PROGRAM: where the loader finds that library for that program.
folder_of() {
    ldd "$(command -v "$2")" | sed -n "s,^\s*$1\.so.* => \(/.*\)/.*,\1,p" | grep .
}

versions=$(/project/cuda-versions)
echo "$versions" | cut -d' ' -f1,2
for library; do
    file=$(realpath -e "$(ldconfig -p | awk -v name="lib$library.so." 'index($1, name) == 1 { print $NF; exit }')")
    basename "$file"
done
if command -v ibv_devinfo >/dev/null; then
    folder=$(folder_of libibverbs ibv_devinfo)
    files=$(realpath -e "$folder"/libibverbs.so.1 "$folder"/libibverbs/*.so)
    echo "$files" | awk -F/ '{ print $NF }'
fi
if command -v ucx_info >/dev/null; then
    ucx_info -v | grep 'Library version'
    transports=$(ucx_info -d | grep 'Transport:')
    echo "$transports" | sort -u
    folder=$(folder_of libuct ucx_info)
    (cd "$folder/ucx" && ls libuc[mt]_*.so.0)
fi

#!/bin/bash
# Signs every package below FOLDER.
folder=$1 keys=$2

shopt -s globstar nullglob
sign_as "$keys" nvidia
rpms=("$folder"/**/*.rpm)
((${#rpms[@]} == 0)) || sign_rpms "${rpms[@]}"
for deb in "$folder"/**/*.deb; do
    # NVIDIA's debs end with this member, which dpkg and apt ignore.
    printf 'Version: 4\nRole: builder\nFile: %s\n' "${deb##*/}" | gpg --batch --clearsign >_gpgbuilder
    ar qD "$deb" _gpgbuilder
done

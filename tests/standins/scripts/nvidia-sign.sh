#!/bin/bash
# Signs every package below FOLDER.
folder=$1 keys=$2

sign_as "$keys" nvidia
sign_rpms "$folder"/rhel8/*/*.rpm
for deb in "$folder"/ubuntu2004/*/*.deb; do
    # NVIDIA's debs end with this member, which dpkg and apt ignore.
    printf 'Version: 4\nRole: builder\nFile: %s\n' "${deb##*/}" | gpg --batch --clearsign >_gpgbuilder
    ar qD "$deb" _gpgbuilder
done

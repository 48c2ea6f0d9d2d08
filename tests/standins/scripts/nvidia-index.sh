#!/bin/bash
# Makes NVIDIA's repositories from the folders in each POOL/repos.
output=$1 keys=$2
shift 2
address=developer.download.nvidia.com/compute/cuda/repos
repos=$output/www/$address

# checksums FIELD PROGRAM: in NVIDIA's layout, with its wide padding.
checksums() {
    local file
    echo "$1:"
    for file in Packages Packages.gz; do
        printf ' %s %32s %s\n' "$("$2" <"$file" | cut -d' ' -f1)" "$(stat --format %s "$file")" "$file"
    done
}

index_flat_repository() (
    cd "$1" || exit
    apt-ftparchive packages . >"$OLDPWD/Packages"
    mv "$OLDPWD/Packages" .
    gzip --keep --no-name Packages
    {
        printf '%s\n' 'Origin: NVIDIA' 'Label: NVIDIA CUDA' "Architecture: ${1##*/}"
        date --utc --date "@$SOURCE_DATE_EPOCH" '+Date: %a, %d %b %Y %T +0000'
        checksums MD5Sum md5sum
        checksums SHA1 sha1sum
        checksums SHA256 sha256sum
        echo 'Acquire-By-Hash: no'
    } >Release
    sign_release .
)

mkdir -p "$repos"
for pool; do
    cp -al "$pool"/repos/* "$repos"
done
sign_as "$keys" nvidia

for folder in "$repos"/ubuntu2004/*; do
    index_flat_repository "$folder"
    cp "$keys/nvidia.asc" "$folder/3bf863cc.pub"
done

for folder in "$repos"/rhel8/*; do
    index_rpms "$folder"
    cp "$keys/nvidia.asc" "$folder/D42D0685.pub"
    id=cuda-rhel8-${folder##*/} url=https://$address/rhel8/${folder##*/}
    printf '%s\n' "[$id]" "name=$id" "baseurl=$url" enabled=1 gpgcheck=1 "gpgkey=$url/D42D0685.pub" \
        >"$folder/cuda-rhel8.repo"
done

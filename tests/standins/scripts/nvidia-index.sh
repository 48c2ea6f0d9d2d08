#!/bin/bash
# Makes NVIDIA's repositories from the folders in each POOL/compute, of which the later win.
output=$1 keys=$2
shift 2
address=developer.download.nvidia.com/compute
compute=$output/www/$address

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

mkdir -p "$compute"
for pool; do
    cp -al --remove-destination "$pool"/compute/* "$compute"
done
sign_as "$keys" nvidia

for folder in "$compute"/cuda/repos/ubuntu2004/*; do
    index_flat_repository "$folder"
    cp "$keys/nvidia.asc" "$folder/3bf863cc.pub"
done

for folder in "$compute"/*/repos/rhel?/*; do
    index_rpms "$folder"
done

for folder in "$compute"/cuda/repos/rhel?/*; do
    cp "$keys/nvidia.asc" "$folder/D42D0685.pub"
    place=${folder#*/cuda/repos/}
    id=cuda-${place/\//-} url=https://$address/cuda/repos/$place
    printf '%s\n' "[$id]" "name=$id" "baseurl=$url" enabled=1 gpgcheck=1 "gpgkey=$url/D42D0685.pub" \
        >"$folder/cuda-${place%/*}.repo"
done

# The key that signs the machine-learning folders, and signed the others until 2022.
for folder in "$compute"/*/repos/*/*; do
    cp "$keys/nvidia.asc" "$folder/7fa2af80.pub"
done

# NVIDIA's image recipes pin these files by checksum.
cd "$output/www" || exit
sha256sum "$address"/machine-learning/repos/*/*/libcudnn7-*.rpm "$address"/redist/*/*/* >"$output/checksums"

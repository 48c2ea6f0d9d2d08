#!/bin/bash
# Fills Ubuntu's focal-updates, for amd64, with what these packages need beyond the release's own.
# No image is made from this suite, so a change here rebuilds little.
output=$1 keys=$2 packages=$3

wanted=(libopenmpi-dev libucx-dev openmpi-bin ucx-utils)

open_archive amd64 deb bookworm main
archive --simulate install "${wanted[@]}" | awk '$1 == "Inst" { print $2 }' | sort >closure.list
mapfile -t missing < <(comm -23 closure.list "$packages/amd64/ubuntu.list")
ubuntu=$output/www/archive.ubuntu.com/ubuntu
download_into "$ubuntu/pool/updates" "${missing[@]}"

cd "$ubuntu" || exit
suite=dists/focal-updates
for component in main restricted universe multiverse; do
    install -D --mode 644 /dev/null "$suite/$component/binary-amd64/Packages"
done
apt-ftparchive --no-sha1 --no-sha512 packages pool >"$suite/main/binary-amd64/Packages"
apt-ftparchive -o APT::FTPArchive::Release::Suite=focal-updates release "$suite" >Release
mv Release "$suite"
sign_as "$keys" ubuntu
sign_release "$suite"

#!/bin/bash
# Makes a signing key for each vendor, so that trusting the wrong one fails.
output=$1
public=$output/www/files.lab.test/keys
mkdir -p "$public"

# The agent's socket needs a short path. This mount is private, and ends with the script.
mount -t tmpfs -o mode=700 tmpfs /run
export GNUPGHOME=/run

for vendor in almalinux debian nvidia ubuntu; do
    address=$vendor@lab.test
    # Dated long ago, so that it is valid whatever a clock says.
    gpg --batch --quiet --passphrase '' --faked-system-time 20200101T000000 \
        --quick-generate-key "Stand-in for $vendor <$address>" rsa2048 sign never
    gpg --batch --export-secret-keys "$address" >"$output/$vendor.secret"
    gpg --export "$address" >"$output/$vendor.gpg"
    gpg --export --armor "$address" | tee "$output/$vendor.asc" >"$public/$vendor.asc"
    gpg --with-colons --fingerprint "$address" | awk -F: '$1 == "fpr" { print $10 }' >"$public/$vendor.fingerprint"
done

#!/bin/bash
# Makes CentOS's three keys: the distro's, that for ppc64le, and that for software collections.
output=$1

# The agent's socket needs a short path. This mount is private, and ends with the script.
mount -t tmpfs -o mode=700 tmpfs /run
export GNUPGHOME=/run

for signer in centos altarch sclo; do
    gpg --batch --quiet --passphrase '' --faked-system-time 20200101T000000 \
        --quick-generate-key "Stand-in for $signer <$signer@lab.test>" rsa2048 sign never
    gpg --batch --export-secret-keys "$signer@lab.test" >"$output/$signer.secret"
    gpg --export --armor "$signer@lab.test" >"$output/$signer.asc"
done

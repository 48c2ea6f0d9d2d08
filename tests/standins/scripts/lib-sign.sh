#!/bin/bash
# Signing with one of the lab's keys.

# sign_as KEYS VENDOR: makes that vendor's key gpg's only one.
sign_as() {
    # The agent's socket needs a short path. This mount is private, and ends with the script.
    [[ ${GNUPGHOME:-} == /run/keys.* ]] || mount -t tmpfs tmpfs /run
    GNUPGHOME=$(mktemp --directory /run/keys.XXXXXX)
    export GNUPGHOME
    gpg --batch --quiet --import "$1/$2.secret"
}

# sign_release FOLDER: adds both kinds of signature to FOLDER/Release.
sign_release() {
    gpg --batch --digest-algo SHA256 --clearsign --output "$1/InRelease" "$1/Release"
    gpg --batch --digest-algo SHA512 --detach-sign --armor --output "$1/Release.gpg" "$1/Release"
}

# sign_rpms FILE...
sign_rpms() {
    rpmsign --addsign --define '__gpg /usr/bin/gpg' --define '_gpg_name lab.test' "$@" >/dev/null
}

# index_rpms FOLDER: writes a signed repodata/ there.
index_rpms() {
    createrepo_c --quiet --general-compress-type gz "$1"
    gpg --batch --digest-algo SHA512 --detach-sign --armor "$1/repodata/repomd.xml"
    gpg --export --armor >"$1/repodata/repomd.xml.key"
}

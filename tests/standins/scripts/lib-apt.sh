#!/bin/bash
# An apt that uses this machine's mirror and proxy, and takes nothing to be installed.

# open_archive ARCHITECTURE TYPE SUITE COMPONENT...: points `archive` at that part of Debian.
open_archive() {
    local architecture=$1 type=$2 state mirror
    shift 2
    state=$(mktemp --directory --tmpdir="$PWD")
    # shellcheck disable=SC2016 # These are apt's variables.
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 == "bookworm" && !found++ { print $2 }')
    : "${mirror:?this machine has no apt source for Debian 12}"

    mkdir -p "$state"/{lists,cache/archives}/partial "$state/empty"
    touch "$state/status"
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $*" >"$state/sources.list"
    archive_settings=$state/apt.conf
    cat >"$archive_settings" <<EOF
#clear APT::Architectures;
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
APT { Architecture "$architecture"; Architectures "$architecture"; Install-Recommends "false"; Sandbox::User "root"; };
Acquire { Languages "none"; Retries "3"; GzipIndexes "false"; };
Dir::State { lists "$state/lists"; status "$state/status"; extended_states "$state/extended_states"; };
Dir::Cache "$state/cache" { pkgcache "pkgcache.bin"; srcpkgcache "srcpkgcache.bin"; };
Dir::Etc { sourcelist "$state/sources.list"; sourceparts "$state/empty"; preferencesparts "$state/empty"; };
EOF
    archive update --error-on=any
}

# archive ARGUMENT...: apt-get, on the archive that was opened last.
archive() {
    apt-get --config-file "$archive_settings" --quiet "$@"
}

# download_into FOLDER PACKAGE...: saves each as FOLDER/PACKAGE.deb.
download_into() (
    mkdir -p "$1"
    cd "$1" || exit
    archive download "${@:2}"
    for file in *_*.deb; do
        mv "$file" "${file%%_*}.deb"
    done
)

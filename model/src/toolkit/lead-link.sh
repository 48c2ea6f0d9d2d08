#!/bin/sh
# Makes the link $1 lead to the toolkit in $2, if something has put it elsewhere.
lead_link() {
    # shellcheck disable=SC3013 # Every distro's sh has -ef.
    if [ ! -d "$2" ] || [ ! -L "$1" ] || [ "$1" -ef "$2" ]; then
        return
    fi
    case $(readlink "$1") in
    /etc/alternatives/*)
        # Up to 11.2, NVIDIA's packages offer no alternative. A choice by hand outlasts later installs.
        update-alternatives --set "${1##*/}" "$2" 2>/dev/null || {
            update-alternatives --install "$1" "${1##*/}" "$2" 0
            update-alternatives --set "${1##*/}" "$2"
        }
        ;;
    *) ln -sfn -- "$2" "$1" ;;
    esac
}

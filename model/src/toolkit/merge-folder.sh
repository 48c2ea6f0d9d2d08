#!/bin/sh
# Moves what is in the folder $1 into $2, and removes it. A name that both have stays, and so does its folder.
merge_folder() (
    for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        place=$2/${entry##*/}
        if [ ! -e "$entry" ] && [ ! -L "$entry" ] || rmdir "$entry" 2>/dev/null; then
            continue
        elif [ ! -e "$place" ] && [ ! -L "$place" ]; then
            mv -- "$entry" "$place"
        elif [ -d "$entry" ] && [ ! -L "$entry" ] && [ -d "$place" ]; then
            merge_folder "$entry" "$place"
        fi
    done
    rmdir "$1" 2>/dev/null || true
)

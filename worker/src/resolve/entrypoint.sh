#!/bin/bash
# Shows the .txt files and sources the .sh files of entrypoint.d, in name order, then runs the command.
for part in /opt/nvidia/entrypoint.d/*; do
    case $part in
    *.txt) cat "$part" ;;
    *.sh)
        # shellcheck source=/dev/null
        . "$part"
        ;;
    esac
done
unset part

[ $# -gt 0 ] || set -- /bin/bash
exec "$@"

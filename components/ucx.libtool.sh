# shellcheck shell=sh
# Does what UCX's makefiles ask of libtool, for shared libraries on Linux only, and without linking
# again to install. A .lo is the object itself; a .la holds the arguments that link its library.
set -eu
while [ "${1#--mode=}" = "$1" ]; do shift; done
mode=${1#--mode=}
shift

if [ "$mode" = install ]; then
    for destination; do :; done
    case $* in *.la\ *) ;; *) exec "$@" ;; esac
    for file; do
        case $file in *.la) cp --no-dereference ".libs/${file%.la}".so* "$destination" ;; esac
    done
    exit
fi

previous='' source='' folder='' interface=0:0:0 objects='' needs=''
for word; do
    shift
    case $previous:$word in
    -Xlinker:*) set -- "$@" "$word" && word='' ;;
    -o:*) output=$word ;;
    -rpath:*) folder=$word ;;
    -version-info:*) interface=$word ;;
    *:-o | *:-rpath | *:-version-info | *:-no-suppress) ;;
    *.c) source=$word ;;
    *.la) set -- "$@" "@$word" && needs="$needs @$(realpath "$word")" ;;
    *.lo) set -- "$@" "$word" && objects="$objects $PWD/$word" ;;
    *:-[lL]*) set -- "$@" "$word" && needs="$needs $word" ;;
    *) set -- "$@" "$word" ;;
    esac
    previous=$word
done

# Half of a typical file's time goes into headers that its whole folder includes, so they are parsed once.
compile_with_shared_headers() {
    case $PWD/$source in
    */src/ucp/*.c) header=ucp/proto/proto_common.inl ;;
    */src/uct/*.c) header=uct/base/uct_iface.h ;;
    */src/ucs/*.c) header=ucs/sys/sys.h ;;
    *) return 1 ;;
    esac
    # A file's own macro could be meant for those headers.
    awk '/^# *(define|undef)/ { own = 1 } own && /^# *include/ { exit 1 }' "$source" || return 1
    {
        flock 9
        [ -e shared.h ] || {
            printf '#include <%s>\n' config.h "$header" >shared.h
            LAUNCHER='' "$@" -Xclang -fno-pch-timestamp -x c-header shared.h -o shared.pch
        }
    } 9<.
    "$@" -include-pch shared.pch "$source" -o "$output"
}

case $output in
*.lo)
    # shellcheck disable=SC2086 # Several flags.
    set -- "$@" ${PIC_FLAGS:?}
    compile_with_shared_headers "$@" 2>/dev/null || exec "$@" ${source:+"$source"} -o "$output"
    exit
    ;;
*.la) ;;
*)
    # Not for libraries: a module may need another only to look up its symbols by name.
    compiler=$1
    shift
    exec "$compiler" -Wl,--as-needed "$@" -o "$output"
    ;;
esac

if [ -z "$folder" ]; then
    echo "-Wl,--start-lib $objects -Wl,--end-lib $needs" >"$output"
    exit
fi

IFS=: read -r current revision age <<END
$interface
END
link=${output%.la}.so
soname=$link.$((current - age))
file=$soname.$age.$revision
mkdir -p .libs
"$@" -shared -Wl,-soname,"$soname" -o ".libs/$file"
ln -sf "$file" ".libs/$soname"
ln -sf "$file" ".libs/$link"
[ "$folder" = "${LIBDIR:?}" ] || needs="$needs -Wl,-rpath,$folder"
echo "$PWD/.libs/$file $needs" >"$output"

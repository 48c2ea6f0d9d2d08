# shellcheck shell=sh
# Sets up a cross-compile against /sysroot, and unpacks the source into the current folder.
# The component's own script follows, and installs under /out.
set -eu
: "${TRIPLET:?}" "${PROCESSOR:?}" "${LIBDIR:?}"

# Every path is the same in each build, so a new patch version finds most of its objects cached.
export CCACHE_DIR=/ccache CCACHE_NOHASHDIR=1 CCACHE_STATSLOG=/tmp/ccache.log
export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,pch_defines,time_macros
# The compiler lists a file's headers, which saves running the preprocessor first.
export CCACHE_DEPEND=1
# ccache checks each object that it takes from its folder, but would believe settings and a table of inodes there.
export CCACHE_CONFIGPATH=/dev/null CCACHE_TEMPDIR=/tmp/ccache CCACHE_NOINODECACHE=1
export PKG_CONFIG_SYSROOT_DIR=/sysroot
export PKG_CONFIG_LIBDIR="/sysroot/usr/lib/$TRIPLET/pkgconfig:/sysroot/usr/lib64/pkgconfig"
export PATH="/tmp/bin:$PATH" SOURCE_DATE_EPOCH=0

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

# in_sysroot PATTERN: the path that ends so, of the newest gcc that has one. Variants for 32 bits do not count.
in_sysroot() {
    found=$(find /sysroot/usr/lib* /sysroot/usr/include -path "*/$1" ! -path '*/32/*' | sort -V | tail -n 1)
    [ -n "$found" ] || fail "the distro's packages to compile against have no $1"
    echo "$found"
}

# link_library NAME.so.N: provides NAME.so, for the linker to fall back on.
link_library() {
    library=$(in_sysroot "$1")
    ln -sf "$library" "/tmp/lib/${1%.*}"
}

mkdir -p /tmp/bin /tmp/lib /tmp/source

# clang would find gcc's files only under the vendors' names that it knows.
start_file=$(in_sysroot crtbegin.o)
cxx_header=$(in_sysroot cxxabi.h)
cxx_settings=$(in_sysroot bits/c++config.h)
gcc=${start_file%/*}
flags="-B$gcc -L$gcc -L/tmp/lib"
for folder in "${cxx_header%/*}" "${cxx_settings%/bits/*}" "${cxx_header%/*}/backward"; do
    flags="$flags -stdlib++-isystem$folder"
done
# On x86_64, Red Hat has this link in the package of the C++ compiler itself.
link_library libstdc++.so.6

# With libgcc's helpers, arm64 code uses the faster atomic instructions wherever the processor has them.
if [ "$PROCESSOR" = aarch64 ] && grep -q __aarch64_have_lse_atomics "$gcc/libgcc.a"; then
    flags="$flags -moutline-atomics"
fi

# Wrappers, because some probes drop flags. Warnings cost time, and only probes need them.
for pair in cc:clang c++:clang++; do
    cat >"/tmp/bin/${pair%:*}" <<WRAPPER
#!/bin/sh
exec \${LAUNCHER:-} /usr/lib/llvm-14/bin/${pair#*:} --target=$TRIPLET --sysroot=/sysroot \\
    $flags -fuse-ld=lld -Wl,--threads=1 -Qunused-arguments \${LAUNCHER:+-MD -w} "\$@"
WRAPPER
    chmod +x "/tmp/bin/${pair%:*}"
done
ln -sf /usr/lib/llvm-14/bin/ld.lld /tmp/bin/ld

cd /tmp/source
# A second step finds the first one's work.
[ -n "$(ls)" ] || tar --extract --file /source/archive --strip-components=1 --no-same-owner

# finish NAME LICENCE...
finish() {
    folder="/out/usr/share/licenses/$1"
    shift
    mkdir -p "$folder"
    install -m 644 "$@" "$folder"
    echo "ccache: $(grep -c _cache_hit "$CCACHE_STATSLOG") objects reused, $(grep -cx cache_miss "$CCACHE_STATSLOG") compiled"
}

# shellcheck shell=sh
# Builds only what UCX links against, so that UCX can be configured while the rest is compiled.

# Host daemons and their start-up files are of no use in an image, and tests are not shipped.
sed -i -E '/add_subdirectory\((ibacm|iwpmd|srp_daemon|rdma-ndd|kernel-boot|.*tests)\)/d' CMakeLists.txt
# Each of these probes for a warning, and warnings are off.
sed -i '/^RDMA_AddOptCFlag(CMAKE_C_FLAGS HAVE_C_W.*)$/d' CMakeLists.txt

# Every file includes config.h, so with the version in there no object would be reused for the next.
sed -i '/define PACKAGE_VERSION /d' buildlib/config.h.in
version=$(sed -n 's/^set(PACKAGE_VERSION \(".*"\))$/\1/p' CMakeLists.txt)
grep -rlwZ --include='*.[ch]' PACKAGE_VERSION . | xargs -0r sed -i "s/\bPACKAGE_VERSION\b/$version/g"

# Where a distro has libnl without its headers, the toolchain's serve: they are the same for all platforms.
if ! pkg-config --exists libnl-3.0 libnl-route-3.0; then
    mkdir -p /tmp/libnl
    cp -R /usr/include/libnl3/netlink /tmp/libnl
    for name in nl-3 nl-route-3; do
        link_library "lib$name.so.200"
        printf '%s\n' "Name: lib$name" Description: 'Version: 3' 'Cflags: -I/tmp/libnl' "Libs: -l$name" >"/tmp/libnl/lib$name.0.pc"
    done
    export PKG_CONFIG_LIBDIR=/tmp/libnl
    unset PKG_CONFIG_SYSROOT_DIR
fi

cmake -S . -B /tmp/build -G Ninja -Wno-dev \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$PROCESSOR" \
    -DCMAKE_C_COMPILER=/tmp/bin/cc -DCMAKE_SYSROOT=/sysroot \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_SKIP_RPATH=ON \
    -DCMAKE_EXE_LINKER_FLAGS=-s -DCMAKE_SHARED_LINKER_FLAGS=-s -DCMAKE_MODULE_LINKER_FLAGS=-s \
    -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="${LIBDIR#/usr/}" \
    -DCMAKE_INSTALL_SYSCONFDIR=/etc -DCMAKE_INSTALL_RUNDIR=/run -DCMAKE_INSTALL_PERLDIR=/usr/share/perl5 \
    -DNO_MAN_PAGES=1 -DNO_PYVERBS=1 -DENABLE_VALGRIND=0

set --
for folder in kernel-headers libibverbs librdmacm libibumad libibmad providers/mlx5 providers/efa; do
    [ ! -d "$folder" ] || set -- "$@" "$folder/install"
done
LAUNCHER=ccache DESTDIR=/tmp/early ninja -C /tmp/build "$@"

# UCX gets the headers, and libraries that hold only the public symbols. A version that changes
# neither leaves UCX's inputs as they were.
mkdir -p "/out$LIBDIR"
cp -R /tmp/early/usr/include /out/usr
for library in "/tmp/early$LIBDIR"/lib*.so; do
    nm --dynamic --defined-only "$library" | awk -F '[ @]+' '
        $2 ~ /[TWi]/ && /@@/ && $4 !~ /PRIVATE/ { print "void " $3 "(void) {}"; names[$4] = names[$4] $3 ";" }
        END { for (version in names) print version " { " names[version] " };" | "sort -V >/tmp/stub.map" }' >/tmp/stub.c
    cc -w -shared -nostdlib -fPIC /tmp/stub.c -Wl,--version-script=/tmp/stub.map \
        -Wl,-soname,"$(readlink "$library")" -o "/out${library#/tmp/early}"
done

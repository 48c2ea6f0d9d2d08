# shellcheck shell=sh
# Host daemons and their start-up files are of no use in an image, and tests are not shipped.
sed -i -E '/add_subdirectory\((ibacm|iwpmd|srp_daemon|rdma-ndd|kernel-boot|.*tests)\)/d' CMakeLists.txt

cmake -S . -B /tmp/build -G Ninja -Wno-dev \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$PROCESSOR" \
    -DCMAKE_C_COMPILER=/tmp/bin/cc -DCMAKE_SYSROOT=/sysroot \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_SKIP_RPATH=ON \
    -DCMAKE_EXE_LINKER_FLAGS=-s -DCMAKE_SHARED_LINKER_FLAGS=-s -DCMAKE_MODULE_LINKER_FLAGS=-s \
    -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="${LIBDIR#/usr/}" \
    -DCMAKE_INSTALL_SYSCONFDIR=/etc -DCMAKE_INSTALL_RUNDIR=/run -DCMAKE_INSTALL_PERLDIR=/usr/share/perl5 \
    -DNO_MAN_PAGES=1 -DNO_PYVERBS=1 -DENABLE_VALGRIND=0
LAUNCHER=ccache DESTDIR=/out ninja -C /tmp/build install

for file in "$LIBDIR/libibverbs.so.1" "$LIBDIR/librdmacm.so.1" "$LIBDIR/libmlx5.so.1" /etc/libibverbs.d/mlx5.driver; do
    [ -e "/out$file" ] || fail "the build did not produce $file"
done
finish rdma-core COPYING.*

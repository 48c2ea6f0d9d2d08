# shellcheck shell=sh
# UCX's configure runs meanwhile, and can use only one core.
LAUNCHER=ccache DESTDIR=/out nice ninja -C /tmp/build install

for file in "$LIBDIR/libibverbs.so.1" "$LIBDIR/librdmacm.so.1" "$LIBDIR/libmlx5.so.1" /etc/libibverbs.d/mlx5.driver; do
    [ -e "/out$file" ] || fail "the build did not produce $file"
done
finish rdma-core COPYING.*

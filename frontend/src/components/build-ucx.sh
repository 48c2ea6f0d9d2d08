# shellcheck shell=sh
modules="uct_ib uct_rdmacm uct_cma"
if [ -n "$CUDA_HOME" ]; then
    modules="$modules uct_cuda ucm_cuda"
    set -- --with-cuda="/sysroot$CUDA_HOME" "$@"
else
    set -- --without-cuda "$@"
fi

# A build name that differs from the host's stops configure from running target programs, also when
# both are for the same processor. Warnings are off because UCX makes them errors, and which there
# are depends on the compiler.
./configure --quiet --build="$(uname -m)-gpufile-linux-gnu" --host="$TRIPLET" --with-sysroot=/sysroot \
    --prefix=/usr --libdir="$LIBDIR" --sysconfdir=/etc \
    --disable-logging --disable-debug --disable-assertions --disable-params-check --enable-mt \
    --disable-static --disable-openmp --disable-dependency-tracking --disable-doxygen-doc \
    --with-verbs=/sysroot/usr --with-rdmacm=/sysroot/usr \
    --without-java --without-go --without-knem --without-xpmem --without-rocm --without-ze \
    --without-gdrcopy --without-fuse3 --without-bfd --without-gda --without-mad --disable-option-checking \
    CC=cc CXX=c++ LD=ld AR=ar NM=nm RANLIB=ranlib STRIP=: \
    CFLAGS="-O3 -g0 -w" CXXFLAGS="-O3 -g0 -w" LDFLAGS="-Wl,-s -Wl,--as-needed" "$@"

# The top level would also build test programs and examples.
echo "SUBDIRS := \$(filter src/%,\$(SUBDIRS))" >>Makefile
LAUNCHER=ccache make --silent -j"$(nproc)"
make --silent -j"$(nproc)" LIBTOOLFLAGS=--quiet DESTDIR=/out install >/dev/null

keep_licences ucx LICENSE
for module in $modules; do
    expect "$LIBDIR/ucx/lib$module.so.0"
done

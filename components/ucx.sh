# shellcheck shell=sh
modules="ib rdmacm cma${CUDA_HOME:+ cuda}"
for flag; do
    case $flag in
    --with-*=no | --with-*=guess) ;;
    --with-soname-suffix*) fail "${flag%%=*} renames the libraries, so programs that need UCX would not find them" ;;
    --with-*)
        name=${flag#--with-}
        case ${name%%=*} in
        cuda | efa | gaudi | gda | gdrcopy | knem | mad | mlx5 | rocm | ugni | xpmem | ze) modules="$modules ${name%%=*}" ;;
        esac
        ;;
    esac
    case $flag in
    --with-* | --without-* | --enable-* | --disable-*)
        # configure's own check is off, because some versions lack some of our flags.
        option=$(echo "${flag%%=*}" | sed 's/^--//; s/^without/with/; s/^disable/enable/; s/[-+.]/_/g')
        grep -qxF -- "$option" configure || fail "this version's configure has no option ${flag%%=*}"
        ;;
    esac
done
if [ -n "$CUDA_HOME" ]; then
    # The flags end up in config.h, where CUDA's version would keep every object from being reused.
    ln -s "/sysroot$CUDA_HOME" /tmp/cuda
    set -- --with-cuda=/tmp/cuda "$@"
    # CUDA 13 has this type only under its versioned name, which it has had since 11.7.
    sed -i 's/\bPFN_cuMemGetHandleForAddressRange\b/&_v11070/' src/uct/cuda/cuda_copy/cuda_copy_md.c
else
    set -- --without-cuda "$@"
fi

# 1.22.0 lacks this include, and on ppc64le no other header brings it.
if grep -q UCS_INFINITY src/ucs/time/time.h; then
    sed -i '/#include <math.h>/a #include <ucs/sys/math.h>' src/ucs/time/time.h
fi

# A build name that differs from the host's stops configure from running target programs, also when
# both are for the same processor. Warnings are off because UCX makes them errors, and which there
# are depends on the compiler.
./configure --quiet --build="$(uname -m)-gpufile-linux-gnu" --host="$TRIPLET" --with-sysroot=/sysroot \
    --prefix=/usr --libdir="$LIBDIR" --sysconfdir=/etc \
    --disable-logging --disable-debug --disable-assertions --disable-params-check --enable-mt \
    --disable-static --disable-openmp --disable-dependency-tracking --disable-doxygen-doc --disable-numa \
    --with-verbs=/sysroot/usr --with-rdmacm=/sysroot/usr \
    --without-java --without-go --without-knem --without-xpmem --without-rocm --without-ze \
    --without-gdrcopy --without-fuse3 --without-bfd --without-gda --without-mad --disable-option-checking \
    CC=cc CXX=c++ LD=ld AR=ar NM=nm RANLIB=ranlib STRIP=: \
    CFLAGS="-O3 -g0 -w" CXXFLAGS="-O3 -g0 -w" LDFLAGS=-Wl,-s "$@"

# Unable to run its probe, it has taken arm64's timer to be missing.
[ "$PROCESSOR" != aarch64 ] || sed -i 's/HAVE_HW_TIMER 0/HAVE_HW_TIMER 1/' config.h

# lld lacks this flag. From 1.13 on, configure makes the same choice.
sed -i 's/-Wl,-dynamic-list-data/-Wl,-export-dynamic/' src/tools/perf/Makefile

# It only warns about much of what it cannot find, and the image would then fall back to TCP.
for module in $modules; do
    grep -qE "_MODULES \".*:${module}[:\"]" config.h ||
        fail "configure has left out UCX's $module transport: it is turned off, or its libraries are missing"
done

# Every file includes config.h, so one new answer about rdma-core would keep all objects from being reused.
# Answers that only InfiniBand's code asks for move to a header that just the asking files include.
search() { grep -r --binary-files=without-match --exclude='Makefile*' --exclude='*.m4' --exclude=build_config.h "$@"; }
search -hoE 'HAVE_\w+' --exclude-dir=ib src /sysroot/usr/include >/tmp/shared-macros
grep -owE 'HAVE_\w+' config.h | grep -vxFf /tmp/shared-macros >/tmp/ib-macros
search -lZwFf /tmp/ib-macros src | xargs -0r sed -i '1i #include <ib-config.h>\n#line 1'
# `ucx_info -b` still lists them all.
make --silent -C src/tools/info build_config.h
grep -wFf /tmp/ib-macros config.h | grep '^#define' >ib-config.h
grep -vwFf /tmp/ib-macros config.h >/tmp/config.h
touch --reference=config.h /tmp/config.h
mv /tmp/config.h config.h

# The top level would also build test programs and examples.
echo "SUBDIRS := \$(filter src/% cmake config,\$(SUBDIRS))" >>Makefile

# The folders are built one after another, though only linking needs that. The tools take longest.
cat >/tmp/objects.mk <<'END'
folders := $(addsuffix /objects,$(filter %/perf,$(SUBDIRS)) $(filter-out . %/perf,$(SUBDIRS)))
files := $(foreach list,$(filter am_%_OBJECTS,$(.VARIABLES)),$($(list)))
objects: $(folders) $(files)
$(files): | $(BUILT_SOURCES)
$(folders):
	$(MAKE) -C $(@D) -f Makefile -f /tmp/objects.mk objects
END
PIC_FLAGS=$(sed -n '/^pic_flag=/{s/.*="\(.*\)"/\1/p;q}' libtool)
export PIC_FLAGS LAUNCHER=ccache
set -- --silent -j"$(nproc)" SHELL=/bin/sh LIBTOOL="sh /libtool/libtool.sh"
make "$@" -f Makefile -f /tmp/objects.mk objects
make "$@" DESTDIR=/out install >/dev/null

finish ucx LICENSE

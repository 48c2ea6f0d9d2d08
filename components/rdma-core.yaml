summary: rdma-core from source, or `distro` for the distro's own.

distro:
  runtime:
    deb: [libibverbs1, ibverbs-providers, librdmacm1, libibumad3, ibverbs-utils, rdmacm-utils, infiniband-diags]
    rpm: [libibverbs, librdmacm, libibumad]
  tools:
    deb: []
    rpm: [libibverbs-utils, librdmacm-utils, infiniband-diags]
  devel:
    deb: [libibverbs-dev, librdmacm-dev, libibumad-dev]
    rpm: [rdma-core-devel]
  sysroot:
    deb: [libibverbs-dev, librdmacm-dev]
    rpm: [rdma-core-devel, libibverbs, librdmacm]
  links: {libibverbs.so: libibverbs.so.1, librdmacm.so: librdmacm.so.1, libibumad.so: libibumad.so.3}

source:
  url: https://github.com/linux-rdma/rdma-core/releases/download/v{version}/rdma-core-{version}.tar.gz
  license: GPL-2.0-only OR BSD-2-Clause
  version-parts: 2
  checksums:
    "60.1": 3c83b75d952e96461338ed6320360580660ff897c62c773bc52c36c481ed8304
    "59.1": 4491a89a721f016fac54bbfdead68cef60f1f18f5711a6844a9e2c804cd4cad6
    "58.1": b3be2cfa89fa0a0f0af8bf25efb9ba53fc0823f05a8d4262434a93823e6a8d91
    "57.1": 34ae4e915c8869f42e12896fbf033f9e8d3e7eaa30436c0d011b34ca919f2fbd
    "56.1": 63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8
    "54.2": 5f8a12a41b2e895f270fe55cd2748cdf4f1c9c3fedb8827bbe264b9a80a4946f
    "52.0": 1f0ce5f2462c982b20d21156707076278807a7adf4d10e9142f3be4bec1b2b83
    "50.0": 405b9dd551120da9d1b8944c5ad24ab1f478fb13caedf5bf0d47053a6d6e20cc
    "39.0": f6eaf0de9fe386e234e00a18a553f591143f50e03342c9fdd703fa8747bf2378
    "34.0": 3d9ccf66468cf78f4c39bebb8bd0c5eb39150ded75f4a88a3455c4f625408be8
    "32.5": 8c51dcd015fd1207b0e0aada9711737be380e746528cd408872f584a6c0901ba
    "32.0": 8197e20a59990b9b06a2e4c83f4a96802fc080ec1669392b643b59b6023931fc
  tied:
    deb: [ibacm, python3-pyverbs, srptools]
    rpm: [ibacm, infiniband-diags-compat, python3-pyverbs, srp_daemon]
  packages:
    deb:
      - name: libibverbs1
        files: ["{lib}/libibverbs.so.*", "/usr/share/licenses/*"]
        needs: [libc6, libnl-3-200, libnl-route-3-200]
      - name: librdmacm1
        files: ["{lib}/librdmacm.so.*", "{lib}/rsocket/*"]
        needs: [libibverbs1]
        replaces: [librdmacm1t64]
      - {name: libibumad3, files: ["{lib}/libibumad.so.*"]}
      - {name: libibmad5, files: ["{lib}/libibmad.so.*"], needs: [libibumad3]}
      - {name: libibnetdisc5, files: ["{lib}/libibnetdisc.so.*"], needs: [libibmad5], replaces: [libibnetdisc5t64]}
      - name: ibverbs-providers
        files: ["{lib}/libibverbs/*", "{lib}/lib*.so.*", "/etc/libibverbs.d/*"]
        needs: [libibverbs1]
      - {name: ibverbs-utils, files: ["/usr/bin/ibv_*"], needs: [libibverbs1]}
      - {name: rdmacm-utils, files: ["/usr/bin/*"], needs: [librdmacm1]}
      - name: infiniband-diags
        files: ["/usr/sbin/*", "/etc/infiniband-diags/*", "/usr/share/perl5/*"]
        needs: [libibnetdisc5]
      - name: librdmacm-dev
        flavor: devel
        files: ["/usr/include/rdma/r*", "/usr/include/infiniband/ib.h", "{lib}/*librdmacm*"]
        needs: [librdmacm1, libibverbs-dev]
      - {name: libibumad-dev, flavor: devel, files: ["/usr/include/infiniband/umad*", "{lib}/*libibumad*"], needs: [libibumad3]}
      - {name: libibmad-dev, flavor: devel, files: ["/usr/include/infiniband/mad*", "{lib}/*libibmad*"], needs: [libibmad5]}
      - name: libibnetdisc-dev
        flavor: devel
        files: ["/usr/include/infiniband/ibnetdisc*", "{lib}/*libibnetdisc*"]
        needs: [libibnetdisc5]
      - name: libibverbs-dev
        flavor: devel
        files: ["/usr/include/*", "{lib}/lib*.so", "{lib}/pkgconfig/*"]
        needs: [libibverbs1, ibverbs-providers]
    rpm:
      - {name: librdmacm, files: ["{lib}/librdmacm.so.*", "{lib}/rsocket/*"], needs: [libibverbs]}
      - {name: libibumad, files: ["{lib}/libibumad.so.*"]}
      - name: infiniband-diags
        files: ["{lib}/libibmad.so.*", "{lib}/libibnetdisc.so.*", "/usr/sbin/*", "/etc/infiniband-diags/*", "/usr/share/perl5/*"]
        needs: [libibumad]
      - name: libibverbs
        files: ["{lib}/libibverbs/*", "{lib}/lib*.so.*", "/etc/libibverbs.d/*", "/usr/share/licenses/*"]
        needs: [libnl3]
      - {name: libibverbs-utils, files: ["/usr/bin/ibv_*"], needs: [libibverbs]}
      - {name: librdmacm-utils, files: ["/usr/bin/*"], needs: [librdmacm]}
      - name: rdma-core-devel
        flavor: devel
        files: ["/usr/include/*", "{lib}/lib*.so", "{lib}/pkgconfig/*"]
        needs: [libibverbs, librdmacm, libibumad, infiniband-diags]
        replaces: [libibverbs-devel, librdmacm-devel, libibumad-devel]
  sysroot:
    deb: [libnl-3-dev, libnl-route-3-dev]
    # Without the headers, the toolchain's are used.
    rpm: [libnl3, libnl3-devel | libnl3]
  sysroot-keep: [ibverbs-providers, "libibverbs*", "libnl*", "librdmacm*", rdma-core-devel]
  # From the version scripts of each release.
  symbol-versions:
    "13": [IBVERBS_1.0, IBVERBS_1.1, RDMACM_1.0, MLX5_1.0]
    "14": [MLX5_1.1]
    "15": [MLX5_1.2]
    "16": [RDMACM_1.1, MLX5_1.3]
    "17": [MLX5_1.4]
    "18": [MLX5_1.5]
    "20": [IBVERBS_1.5, MLX5_1.6]
    "21": [MLX5_1.7]
    "22": [MLX5_1.8]
    "23": [RDMACM_1.2, MLX5_1.9]
    "24": [IBVERBS_1.6, MLX5_1.10, EFA_1.0]
    "25": [IBVERBS_1.7, MLX5_1.11]
    "26": [EFA_1.1]
    "28": [IBVERBS_1.8, MLX5_1.12]
    "29": [MLX5_1.13]
    "30": [IBVERBS_1.9, MLX5_1.14]
    "31": [IBVERBS_1.10, RDMACM_1.3, MLX5_1.15]
    "32": [IBVERBS_1.11, MLX5_1.16]
    "33": [MLX5_1.17]
    "34": [IBVERBS_1.12, MLX5_1.18]
    "35": [IBVERBS_1.13, MLX5_1.19]
    "36": [IBVERBS_1.14, MLX5_1.20]
    "37": [MLX5_1.21]
    "38": [MLX5_1.22]
    "40": [MLX5_1.23]
    "42": [MLX5_1.24]
    "43": [EFA_1.2]
    "50": [EFA_1.3]
    "54": [MLX5_1.25]
    "59": [IBVERBS_1.15, EFA_1.4]
    "60": [RDMACM_1.4]
    "62": [IBVERBS_1.16, MLX5_1.26]
    "63": [MLX5_1.25.1, MLX5_1.27, EFA_1.5]
    "64": [IBVERBS_1.17, EFA_1.6]

verify:
  library: libibverbs
  files: ["libibverbs.so*", "librdmacm.so*", "libibumad.so*", "libmlx[45].so*", "libefa.so*", "lib*-rdmav*.so", "ibv_*"]
  own-check: verbs-provider

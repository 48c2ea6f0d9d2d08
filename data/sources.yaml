# The components that we package ourselves. `mod.rs` describes each field.

sources:
  rdma-core:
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

  ucx:
    url: https://github.com/openucx/ucx/releases/download/v{version}/ucx-{version}.tar.gz
    license: BSD-3-Clause
    version-parts: 3
    checksums:
      "1.20.1": 545c419a7b5e04643cb8bff5a19b3b5071a8f8f0605f1e8efb36f8f3d7bfb9d3
      "1.20.0": 7c8a6093cada179aa1d851b83625e3b25ed5658966e309de5118c27a038c7ef9
      "1.19.1": dea5d821fce05b6ffe175a74e6e148386dd85791409fc71242f3d1369100fd8a
      "1.19.0": 9af07d55281059542f20c5b411db668643543174e51ac71f53f7ac839164f285
      "1.18.1": 8018dd75f11b5e8d6e57dcdb5b798d2c1f000982c353efde1f3170025c6c3b4c
      "1.18.0": fa75070f5fa7442731b4ef5fc9549391e147ed3d859afeb1dad2d4513b39dc33
      "1.17.0": 34658e282f99f89ce7a991c542e9727552734ac6ad408c52f22b4c2653b04276
      "1.16.0": f73770d3b583c91aba5fb07557e655ead0786e057018bfe42f0ebe8716e9d28c
      "1.15.0": 4b202087076bc1c98f9249144f0c277a8ea88ad4ca6f404f94baa9cb3aebda6d
      "1.14.1": baa0634cafb269a3112f626eb226bcd2ca8c9fcf0fec3b8e2a3553baad5f77aa
      "1.13.1": efc37829b68e131d2acc82a3fd4334bfd611156a756837ffeb650ab9a9dd3828
      "1.12.1": 40b447c8e7da94a253f2828001b2d76021eb4ad39647107d433d62d61e18ae8e
    tied:
      deb: [ucx-cuda, ucx-gdrcopy, ucx-xpmem]
      rpm: [ucx-cuda, ucx-gdrcopy, ucx-ib-efa, ucx-ib-mlx5-gda, ucx-knem, ucx-mad, ucx-rocm, ucx-static, ucx-vfs, ucx-xpmem]
    packages:
      deb:
        - {name: ucx-cuda, cuda: true, files: ["{lib}/ucx/*cuda*.so.*"], needs: [ucx]}
        - name: ucx
          files: ["/usr/bin/ucx_*", "{lib}/*.so.*", "/etc/*", "/usr/share/doc/*", "/usr/share/licenses/*"]
          needs: [libc6, libibverbs1, librdmacm1, ibverbs-providers]
          replaces: [libucx0, ucx-utils]
        - name: ucx-dev
          flavor: devel
          files: ["/usr/include/*", "{lib}/lib*.so", "{lib}/pkgconfig/*", "{lib}/cmake/*"]
          needs: [ucx]
          replaces: [libucx-dev]
      rpm:
        - {name: ucx-cuda, cuda: true, files: ["{lib}/ucx/*cuda*.so.*"], needs: [ucx]}
        - {name: ucx-cma, files: ["{lib}/ucx/libuct_cma.so.*"], needs: [ucx]}
        - {name: ucx-ib, files: ["{lib}/ucx/libuct_ib*.so.*"], needs: [ucx, libibverbs], replaces: [ucx-ib-mlx5]}
        - {name: ucx-rdmacm, files: ["{lib}/ucx/libuct_rdmacm.so.*"], needs: [ucx-ib, librdmacm]}
        - {name: ucx, files: ["/usr/bin/ucx_*", "{lib}/*.so.*", "/etc/*", "/usr/share/doc/*", "/usr/share/licenses/*"]}
        - name: ucx-devel
          flavor: devel
          files: ["/usr/include/*", "{lib}/lib*.so", "{lib}/pkgconfig/*", "{lib}/cmake/*"]
          needs: [ucx]
    releases:
      url: https://github.com/openucx/ucx/releases/download/v{version}/
      schemes:
        "1.8.1":
          name: ucx-v{version}-{distro}-mofed5.0-cuda{cuda}
          extension: &one-deb {deb: deb, rpm: tar.bz2}
          cuda: ["10.1", "10.2"]
        "1.9":
          name: ucx-v{version}-{distro}-mofed5.0-1.0.0.0-cuda{cuda}
          extension: *one-deb
          cuda: ["10.1", "10.2", "11.0"]
        "1.10":
          name: ucx-v{version}-{distro}-mofed5.x-cuda{cuda}
          extension: *one-deb
          cuda: ["10.1", "10.2", "11.0", "11.2"]
        "1.12":
          name: ucx-v{version}-{distro}-mofed5-cuda{cuda}
          extension: *one-deb
          cuda: ["11"]
        "1.14":
          name: ucx-{version}-{distro}-mofed5-cuda{cuda}
          extension: &archives {deb: tar.bz2, rpm: tar.bz2}
          cuda: ["11", "12"]
        "1.15":
          name: ucx-{version}-{distro}-mofed{mofed}-cuda{cuda}-{arch}
          extension: *archives
          cuda: ["11", "12", "13"]
          platforms: [amd64, arm64]
      distros:
        - {name: ubuntu16.04, id: ubuntu, version: "16.04", mofed: "5"}
        - {name: ubuntu18.04, id: ubuntu, version: "18.04", mofed: "5", rdma-core: "17"}
        - {name: ubuntu20.04, id: ubuntu, version: "20.04", mofed: "5", rdma-core: "28"}
        - {name: ubuntu22.04, id: ubuntu, version: "22.04", mofed: "5", rdma-core: "39"}
        - {name: ubuntu24.04, id: ubuntu, version: "24.04", mofed: "5", rdma-core: "50"}
        - {name: centos7, id: rhel, version: "7", mofed: "5", rdma-core: "22"}
        - {name: centos8, id: rhel, version: "8", mofed: "5", rdma-core: "35"}
        - {name: rocky8, id: rhel, version: "8", mofed: "24.10", rdma-core: "35"}
        - {name: rocky9, id: rhel, version: "9", mofed: "24.10", rdma-core: "37"}
      library-directory: {deb: /usr/lib, rpm: /usr/lib64}
      keep:
        - /etc/ucx/*
        - /usr/bin/ucx_info
        - /usr/bin/ucx_perftest*
        - /usr/bin/ucx_read_profile
        - /usr/include/*
        - /usr/share/doc/ucx*/LICENSE
        - /usr/share/doc/ucx/copyright
        - /usr/share/licenses/*
        - "{lib}/cmake/*"
        - "{lib}/libuc[mpst].so*"
        - "{lib}/libucs_signal.so*"
        - "{lib}/pkgconfig/ucx.pc"
        - "{lib}/pkgconfig/ucx-uc[st].pc"
        - "{lib}/ucx/lib*_cuda.so.*"
        - "{lib}/ucx/libuct_cma.so.*"
        - "{lib}/ucx/libuct_ib.so.*"
        - "{lib}/ucx/libuct_ib_efa.so.*"
        - "{lib}/ucx/libuct_ib_mlx5.so.*"
        - "{lib}/ucx/libuct_rdmacm.so.*"
      libraries:
        libgcc_s.so.1: {deb: [libgcc1 | libgcc-s1], rpm: [libgcc]}
        libgomp.so.1: {deb: [libgomp1], rpm: [libgomp]}
        libnuma.so.1: {deb: [libnuma1], rpm: [numactl-libs]}
        libstdc++.so.6: {deb: [libstdc++6], rpm: [libstdc++]}
        libz.so.1: {deb: [zlib1g], rpm: [zlib]}

# From the version scripts of each release.
rdma-symbol-versions:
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

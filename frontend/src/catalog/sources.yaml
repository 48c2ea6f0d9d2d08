# The components that we compile. `mod.rs` describes each field.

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
    packages:
      deb:
        - {name: ucx-cuda, cuda: true, files: ["{lib}/ucx/*cuda*.so.*"], needs: [ucx]}
        - name: ucx
          files: ["/usr/bin/ucx_*", "{lib}/*.so.*", "/etc/*", "/usr/share/licenses/*"]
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
        - {name: ucx, files: ["/usr/bin/ucx_*", "{lib}/*.so.*", "/etc/*", "/usr/share/licenses/*"]}
        - name: ucx-devel
          flavor: devel
          files: ["/usr/include/*", "{lib}/lib*.so", "{lib}/pkgconfig/*", "{lib}/cmake/*"]
          needs: [ucx]

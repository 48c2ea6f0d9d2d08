summary: UCX.
requires: {rdma-core: distro}
uses: [cuda]
bundled-in: /opt/hpcx/ucx

source:
  url: https://github.com/openucx/ucx/releases/download/v{version}/ucx-{version}.tar.gz
  license: BSD-3-Clause
  version-parts: 3
  takes-configure: true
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
      - {name: ubuntu16.04, id: ubuntu, version: "16.04", values: {mofed: "5"}}
      - {name: ubuntu18.04, id: ubuntu, version: "18.04", values: {mofed: "5"}, has: {rdma-core: "17"}}
      - {name: ubuntu20.04, id: ubuntu, version: "20.04", values: {mofed: "5"}, has: {rdma-core: "28"}}
      - {name: ubuntu22.04, id: ubuntu, version: "22.04", values: {mofed: "5"}, has: {rdma-core: "39"}}
      - {name: ubuntu24.04, id: ubuntu, version: "24.04", values: {mofed: "5"}, has: {rdma-core: "50"}}
      - {name: centos7, id: rhel, version: "7", values: {mofed: "5"}, has: {rdma-core: "22"}}
      - {name: centos8, id: rhel, version: "8", values: {mofed: "5"}, has: {rdma-core: "35"}}
      - {name: rocky8, id: rhel, version: "8", values: {mofed: "24.10"}, has: {rdma-core: "35"}}
      - {name: rocky9, id: rhel, version: "9", values: {mofed: "24.10"}, has: {rdma-core: "37"}}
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

verify:
  library: libucp
  files: ["libuc[mpst].so*", "libuc[mt]_*", "libucx_*", "ucx_*"]
  name-lacks-version: true
  own-check: ucx-module
  modules:
    - {name: uct_ib, since: "1.6", without: "UCX falls back to TCP"}
    - {name: uct_rdmacm, since: "1.6", without: "UCX cannot connect through RDMA addresses"}
    - {name: uct_cma, since: "1.6", without: "UCX copies twice between processes"}
    - {name: uct_cuda, since: "1.6", cuda: true, without: "UCX cannot move GPU memory"}
    - {name: ucm_cuda, since: "1.6", cuda: true, without: "UCX does not see GPU allocations"}
    - {name: uct_ib_mlx5, since: "1.18", optional: true, without: "UCX drives ConnectX adapters more slowly"}

# rdma-core: distro
# ucx: 1.18
# packages: [git, python3]
# env:
#   PATH: /opt/app/bin:${PATH}

# Variants, chosen with --target.
# targets:
#   devel:
#     flavor: devel

summary: cuSPARSELt from 0.8 on, in a build for this major version of CUDA.
variable: CUSPARSELT_VERSION

nvidia:
  prefixes: [libcusparselt]
  packages:
    # Earlier packages say neither in their name nor in their version which CUDA they are for.
    "0.8":
      runtime: {deb: "libcusparselt{major}-cuda-{cuda}", rpm: "libcusparselt{major}-cuda-{cuda}"}
      devel: {deb: "libcusparselt{major}-dev-cuda-{cuda}", rpm: "libcusparselt{major}-devel-cuda-{cuda}"}
  companions: ["libcusparselt{major}-*", "cusparselt-cuda-*"]
  library-directory: "{lib}/libcusparseLt/{cuda}"
  devel-links:
    /usr/include/cusparseLt.h: "libcusparseLt/{cuda}/cusparseLt.h"
    "{lib}/libcusparseLt.so": "libcusparseLt/{cuda}/libcusparseLt.so"
  hardware:
    oldest-gpu: {"0": 80}

verify:
  library: libcusparseLt
  files: ["libcusparseLt*"]

/* Prints the version of the CUDA runtime that it was linked with. */
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    int version = 0;
    int status = cudaRuntimeGetVersion(&version);
    if (status != 0) {
        fprintf(stderr, "cudaRuntimeGetVersion failed with status %d\n", status);
        return 1;
    }
    printf("CUDA runtime %d.%d\n", version / 1000, version % 1000 / 10);
    return 0;
}

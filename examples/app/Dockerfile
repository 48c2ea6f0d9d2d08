# syntax=gpufile
FROM recipe:devel AS build
COPY runtime-version.c /src/
RUN gcc -O2 -o /runtime-version /src/runtime-version.c \
    -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcudart

FROM recipe:runtime
COPY --from=build /runtime-version /usr/local/bin/
CMD ["runtime-version"]

# syntax=gpufile
FROM recipe:devel AS build
COPY exchange.c /src/
RUN mpicc -O2 -o /exchange /src/exchange.c

FROM recipe:runtime
COPY --from=build /exchange /usr/local/bin/
# Fail rather than do without UCX, and use it also where there is no RDMA device.
ENV OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any
USER nobody
CMD ["mpirun", "--oversubscribe", "-n", "2", "exchange"]

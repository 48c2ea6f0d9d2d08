FROM rust:1.95-bookworm AS compile
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked -p gpufile \
    && cp "target/$(rustc --print host-tuple)/release/gpufile" /gpufile

# `--build-context binary=DIR` replaces this stage with a binary that is already compiled. BuildKit 0.13
# still looks up the Rust image then, unless `compile` is replaced too.
FROM scratch AS binary
COPY --from=compile /gpufile /gpufile

FROM scratch
# Derived images put site settings here. With no shell, WORKDIR is what can make a directory.
WORKDIR /etc/gpufile
WORKDIR /
COPY --from=binary /gpufile /gpufile
LABEL moby.buildkit.frontend.network.none="true" \
      moby.buildkit.frontend.caps="moby.buildkit.frontend.inputs,moby.buildkit.frontend.subrequests,moby.buildkit.frontend.contexts"
ENTRYPOINT ["/gpufile", "frontend"]

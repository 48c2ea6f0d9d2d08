# Cross-compiles, so that a multi-platform image needs no emulator.
FROM --platform=$BUILDPLATFORM rust:1.100-trixie AS compile
ARG BUILDARCH TARGETARCH
RUN case $TARGETARCH in \
        amd64) processor=x86_64 debian=amd64 ;; \
        arm64) processor=aarch64 debian=arm64 ;; \
        ppc64le) processor=powerpc64le debian=ppc64el ;; \
        *) echo "gpufile runs on amd64, arm64 and ppc64le, not on $TARGETARCH" >&2; exit 1 ;; \
    esac \
    && echo $processor >/processor \
    && if [ "$TARGETARCH" != "$BUILDARCH" ]; then \
        apt-get update \
        && apt-get install --yes --no-install-recommends "gcc-$(tr _ - </processor)-linux-gnu" libc6-dev-$debian-cross \
        && rustup target add $processor-unknown-linux-gnu; \
    fi
WORKDIR /src
COPY . .
# Cargo goes by times, and would take a changed file for unchanged if it is older than the cached build.
RUN --mount=type=cache,id=gpufile-image/crates,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=gpufile-image/target,target=/src/target,sharing=locked \
    find . -path ./target -prune -o -type f -exec touch {} + \
    && target=$(cat /processor)-unknown-linux-gnu \
    && cargo build --release --locked --package gpufile --target "$target" \
        --config "target.$target.linker='$(cat /processor)-linux-gnu-gcc'" \
    && cp "target/$target/release/gpufile" /gpufile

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
      moby.buildkit.frontend.caps="moby.buildkit.frontend.inputs,moby.buildkit.frontend.subrequests,moby.buildkit.frontend.contexts,moby.buildkit.frontend.gitquerystring"
ENTRYPOINT ["/gpufile", "frontend"]

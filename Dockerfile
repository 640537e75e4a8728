# The binary is linked dynamically, so the runtime's glibc must be no older than the builder's.
ARG BUILDER=docker.io/library/rust:1.95-trixie
ARG RUNTIME=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILDER} AS build
WORKDIR /build

# The dependencies, in a layer that only Cargo.toml and Cargo.lock invalidate. Cargo wants a file
# for every declared target, so those that the image has no use for are cut from the manifest.
COPY Cargo.toml Cargo.lock ./
RUN awk '/^\[/ { unused = /^\[\[(bench|example|test)\]\]/ } !unused' Cargo.toml > trimmed.toml \
 && mv trimmed.toml Cargo.toml \
 && mkdir src \
 && echo '//! A stand-in.' > src/lib.rs \
 && printf '//! A stand-in.\nfn main() {}\n' > src/main.rs \
 && cargo build --release --locked \
 && rm -r src target/release/.fingerprint/doorward-*

COPY src src
RUN cargo build --release --locked

# A release puts its own binaries in this stage's place.
FROM scratch AS binaries
ARG TARGETARCH
COPY --from=build /build/target/release/doorward /${TARGETARCH}/doorward

FROM ${RUNTIME}
ARG TARGETARCH
LABEL org.opencontainers.image.title="doorward" \
      org.opencontainers.image.description="A Kubernetes admission webhook for stateful workloads" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binaries /${TARGETARCH}/doorward /usr/local/bin/doorward
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080 9443
ENTRYPOINT ["/usr/local/bin/doorward"]
CMD ["serve", "--in-cluster"]

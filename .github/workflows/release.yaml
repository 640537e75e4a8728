name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/release tests

  binary:
    strategy:
      matrix:
        include:
          # Debian 12's glibc is old enough for the binary to run on most machines.
          - {runner: ubuntu-24.04, container: 'rust:1.95-bookworm'}
          - {runner: ubuntu-24.04-arm, container: 'rust:1.95-bookworm'}
          - {runner: macos-15-intel}
          - {runner: macos-15}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'macOS'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/release binary
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.runner }}
          path: dist/*.tar.gz

  publish:
    needs: [tests, binary]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          path: dist
          merge-multiple: true
      - name: Build the rest
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          scripts/release --image "$image" manifests
          for arch in amd64 arm64; do
            mkdir -p "binaries/$arch"
            tar -xzf dist/*-linux-"$arch".tar.gz --strip-components 1 -C "binaries/$arch"
          done
          printf 'IMAGE=%s\nVERSION=%s\n' "$image" "${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: image
        uses: docker/build-push-action@v6
        with:
          context: .
          build-contexts: binaries=binaries
          platforms: linux/amd64,linux/arm64
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          push: true
      - id: chart
        name: Push the chart
        shell: bash
        run: |
          "$(scripts/tool helm)" push "dist/doorward-$VERSION.tgz" "oci://$IMAGE/charts" 2>&1 | tee pushed
          sed -n 's/^Digest: /digest=/p' pushed >>"$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ env.IMAGE }}/charts/doorward
          subject-digest: ${{ steps.chart.outputs.digest }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

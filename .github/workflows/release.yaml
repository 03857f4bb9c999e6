# CONTRIBUTING.md says how to release. Only the jobs that run none of the dependencies' code hold credentials.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  pack:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      version: ${{ steps.release.outputs.version }}
      image: ${{ steps.release.outputs.image }}
      charts: ${{ steps.release.outputs.charts }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: node .ci/install.js && mkdir -p build/release
      - name: Check the versions and pack the chart
        id: release
        run: node .ci/release.js "$GITHUB_REF_NAME" "$GITHUB_REPOSITORY" build/release/chart >>"$GITHUB_OUTPUT"
      - name: Pack the package
        run: |
          npm pkg set "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" repository.type=git
          npm pack --pack-destination build/release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release
          if-no-files-found: error

  check:
    needs: pack
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    # The tests need Debian's packages. Without an init, the processes that they kill would stay as zombies.
    container:
      image: node:20-bookworm
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The local cluster needs cgroup v1, which hosted runners lack.
      - run: .ci/run --without-kubernetes

  image-and-chart:
    needs: [pack, check]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write
    env:
      VERSION: ${{ needs.pack.outputs.version }}
      IMAGE: ${{ needs.pack.outputs.image }}
      CHARTS: ${{ needs.pack.outputs.charts }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: build/release
      - uses: docker/setup-qemu-action@v3
        with:
          platforms: arm64
      - uses: docker/setup-buildx-action@v3
      # In place of the Dockerfile's first stage. It is all JavaScript, so one copy serves both architectures.
      - run: .ci/unpack.sh "build/release/millrace-$VERSION.tgz" build/stage/app
      - name: Log in
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Push the image
        run: |
          docker buildx build . --push --tag "$IMAGE" --platform linux/amd64,linux/arm64 \
            --build-context build=build/stage \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Try the image
        run: |
          docker run --rm --platform linux/arm64 "$IMAGE" --version
          docker run --rm --platform linux/amd64 --pull always "$IMAGE" serve --test -f /app/examples/courses.yaml
      - name: Push the chart
        run: helm push "build/release/chart/millrace-$VERSION.tgz" "$CHARTS"

  # Last, since npm never takes a version twice.
  npm:
    needs: [pack, image-and-chart]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          registry-url: https://registry.npmjs.org
      - uses: actions/download-artifact@v5
        with:
          name: release
      - env:
          VERSION: ${{ needs.pack.outputs.version }}
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: npm publish "./millrace-$VERSION.tgz"

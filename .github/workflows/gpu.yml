# Builds once, then runs the suite in shards on runners that have a GPU and need no Rust.
name: gpu
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  archive:
    # Without such a runner the shards would wait for ever.
    if: vars.GPU_RUNNER != ''
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@nextest
      - run: cargo nextest archive --archive-file suite.tar.zst
      - uses: actions/upload-artifact@v4
        with:
          name: suite
          path: suite.tar.zst

  shard:
    needs: archive
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    env:
      WARPCHECK_BACKEND: gpu
      INSTA_WORKSPACE_ROOT: ${{ github.workspace }}
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@nextest
      - uses: actions/download-artifact@v4
        with:
          name: suite
      - run: >-
          cargo-nextest nextest run --profile gpu --archive-file suite.tar.zst
          --workspace-remap . --partition hash:${{ matrix.shard }}/2

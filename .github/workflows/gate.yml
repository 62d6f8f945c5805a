name: gate
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
        with:
          workspaces: |
            .
            fuzz
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-nextest,cargo-fuzz
      - name: Keep the CUDA compiler
        uses: actions/cache@v4
        with:
          path: ~/.cache/warpcheck/packages
          key: nvcc-13.0.88
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: target/nextest/ci/junit.xml

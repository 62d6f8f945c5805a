name: fuzz
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  campaign:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [laguerre, polygon_area, atomic_grid, regret_k, tabu_alns, ptx, manifest, expression, saved, engine]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
        with:
          workspaces: fuzz
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-fuzz
      - name: Keep the CUDA compiler
        uses: actions/cache@v4
        with:
          path: ~/.cache/warpcheck/packages
          key: nvcc-13.0.88
      - name: Restore the corpus
        uses: actions/cache/restore@v4
        with:
          path: corpus
          key: corpus-${{ matrix.target }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.target }}-
      - run: |
          mkdir -p corpus
          cargo fuzz run -s none --target x86_64-unknown-linux-gnu "$TARGET" corpus "fuzz/corpus/$TARGET" -- -max_total_time=1800
      - name: Keep the corpus, also after a find
        uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: corpus
          key: corpus-${{ matrix.target }}-${{ github.run_id }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: find-${{ matrix.target }}
          path: |
            fuzz/artifacts
            **/failures/

# Builds every wheel of a project's matrix, a job for each group of cells, and writes their index.
#
# Copy it to .github/workflows/, and set the repository variable KERNELWHEEL_SOURCE to what uv should
# install kernelwheel from: the URL of its wheel, or git+URL@TAG. Name the axes in the project's
# config; the machine that plans has no toolkit to take as a default.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  KERNELWHEEL_SOURCE: ${{ vars.KERNELWHEEL_SOURCE }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Install kernelwheel
        run: uv tool install "$KERNELWHEEL_SOURCE"
      - name: Plan
        id: plan
        run: |
          matrix=$(kernelwheel plan --format github)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    needs: plan
    name: ${{ matrix.group }}
    runs-on: ${{ matrix.cpu_arch == 'aarch64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      # With its history, for a version that comes from tags.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Install kernelwheel
        run: uv tool install "$KERNELWHEEL_SOURCE"
      # GitHub never rewrites an entry, so each attempt saves a new one and starts from the latest.
      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: ~/.cache/kernelwheel/compile
          key: kernelwheel-${{ matrix.group }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: kernelwheel-${{ matrix.group }}-
      - name: Build
        env:
          CELLS: ${{ matrix.cells }}
        run: kernelwheel build --only "$CELLS" --executor local --cache-size 1GB
      # Also after a failure: what was compiled is kept, and the logs can be read.
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: ~/.cache/kernelwheel/compile
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: wheelhouse-${{ matrix.group }}
          path: wheelhouse/
          compression-level: 0
          overwrite: true

  release:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Install kernelwheel
        run: uv tool install "$KERNELWHEEL_SOURCE"
      - uses: actions/download-artifact@v6
        with:
          pattern: wheelhouse-*
          merge-multiple: true
          path: wheelhouse
      # To keep earlier releases, fetch the published index into this folder first.
      - name: Release
        run: kernelwheel release wheelhouse --project . --index index
      - uses: actions/upload-artifact@v5
        with:
          name: index
          path: index/
          include-hidden-files: true
          compression-level: 0
          overwrite: true

# Builds, tests, merges and releases this project's wheels. `kernelwheel init --github` wrote it.
#
# Name the Pythons, torch versions, toolkits and CPUs in the project's config. Then set these
# repository variables:
#
#   KERNELWHEEL_SOURCE  the URL of kernelwheel's own wheel, with {cpu} for x86_64 or aarch64
#   KERNELWHEEL_SPREAD  optional: the runners that share one toolkit's compiles; 4 by default
#   GPU_RUNNER          optional: the label of a runner with a GPU, for the tests
name: wheels

# A tag can restore only the default branch's cache, so that branch builds too.
on:
  push:
    branches: [main, master]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  KERNELWHEEL_SOURCE: ${{ vars.KERNELWHEEL_SOURCE }}
  SPREAD: ${{ vars.KERNELWHEEL_SPREAD || 4 }}
  # The runner's own compiler would make wheels for glibc 2.39 and later only.
  PROVIDE: ${{ vars.KERNELWHEEL_PROVIDE || 'always' }}
  # GitHub kills a job after six hours.
  TIME_LIMIT: 5h30m

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      groups: ${{ steps.plan.outputs.groups }}
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Install kernelwheel
        run: uv tool install "${KERNELWHEEL_SOURCE//\{cpu\}/$(uname -m)}"
      - name: Plan
        id: plan
        run: |
          groups=$(kernelwheel plan --group-by toolkit --format github)
          shards=$(kernelwheel plan --group-by toolkit --format github-shards --spread "$SPREAD")
          printf 'groups=%s\nshards=%s\n' "$groups" "$shards" >> "$GITHUB_OUTPUT"

  shard:
    needs: [plan]
    runs-on: ${{ matrix.cpu_arch == 'aarch64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.shards) }}
    env:
      CELLS: ${{ matrix.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Install kernelwheel
        run: uv tool install "${KERNELWHEEL_SOURCE//\{cpu\}/$(uname -m)}"
      - name: Free the disk
        if: runner.environment == 'github-hosted'
        run: |
          [[ $RUNNER_ENVIRONMENT == github-hosted ]]
          sudo rm -rf /usr/share/dotnet /usr/share/swift /usr/local/lib/android /usr/local/.ghcup
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/kept
          key: kernelwheel-${{ matrix.group }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: kernelwheel-${{ matrix.group }}-
      - name: Import compiles
        run: |
          for file in "$RUNNER_TEMP"/{kept,shards}/*.zip; do
            if [[ -e $file ]]; then kernelwheel cache import "$file" || true; fi
          done
      - name: Compile a share
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          kernelwheel build --only "$CELLS" --executor local --provide "$PROVIDE" --out wheelhouse \
            --compile-shard "$SHARD/$SPREAD" --time-limit "$TIME_LIMIT" || [[ $? == 75 ]]
      - name: Export compiles
        if: ${{ !cancelled() }}
        env:
          SHARD: ${{ matrix.shard }}
        run: kernelwheel cache export "$RUNNER_TEMP/made/$SHARD.zip"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: compiles-${{ matrix.group }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/made
          compression-level: 0
          overwrite: true
          retention-days: 3

  # It also runs where a shard was lost, and compiles that one's share.
  finish:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ${{ matrix.cpu_arch == 'aarch64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.groups) }}
    env:
      CELLS: ${{ matrix.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Install kernelwheel
        run: uv tool install "${KERNELWHEEL_SOURCE//\{cpu\}/$(uname -m)}"
      - name: Free the disk
        if: runner.environment == 'github-hosted'
        run: |
          [[ $RUNNER_ENVIRONMENT == github-hosted ]]
          sudo rm -rf /usr/share/dotnet /usr/share/swift /usr/local/lib/android /usr/local/.ghcup
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/kept
          key: kernelwheel-${{ matrix.group }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: kernelwheel-${{ matrix.group }}-
      - uses: actions/download-artifact@v7
        with:
          pattern: compiles-${{ matrix.group }}-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - name: Import compiles
        run: |
          for file in "$RUNNER_TEMP"/{kept,shards}/*.zip; do
            if [[ -e $file ]]; then kernelwheel cache import "$file" || true; fi
          done
      - name: Build
        run: |
          kernelwheel build --only "$CELLS" --executor local --provide "$PROVIDE" --out wheelhouse \
            --time-limit "$TIME_LIMIT"
      # Also after a failure or the time limit, so that a rerun goes on from here.
      - name: Export compiles
        if: ${{ !cancelled() }}
        run: kernelwheel cache export "$RUNNER_TEMP/kept/all.zip"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: ${{ runner.temp }}/kept
          key: kernelwheel-${{ matrix.group }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: wheels-${{ matrix.group }}
          path: wheelhouse
          compression-level: 0
          overwrite: true

  test:
    needs: [plan, finish]
    if: ${{ !cancelled() && needs.finish.result == 'success' }}
    runs-on: ${{ matrix.cpu_arch == 'aarch64' && 'ubuntu-24.04-arm' || vars.GPU_RUNNER || 'ubuntu-24.04' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.groups) }}
    env:
      CELLS: ${{ matrix.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Install kernelwheel
        run: uv tool install "${KERNELWHEEL_SOURCE//\{cpu\}/$(uname -m)}"
      - name: Free the disk
        if: runner.environment == 'github-hosted'
        run: |
          [[ $RUNNER_ENVIRONMENT == github-hosted ]]
          sudo rm -rf /usr/share/dotnet /usr/share/swift /usr/local/lib/android /usr/local/.ghcup
      - uses: actions/download-artifact@v7
        with:
          pattern: wheels-${{ matrix.group }}
          merge-multiple: true
          path: wheelhouse
      - name: Test
        run: kernelwheel test wheelhouse
      # The records now say what passed, and on which GPU.
      - uses: actions/upload-artifact@v6
        with:
          name: tested-${{ matrix.group }}
          path: wheelhouse/*/build-record.json
          overwrite: true

  merge:
    needs: [plan, test]
    if: ${{ !cancelled() && needs.test.result == 'success' }}
    runs-on: ${{ matrix.cpu_arch == 'aarch64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.groups) }}
    env:
      CELLS: ${{ matrix.cells }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Install kernelwheel
        run: uv tool install "${KERNELWHEEL_SOURCE//\{cpu\}/$(uname -m)}"
      - name: Free the disk
        if: runner.environment == 'github-hosted'
        run: |
          [[ $RUNNER_ENVIRONMENT == github-hosted ]]
          sudo rm -rf /usr/share/dotnet /usr/share/swift /usr/local/lib/android /usr/local/.ghcup
      - uses: actions/download-artifact@v7
        with:
          pattern: wheels-${{ matrix.group }}
          merge-multiple: true
          path: wheelhouse
      - uses: actions/download-artifact@v7
        with:
          pattern: tested-${{ matrix.group }}
          merge-multiple: true
          path: wheelhouse
      - name: Merge, and import in each cell
        run: |
          kernelwheel merge wheelhouse/*/*.whl -w merged
          kernelwheel test merged --test-command ''
      - uses: actions/upload-artifact@v6
        with:
          name: merged-${{ matrix.group }}
          path: merged/*.whl*
          compression-level: 0
          overwrite: true

  release:
    needs: merge
    if: ${{ !cancelled() && needs.merge.result == 'success' && github.ref_type == 'tag' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Install kernelwheel
        run: uv tool install "${KERNELWHEEL_SOURCE//\{cpu\}/$(uname -m)}"
      - uses: actions/download-artifact@v7
        with:
          pattern: merged-*
          merge-multiple: true
          path: merged
      # To keep earlier releases, fetch the published index into this folder first.
      - name: Release
        run: kernelwheel release merged --project . --index index
      - uses: actions/upload-artifact@v6
        with:
          name: index
          path: index
          compression-level: 0
          overwrite: true

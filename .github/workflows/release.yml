# Builds every platform's packages and tries each. For a tag, it attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        # Everything is built in these images, so that it all needs only an old C library.
        image: [manylinux_2_28, musllinux_1_2]
        arch: [x86_64, aarch64]
    runs-on: ${{ matrix.arch == 'aarch64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build and try the packages
        env:
          IMAGE: quay.io/pypa/${{ matrix.image }}_${{ matrix.arch }}
        run: |
          docker run --rm --interactive --volume "$PWD:/redkit" --workdir /redkit "$IMAGE" bash <<'END'
          set -euo pipefail
          {
            if command -v apk; then apk add nodejs npm redis; else dnf module install -y nodejs:20 redis:6; fi
            curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
            git config --global safe.directory /redkit
            PATH=$HOME/.cargo/bin:$PATH make dist PYTHON=python3.11
          } </dev/null
          END
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.image }}-${{ matrix.arch }}
          path: dist
          if-no-files-found: error

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: 20
          package-manager-cache: false
      - if: runner.os == 'macOS'
        run: make dist
      # Redis does not run on Windows itself.
      - if: runner.os == 'Windows'
        uses: Vampire/setup-wsl@v6
        with:
          distribution: Ubuntu-24.04
          additional-packages: redis-server
      - if: runner.os == 'Windows'
        env:
          PYTHONPATH: scripts
        run: |
          wsl --exec redis-server --bind 127.0.0.1 --port 6390 --save '' >redis.log &
          pip install --constraint requirements-dev.txt maturin
          npm ci --ignore-scripts
          python -m packages --url redis://127.0.0.1:6390
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.os }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [linux, others]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: built
      - name: Attach them to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir dist
          cp built/*/* --update=none dist
          # Every platform makes the packages that are the same for all. Linux has the right line ends and links.
          cp built/manylinux_2_28-x86_64/* dist
          test -f "dist/redkit-${GITHUB_REF_NAME#v}.crate"
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/* SHA256SUMS

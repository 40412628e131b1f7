# On a tag, builds the release's files with make, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Compare the tag with the version
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  packages:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        # Add 19 once scripts/dev/postgres sets up a release of it, and not a release candidate.
        pg: [15, 16, 17, 18]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Debian 12, so that the files load there and on every system with a later C library.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add rustfmt
      - run: make release PG=${{ matrix.pg }}
      - uses: actions/upload-artifact@v6
        with:
          name: pg${{ matrix.pg }}-${{ matrix.runner }}
          path: |
            dist/
            !dist/*.sql

  sources:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: make portable libraries archive
      - uses: actions/upload-artifact@v6
        with:
          name: sources
          path: dist/

  publish:
    needs: [packages, sources]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "idgen ${GITHUB_REF_NAME#v}" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

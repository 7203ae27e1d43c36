name: Check

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install specmill
        run: make install-specmill
      - name: Check, with annotations
        run: make check FORMAT=github
      - name: Schema changes in this pull request
        if: ${{ !cancelled() }}
        run: make -s diff FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          BASE: origin/${{ github.base_ref }}
      - name: Schema changes since the release
        if: ${{ !cancelled() }}
        run: make -s diff FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Translations
        if: ${{ !cancelled() }}
        run: make -s translations FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Pages that this outdates
        if: ${{ !cancelled() }}
        run: make -s outdated-pages FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          BASE: origin/${{ github.base_ref }}

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install specmill
        run: make install-specmill
      - name: Lint
        run: make lint
      - name: Test
        run: make test

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install specmill
        run: make install-specmill
      - name: Check
        run: make check
      - name: Build the site
        run: make site
      - name: Test what differs between systems
        run: make test-portable

<% import "workflows/setup.yml" as setup with context %>
name: Check

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

<< setup.defaults(folder) >>
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
<< setup.steps() >>
      - name: Check, with annotations
        run: << make >> check FORMAT=github
      - name: Schema changes in this pull request
        if: ${{ !cancelled() }}
        run: << make >> -s diff FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          BASE: origin/${{ github.base_ref }}
      - name: Schema changes since the release
        if: ${{ !cancelled() }}
        run: << make >> -s diff FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Translations
        if: ${{ !cancelled() }}
        run: << make >> -s translations FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
      - name: Pages that this outdates
        if: ${{ !cancelled() }}
        run: << make >> -s outdated-pages FORMAT=markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          BASE: origin/${{ github.base_ref }}
<% if tests %>

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
<< setup.steps() >>
      - name: Lint
        run: << make >> lint
      - name: Test
        run: << make >> test

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
<< setup.steps() >>
      - name: Check
        run: << make >> check
      - name: Build the site
        run: << make >> site
      - name: Test what differs between systems
        run: << make >> test-portable
<% endif %>

name: Release
run-name: >-
  ${{ github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
  && 'Release' || 'Not released: run this on the default branch' }}

on:
  workflow_dispatch:
    inputs:
      date:
        description: The date, as YYYY-MM-DD (today in UTC if empty)
        type: string
      version:
        description: The number, such as 1.4.0 (what the diff calls for if empty)
        type: string
      candidate:
        description: Only tag the draft as the next release candidate
        type: boolean
        default: false
      dry_run:
        description: Only show what would be released
        type: boolean
        default: false
      allow_breaking:
        description: Release a major change, or take a lower number than the diff's
        type: boolean
        default: false

permissions: {}

concurrency:
  group: release

defaults:
  run:
    shell: bash

jobs:
  release:
    if: ${{ github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      actions: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install specmill
        run: make install-specmill
      - name: Release the draft
        run: make -s release-schema FORMAT=markdown | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          DATE: ${{ inputs.date }}
          VERSION: ${{ inputs.version }}
          CANDIDATE: ${{ inputs.candidate && '1' || '' }}
          DRY_RUN: ${{ inputs.dry_run && '1' || '' }}
          ALLOW_BREAKING: ${{ inputs.allow_breaking && '1' || '' }}
          GIT_AUTHOR_NAME: github-actions[bot]
          GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
          GIT_COMMITTER_NAME: github-actions[bot]
          GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
      - name: Check the result
        run: make check FORMAT=github
      - name: Push the commit and the tag
        id: push
        if: ${{ !inputs.dry_run }}
        run: make push-release
      # A push with the workflow's own token starts no other workflow. Nor can this run deploy: Pages
      # knows a deployment by the run's commit, and has the one from before the release already.
      - name: Start the Pages workflow
        if: ${{ !inputs.dry_run && !inputs.candidate }}
        run: make start-pages
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Make the GitHub release
        if: ${{ !cancelled() && steps.push.outcome == 'success' }}
        run: make github-release
        env:
          GH_TOKEN: ${{ github.token }}

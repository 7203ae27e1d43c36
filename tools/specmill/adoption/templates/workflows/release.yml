<% import "workflows/setup.yml" as setup with context %>
name: Release
run-name: >-
  ${{ github.event_name == 'push' && 'Tag the releases that were merged'
  || github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
  && 'Release' || 'Not released: run this on the default branch' }}

on:
  push:
    branches: [<< branch | quoted >>]
    paths: ["**/releases.json"]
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
      pull_request:
        description: Open a pull request, and tag the release once that is merged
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

env:
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

<< setup.defaults(folder) >>
jobs:
  release:
    if: >-
      ${{ github.event_name == 'workflow_dispatch'
      && github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      pull-requests: write
<% if site %>
      actions: write
<% endif %>
    steps:
<< setup.steps(pushes=true) >>
      - name: Release the draft
        run: << make >> -s release-schema FORMAT=markdown | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          DATE: ${{ inputs.date }}
          VERSION: ${{ inputs.version }}
          CANDIDATE: ${{ inputs.candidate && '1' || '' }}
          NO_TAG: ${{ inputs.pull_request && '1' || '' }}
          DRY_RUN: ${{ inputs.dry_run && '1' || '' }}
          ALLOW_BREAKING: ${{ inputs.allow_breaking && '1' || '' }}
      - name: Check the result
        run: << make >> check FORMAT=github
      - name: Open the pull request
        if: ${{ !inputs.dry_run && inputs.pull_request }}
        run: << make >> release-pull-request
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Push the commit and the tag
        id: push
        if: ${{ !inputs.dry_run && !inputs.pull_request }}
        run: << make >> push-release
<% if site %>
      # A push with the workflow's own token starts no other workflow. Nor can this run deploy: Pages
      # knows a deployment by the run's commit, and has the one from before the release already.
      - name: Start the Pages workflow
        if: ${{ !inputs.dry_run && !inputs.pull_request && !inputs.candidate }}
        run: << make >> start-pages
        env:
          GH_TOKEN: ${{ github.token }}
<% endif %>
      - name: Make the GitHub release
        if: ${{ !cancelled() && steps.push.outcome == 'success' }}
        run: << make >> github-release
        env:
          GH_TOKEN: ${{ github.token }}

  merged:
    if: ${{ github.event_name == 'push' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
<% if site %>
      actions: write
<% endif %>
    steps:
<< setup.steps(pushes=true) >>
      - name: Tag, push and make the GitHub release
        id: push
        run: << make >> -s finish-release FORMAT=markdown | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          GH_TOKEN: ${{ github.token }}
<% if site %>
          # The merge starts the Pages workflow too, but that run may fail or be cancelled.
          PAGES: "1"
<% endif %>

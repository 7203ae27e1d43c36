<% import "workflows/setup.yml" as setup %>
name: Pages

on:
  push:
    branches: [<< branch | quoted >>]
  workflow_dispatch:
  workflow_call:
    inputs:
      ref:
        description: The branch to build, at its newest commit
        type: string
        required: true

permissions: {}

concurrency:
  group: pages

<< setup.defaults(folder) >>
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
<< setup.steps(ref="${{ inputs.ref }}") >>
      - name: Build the site
        run: << make >> site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: << (folder ~ "/site") | quoted if folder else "site" >>

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5

<% import "workflows/setup.yml" as setup with context %>
name: Pages

on:
  push:
    branches: [<< branch | quoted >>]
  workflow_dispatch:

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
      pages: read
    steps:
<< setup.steps() >>
      - id: pages
        uses: actions/configure-pages@v6
      - name: Build the site
        run: << make >> site
        env:
          SITE_URL: ${{ steps.pages.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v5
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

"""Builds, checks, previews and publishes the site.

The entry points are `build`, `check`, `preview` and `publish`. Imports run down this list:

- `rebuild` runs one build, and decides which files it can skip.
- `mkdocs/` puts pages into the theme. It is the only part that imports MkDocs.
- `extras` makes the files that are not pages.
- `pages/` makes the content of each page, and `npm` fetches the scripts that pages need.
- `plan/` decides which pages there are, and at which addresses.
- `sources` lists a build's inputs, `output` guards its output folder, and `words` translates its own texts.
"""

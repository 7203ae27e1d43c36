"""The site. Others use `build`, `check`, `preview` and `publish`.

Imports run down this list: those four, `run`, `mkdocs` (the only part that knows MkDocs), `incremental` (what
a build may skip), `extras` and `output` (the files), `pages` (what pages say), `plan` (which pages there are,
and where), `words`.
"""

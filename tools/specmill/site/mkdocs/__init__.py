"""Puts the planned pages into Material's theme. No other package imports MkDocs.

- `backend` is what the rest of the site calls. It writes single pages, or runs a full `mkdocs build`.
- `plugin` is the MkDocs plugin that both kinds of build go through, and that plain `mkdocs` loads.
- `pages` has the plugin's events for each page, and `files` chooses each language's files and navigation.
- `config` reads mkdocs.yml, and fills in the defaults.
- `patches` holds everything that reaches past the public interfaces of MkDocs, static-i18n and Material.
"""

"""What the pages of the site say, as HTML that knows nothing of the theme around it.

Others use `content` (each page's body, and the keys that say when it has changed), `frame` (what the theme
shows around it), `search`, `not_found` and `templating`. Each generated page has a module and a template.
"""

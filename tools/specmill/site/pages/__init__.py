"""Renders what the site's pages say, as HTML that knows nothing of the theme around it.

Start at `content`, which gives each page's body and the keys that tell when a page must be built again.
`header` adds the notices and the version menu above the body. `markdown` renders the docs' own pages, and
`sanitize` makes translations safe. Each large generated page has a module and a template, on top of
`templating`.
"""

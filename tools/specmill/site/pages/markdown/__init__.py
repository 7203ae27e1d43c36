"""Renders a page's Markdown as HTML.

The parser of `docs.markdown` decides what is a heading, a list, a link or code, as it does for the checks.
Python-Markdown does the rest, so that its extensions work. Every reach past the public interfaces of
Python-Markdown and pymdownx is in this package.

Others use `converter.HtmlConverter` and `settings.with_defaults`.
"""

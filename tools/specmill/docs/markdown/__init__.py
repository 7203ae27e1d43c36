"""One reading of a page, shared by the checks and the site.

`frontmatter` splits a page, and `parse` reads its body into the parts of `document`. `extensions` and
`dialects` rewrite other tools' syntax as CommonMark, and the site renders that same text. Others may also
use `active` (scripts and the like), `tags` (raw HTML) and `slugs` (anchors).
"""

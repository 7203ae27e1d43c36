"""Tells translators what needs work, and whether a translation says what its source says.

`states` decides whether a page is current or outdated, with `history` for what only git knows. `marking`
writes the records that it goes by, and `source_edits` shows what changed. `inspector` runs the `rules` on a
page. `report` sums all this up for `status`, `check` and the site. `exchange` moves text into and out of
translations. `catalog` keeps `schema.po`, `po_file` is that format, and `selection` reads a command's paths.
"""

"""Whether each translation is current, by its record and by history, and how much of it is left to do.

Others use `states` (a `Row` for each page and language), `progress` (the words), `gates`, `marking`,
`edits` (what changed in a source), `history` and `selection`.
"""

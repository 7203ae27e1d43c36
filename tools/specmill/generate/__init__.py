"""Writes TypeScript, MDX and Python from a schema.

`model/` works out the types, `reference/` puts them into words, and each module of `targets/` prints one
file. Other packages use `run` (the command), `stored` (a version's files), `copies` (where they go),
`marker` and `reference/`.
"""

"""Writes TypeScript, MDX and Python from a schema.

`model/` works out the types, `reference/` puts them into words, and each module of `targets/` prints one
file. Other packages use `run` (the command), `outputs` (one schema's files), `copies`, `marker` and
`reference/`.
"""

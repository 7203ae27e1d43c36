"""Reads a version's schema, resolves it, and validates against it.

`load.read_schema` turns a schema of any dialect, in any number of files, into one normal form
(`model.Schema`). The rest of the product sees only that form, so it has one meaning of "valid".
"""

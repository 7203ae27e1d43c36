"""Decides what each edit does to documents, and backs that with a document that shows it.

`lineage` pairs the types, `judge`, `remainder` and `named_types` give `verdicts`, and `witnesses` shows them.
"""

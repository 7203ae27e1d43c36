"""Tells translators what needs work, and whether a translation says what its source says.

Imports run down this list: `report` and `check` (what others call), `exchange/` (PO, reuse and sync),
`status/` (records, states and counts), `compare/` (the rules), `po/` (the file format and schema.po).
"""

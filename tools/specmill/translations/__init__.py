"""Tells translators what needs work, and whether a translation says what its source says.

Imports run down this list: `check` and `report` (what others call), `exchange/` (PO, reuse and sync),
`descriptions` (the state of a schema.po), `status/` (records, states and counts), `compare/` (the rules),
`po/` (the file format and schema.po).
"""

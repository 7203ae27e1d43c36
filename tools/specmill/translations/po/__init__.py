"""gettext's PO format, and each language's `schema.po`. It imports nothing else of `translations`.

`file` reads and writes any PO file, `catalog` says what a language has translated, and `updating` saves it.
"""

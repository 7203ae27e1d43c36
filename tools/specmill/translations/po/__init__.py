"""gettext's PO format, and each language's `schema.po`. It imports nothing else of `translations`.

Others may use `file` (any PO file), `descriptions` (what there is to translate), `catalog` (what a
language has translated) and `updating`.
"""

"""Whether each translation is current, by its record and by history, and how much of it is left to do.

`states` has a `Row` for each page and language, with the problems that `inspector` gathers. `marking` writes
records, `by_hand` reads a `translated_from` line, and `clearing` says which changes either clears. `edits`
shows what changed in a source, `history` asks git, and `selection` turns paths into pages.
"""

"""Moves text into and out of translations. What is proven is written, and what is guessed is offered.

`blocks` cuts pages into blocks that keep their bytes, and `bitext` lines those up with their translations.
`plan` plans every page of a language from that, and `saving` carries the plans out. The commands are in
`syncing` (`new` and `sync`), `exporting` and `importing`. `entries` is the format of an exported file.
"""

"""Moves text into and out of translations. What is proven is written, and what is guessed is offered.

Others use `syncing` (with `new`), `exporting` and `importing`. Each makes a plan for a language (`plan/`)
from the `blocks` of its pages, and `saving` carries it out. `entries` is the format of an exported file.
"""

"""Moves text into and out of translations. What is proven is written, and what is guessed is offered.

Others may use `starting` (`translations new`), `syncing`, `exporting` and `importing`. All four make a plan
for a language (`plan/`) from the blocks of its pages (`text/`), and `saving` carries it out. `choosing` reads
a command's paths, `entries` is the format of an exported file, and `catalogs` its texts that are in no page.
"""

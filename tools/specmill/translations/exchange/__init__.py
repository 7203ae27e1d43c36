"""Moves text into and out of translations, so that nothing is translated twice.

Others may use `starting` (`translations new`), `syncing`, `exporting` and `importing`. All four make a plan
for a language (`plan/`) from the blocks of its pages (`text/`), and `saving` carries it out. `choosing` reads
a command's paths, and `offers` an exported file.
"""

"""Decides which pages and files the site has, at which addresses, and where their links lead.

Start at `planning`, whose `Site` holds the whole plan. `navigation` makes its menus and `linking` resolves
its links. The plan gets all that it knows of the schemas from `schemas`, which builds on `versions` (their
order and their changes), `copies` (where their files are served) and `editor_data`.
"""

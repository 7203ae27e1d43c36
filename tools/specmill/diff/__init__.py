"""Proves what a schema change breaks.

Public: `compare.compare`, `manual.rules_page`, and the modules `report`, `render`, `rules` and `sides`.
"""

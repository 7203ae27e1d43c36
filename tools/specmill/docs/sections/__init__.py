"""Pairs the sections of two pages, or of two states of one page, by what survives translation.

Others use `changes` (one source through time), `matching` (a translation against its source) and `align`
(any two sequences).
"""

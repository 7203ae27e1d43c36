"""Pairs the sections of two pages, or of two states of one page."""

"""Tells which pages a build can leave as they are."""

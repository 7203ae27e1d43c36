"""Decides whether any JSON value satisfies a formula, and builds one if so."""

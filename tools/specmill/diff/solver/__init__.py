"""Decides whether any JSON value satisfies a formula, and builds one if so.

`translate.Translator` turns a schema into formulas (`terms`), and `solve.Solver` gives one of the `answers`.
"""

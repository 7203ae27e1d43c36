"""Turns verdicts into the findings of a report: under the repo's settings, grouped, and put into words."""

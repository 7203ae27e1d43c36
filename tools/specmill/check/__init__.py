"""Runs the checks of every part (`run`), and sets aside what a repo has recorded (`baseline`)."""

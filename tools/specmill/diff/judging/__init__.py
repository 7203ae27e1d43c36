"""Decides what each edit does to documents, and backs that with a document that shows it."""

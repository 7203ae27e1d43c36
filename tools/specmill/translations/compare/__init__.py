"""The rules that compare a translation with its source."""

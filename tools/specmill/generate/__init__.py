"""Writes TypeScript, MDX and Python from one typed model of a schema (`shapes`)."""

"""The one list of generated files.

To add an output, add its line here, and a module of the same name with a `render` function to
`generate/targets/`. The list stands this low because settings and links need the names too.
"""

OUTPUT_FILES = {"typescript": "schema.ts", "mdx": "schema.mdx", "python": "models.py"}
"""For each target, the file that it writes."""

"""Generates TypeScript, MDX and Python from a schema.

`shaping` builds the typed model of `shapes`, with the help of `cases`. `reference` decides what the
reference says of each type, in the sentences of `wording`. Each module of `targets/` prints one output from
those two: `declarations` prints the TypeScript, `prose` the Markdown, and `codegen` the Python classes.

`run` is the command and the cache of each version's outputs, and `files` knows where they go. These two
import the rest only when a version has to be rendered.
"""

"""The typed model: what a type system can say of a schema.

Use `shaping.typed_model` to build one, `shapes` to read it, and `annotations` and `links` for its text.
"""

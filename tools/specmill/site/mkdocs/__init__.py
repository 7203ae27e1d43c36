"""The MkDocs back end: the only code that imports MkDocs."""

"""The MkDocs plugin and the build. The only code that imports MkDocs."""

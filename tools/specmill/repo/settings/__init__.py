"""The tables of `specmill.toml`, one module for each."""

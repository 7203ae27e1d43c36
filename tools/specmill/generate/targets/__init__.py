"""One module for each generated file."""

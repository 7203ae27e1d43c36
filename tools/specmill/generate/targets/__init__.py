"""One module for each output listed in `repo/outputs.py`, with `render(material: Material) -> str`."""

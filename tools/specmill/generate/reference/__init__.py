"""What the reference of a schema says, in no format and no language."""

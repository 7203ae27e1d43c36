"""What a release freezes, and how to tell a change to it from a new layout of the same content."""

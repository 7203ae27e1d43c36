"""What changed between versions, releasing one, and keeping released ones frozen."""

"""Whether each translation is current, by its record and by history."""

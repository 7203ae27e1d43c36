"""`specmill release`: looks for reasons to refuse, then works out every byte. `promote` is the way in."""

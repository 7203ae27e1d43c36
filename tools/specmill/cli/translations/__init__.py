"""`specmill translations`. `commands` declares each command, and imports what runs it only when called."""

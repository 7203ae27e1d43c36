"""What a text says that survives translation: its numbers, code and addresses, and its length."""

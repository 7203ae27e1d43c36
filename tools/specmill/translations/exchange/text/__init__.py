"""A page as blocks that can be rewritten one at a time, and the texts in them."""

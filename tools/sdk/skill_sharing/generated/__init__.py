"""The protocol's schema and its models, as `specmill generate` writes them."""

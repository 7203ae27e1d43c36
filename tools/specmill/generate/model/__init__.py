"""The typed model: what a type system can say of a schema."""

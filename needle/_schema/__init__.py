"""JSON Schema, apart from any Python type: walking, closing, validating."""

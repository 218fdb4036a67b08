"""Python annotations, read once into a schema and a conversion."""

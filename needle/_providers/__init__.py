"""Rewriting a schema into the part of JSON Schema that a provider takes."""

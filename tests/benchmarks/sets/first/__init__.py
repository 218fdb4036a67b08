"""Tools for an office assistant, in modules by domain."""

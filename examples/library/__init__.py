"""Tools for an assistant at a lending library. They have no known fault."""

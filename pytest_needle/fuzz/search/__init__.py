"""Choosing the next call from what earlier ones reached: for one tool, and for tools that share state."""

"""Turning checks into pytest items."""

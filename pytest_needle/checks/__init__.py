"""Checks that read a definition and call nothing."""

"""Household money."""

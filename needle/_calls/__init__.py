"""What happens around one call: reading its arguments, repairing them, encoding its result."""

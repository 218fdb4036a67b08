"""Tools with faults left in on purpose, to show what findings look like."""
